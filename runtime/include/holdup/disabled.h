// Under -DHOLDUP_DISABLE, turns calls into nothing even in an unoptimised build. Their arguments
// are still type-checked, and count as used. Part of <holdup.h>.
#ifndef HOLDUP_DISABLED_H
#define HOLDUP_DISABLED_H

#define HOLDUP_SKIP_(call) (0 ? (call) : (void)0)

#undef HOLDUP_SCOPE_
#undef HOLDUP_BEGIN_
#undef HOLDUP_MARK_
#undef HOLDUP_ZONE_DYNAMIC
// These stay declarations, so that they may stand wherever they did.
#define HOLDUP_MENTION_(tag, value) enum { HOLDUP_JOIN_(holdup_skipped_, tag) = sizeof(value) }
#define HOLDUP_SCOPE_(tag, name, color, flags) \
    HOLDUP_MENTION_(tag, holdup_zone_begin_at(name, HOLDUP_NULL_, HOLDUP_NULL_, 0, color, flags))
#define HOLDUP_ZONE_DYNAMIC(name) HOLDUP_MENTION_(__COUNTER__, holdup_zone_begin(name))
#define HOLDUP_BEGIN_(tag, variable, name) \
    HOLDUP_SCOPE_(tag, name, 0, 0);        \
    struct holdup_zone variable = {0, 0}
#define HOLDUP_MARK_(tag, lock) holdup_lock_mark(lock, HOLDUP_NULL_)

HOLDUP_INLINE_ struct holdup_zone holdup_no_zone_(void)
{
    const struct holdup_zone none = {0, 0};
    return none;
}

#define HOLDUP_SKIP_ZONE_(call) (0 ? (call) : holdup_no_zone_())
#define holdup_zone_begin(...) HOLDUP_SKIP_ZONE_(holdup_zone_begin(__VA_ARGS__))
#define holdup_zone_begin_at(...) HOLDUP_SKIP_ZONE_(holdup_zone_begin_at(__VA_ARGS__))
#define holdup_zone_begin_sized(...) HOLDUP_SKIP_ZONE_(holdup_zone_begin_sized(__VA_ARGS__))
#define holdup_zone_begin_static(...) HOLDUP_SKIP_ZONE_(holdup_zone_begin_static(__VA_ARGS__))
#define holdup_fiber_create(...) (0 ? holdup_fiber_create(__VA_ARGS__) : 0)
#define holdup_gpu_context(...) (0 ? holdup_gpu_context(__VA_ARGS__) : 0)
#define holdup_is_recording() 0
#define holdup_fiber_leave() ((void)0)
#define holdup_zone_end(...) HOLDUP_SKIP_(holdup_zone_end(__VA_ARGS__))
#define holdup_zone_text_sized(...) HOLDUP_SKIP_(holdup_zone_text_sized(__VA_ARGS__))
#define holdup_zone_text(...) HOLDUP_SKIP_(holdup_zone_text(__VA_ARGS__))
#define holdup_zone_textf(...) HOLDUP_SKIP_(holdup_zone_textf(__VA_ARGS__))
#define holdup_zone_name_sized(...) HOLDUP_SKIP_(holdup_zone_name_sized(__VA_ARGS__))
#define holdup_zone_name(...) HOLDUP_SKIP_(holdup_zone_name(__VA_ARGS__))
#define holdup_zone_value(...) HOLDUP_SKIP_(holdup_zone_value(__VA_ARGS__))
#define holdup_zone_color(...) HOLDUP_SKIP_(holdup_zone_color(__VA_ARGS__))
#define holdup_fiber_name(...) HOLDUP_SKIP_(holdup_fiber_name(__VA_ARGS__))
#define holdup_fiber_hint(...) HOLDUP_SKIP_(holdup_fiber_hint(__VA_ARGS__))
#define holdup_fiber_enter(...) HOLDUP_SKIP_(holdup_fiber_enter(__VA_ARGS__))
#define holdup_fiber_destroy(...) HOLDUP_SKIP_(holdup_fiber_destroy(__VA_ARGS__))
#define holdup_frame_mark(...) HOLDUP_SKIP_(holdup_frame_mark(__VA_ARGS__))
#define holdup_frame_start(...) HOLDUP_SKIP_(holdup_frame_start(__VA_ARGS__))
#define holdup_frame_end(...) HOLDUP_SKIP_(holdup_frame_end(__VA_ARGS__))
#define holdup_plot(...) HOLDUP_SKIP_(holdup_plot(__VA_ARGS__))
#define holdup_plot_integer(...) HOLDUP_SKIP_(holdup_plot_integer(__VA_ARGS__))
#define holdup_plot_configure(...) HOLDUP_SKIP_(holdup_plot_configure(__VA_ARGS__))
#define holdup_message_with(...) HOLDUP_SKIP_(holdup_message_with(__VA_ARGS__))
#define holdup_message(...) HOLDUP_SKIP_(holdup_message(__VA_ARGS__))
#define holdup_message_sized(...) HOLDUP_SKIP_(holdup_message_sized(__VA_ARGS__))
#define holdup_message_colored(...) HOLDUP_SKIP_(holdup_message_colored(__VA_ARGS__))
#define holdup_messagef(...) HOLDUP_SKIP_(holdup_messagef(__VA_ARGS__))
#define holdup_app_info_sized(...) HOLDUP_SKIP_(holdup_app_info_sized(__VA_ARGS__))
#define holdup_app_info(...) HOLDUP_SKIP_(holdup_app_info(__VA_ARGS__))
#define holdup_thread_name(...) HOLDUP_SKIP_(holdup_thread_name(__VA_ARGS__))
#define holdup_alloc_named(...) HOLDUP_SKIP_(holdup_alloc_named(__VA_ARGS__))
#define holdup_free_named_sized(...) HOLDUP_SKIP_(holdup_free_named_sized(__VA_ARGS__))
#define holdup_free_named(...) HOLDUP_SKIP_(holdup_free_named(__VA_ARGS__))
#define holdup_alloc(...) HOLDUP_SKIP_(holdup_alloc(__VA_ARGS__))
#define holdup_free_sized(...) HOLDUP_SKIP_(holdup_free_sized(__VA_ARGS__))
#define holdup_free(...) HOLDUP_SKIP_(holdup_free(__VA_ARGS__))
#define holdup_pool_drop(...) HOLDUP_SKIP_(holdup_pool_drop(__VA_ARGS__))
#define holdup_lock_mark(...) HOLDUP_SKIP_(holdup_lock_mark(__VA_ARGS__))
#define holdup_lock_name_sized(...) HOLDUP_SKIP_(holdup_lock_name_sized(__VA_ARGS__))
#define holdup_lock_name(...) HOLDUP_SKIP_(holdup_lock_name(__VA_ARGS__))
#define holdup_lock_wait(...) HOLDUP_SKIP_(holdup_lock_wait(__VA_ARGS__))
#define holdup_lock_obtain(...) HOLDUP_SKIP_(holdup_lock_obtain(__VA_ARGS__))
#define holdup_lock_obtain_tried(...) HOLDUP_SKIP_(holdup_lock_obtain_tried(__VA_ARGS__))
#define holdup_lock_release(...) HOLDUP_SKIP_(holdup_lock_release(__VA_ARGS__))
#define holdup_lock_wait_shared(...) HOLDUP_SKIP_(holdup_lock_wait_shared(__VA_ARGS__))
#define holdup_lock_obtain_shared(...) HOLDUP_SKIP_(holdup_lock_obtain_shared(__VA_ARGS__))
#define holdup_lock_obtain_shared_tried(...) \
    HOLDUP_SKIP_(holdup_lock_obtain_shared_tried(__VA_ARGS__))
