// The table of the opt-in API, and the ELF note by which holdup/lookup.h finds it.
#include "runtime/api/flight/flight.h"
#include "runtime/api/locks.h"
#include "runtime/api/marks.h"
#include "runtime/api/standalone/standalone.h"
#include "runtime/api/supplied.h"
#include "runtime/api/zones.h"

__attribute__((used)) HIDDEN const struct holdup_table api_table = {
    .size = sizeof api_table,
    .version = HOLDUP_TABLE_VERSION,
    .is_recording = api_is_recording,
    .zone_begin = api_zone_begin,
    .zone_begin_sized = api_zone_begin_sized,
    .locate = api_locate,
    .zone_begin_located = api_zone_begin_located,
    .zone_end = api_zone_end,
    .zone_value = api_zone_value,
    .zone_color = api_zone_color,
    .text = api_record_text,
    .format = api_format,
    .frame = api_frame,
    .plot_real = api_plot_real,
    .plot_integer = api_plot_integer,
    .plot_configure = api_plot_configure,
    .pool_alloc = api_pool_alloc,
    .pool_free = api_pool_free,
    .pool_drop = api_pool_drop,
    .pool_free_to_resize = api_pool_free_to_resize,
    .pool_resize_failed = api_pool_resize_failed,
    .lock_name = api_lock_name,
    .lock_step = api_lock_step,
    .lock_mark = api_lock_mark,
    .proxy_create = api_proxy_create,
    .proxy_destroy = api_proxy_destroy,
    .proxy_name = api_proxy_name,
    .proxy_step = api_proxy_step,
    .proxy_mark = api_proxy_mark,
    .fiber_create = api_fiber_create,
    .fiber_name = api_fiber_name,
    .fiber_hint = api_fiber_hint,
    .fiber_enter = api_fiber_enter,
    .fiber_leave = api_fiber_leave,
    .fiber_destroy = api_fiber_destroy,
    .gpu_context = api_gpu_context,
    .gpu_calibrate = api_gpu_calibrate,
    .gpu_span = api_gpu_span,
    .sample = api_sample,
    .sample_stack = api_sample_stack,
    .hardware_sample = api_hardware_sample,
    .context_switch = api_context_switch,
    .thread_wakeup = api_thread_wakeup,
    .thread_process = api_thread_process,
    .cpu_topology = api_cpu_topology,
    .system_time = api_system_time,
    .system_power = api_system_power,
    .start = standalone_start,
    .stop = standalone_stop,
    .flight_create = flight_create,
    .flight_snapshot = flight_snapshot,
    .flight_reset = flight_reset,
};

_Static_assert(HOLDUP_TABLE_VERSION == 1, "the note's type is the version");
__asm__(".pushsection .note.holdup, \"a\", %note\n"
        ".balign 4\n"
        ".long 7, 4, 1\n"
        ".asciz \"holdup\"\n"
        ".balign 4\n"
        ".long api_table - .\n"
        ".popsection");

// For bindings, which can look a symbol up more easily than a note.
EXPORT const struct holdup_table *holdup_get_table(void);

const struct holdup_table *holdup_get_table(void)
{
    return &api_table;
}