#define holdup_lock_release_shared(...) HOLDUP_SKIP_(holdup_lock_release_shared(__VA_ARGS__))
#define holdup_lock_give_up(...) HOLDUP_SKIP_(holdup_lock_give_up(__VA_ARGS__))
#define holdup_lock_forget(...) HOLDUP_SKIP_(holdup_lock_forget(__VA_ARGS__))
#define holdup_gpu_calibrate(...) HOLDUP_SKIP_(holdup_gpu_calibrate(__VA_ARGS__))
#define holdup_gpu_span_at(...) HOLDUP_SKIP_(holdup_gpu_span_at(__VA_ARGS__))
#define holdup_gpu_span(...) HOLDUP_SKIP_(holdup_gpu_span(__VA_ARGS__))
#define holdup_sample(...) HOLDUP_SKIP_(holdup_sample(__VA_ARGS__))
#define holdup_sample_stack(...) HOLDUP_SKIP_(holdup_sample_stack(__VA_ARGS__))
#define holdup_hardware_sample(...) HOLDUP_SKIP_(holdup_hardware_sample(__VA_ARGS__))
#define holdup_context_switch(...) HOLDUP_SKIP_(holdup_context_switch(__VA_ARGS__))
#define holdup_thread_wakeup(...) HOLDUP_SKIP_(holdup_thread_wakeup(__VA_ARGS__))
#define holdup_thread_process(...) HOLDUP_SKIP_(holdup_thread_process(__VA_ARGS__))
#define holdup_cpu_topology(...) HOLDUP_SKIP_(holdup_cpu_topology(__VA_ARGS__))
#define holdup_system_time(...) HOLDUP_SKIP_(holdup_system_time(__VA_ARGS__))
#define holdup_system_power(...) HOLDUP_SKIP_(holdup_system_power(__VA_ARGS__))
#define holdup_request_snapshot(...) HOLDUP_SKIP_(holdup_request_snapshot(__VA_ARGS__))

#endif
