// The binary interface between a program and libholdup.so. Programs include <holdup.h> instead.
//
// Nothing here is ever changed or removed. Structs that begin with their size grow at the end: the
// library takes members that a caller lacks for zero, and a caller checks the table's size before
// it uses an entry that version 1.0 did not have.
#ifndef HOLDUP_TABLE_H
#define HOLDUP_TABLE_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "options.h"

#define HOLDUP_TABLE_VERSION 1

// As the length of a string: it ends with a NUL.
#define HOLDUP_TERMINATED SIZE_MAX

// A place in the source. Any string may be NULL; a zone without a name goes by its function.
struct holdup_location {
    const char *name;
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t color;
};

// The same, from strings that need not end with a NUL.
struct holdup_sized_location {
    const char *name;
    size_t name_length;
    const char *function;
    size_t function_length;
    const char *file;
    size_t file_length;
    uint32_t line;
    uint32_t color;
};

// An open zone. Its id is 0 where it is not being recorded.
struct holdup_zone {
    uint64_t id;
    uint64_t recording;
};

enum holdup_zone_flags { HOLDUP_WITH_STACK = 1 };
enum holdup_frame_edge { HOLDUP_EDGE_MARK, HOLDUP_EDGE_START, HOLDUP_EDGE_END };
enum holdup_plot_style { HOLDUP_PLOT_STEPPED = 1, HOLDUP_PLOT_FILLED = 2 };

enum holdup_text_use {
    HOLDUP_TEXT_ZONE,
    HOLDUP_TEXT_ZONE_NAME,
    HOLDUP_TEXT_MESSAGE,
    HOLDUP_TEXT_APP_INFO,
    HOLDUP_TEXT_THREAD_NAME,
    HOLDUP_TEXT_SNAPSHOT_REASON
};

enum holdup_lock_step {
    HOLDUP_STEP_WAIT,
    HOLDUP_STEP_OBTAIN,
    HOLDUP_STEP_RELEASE,
    HOLDUP_STEP_GIVE_UP,
    HOLDUP_STEP_FORGET
};

enum holdup_lock_flags { HOLDUP_LOCK_SHARED = 1, HOLDUP_LOCK_TRIED = 2 };

// Stands for a lock that may or may not be built on one that the hooks see. Begins zeroed.
struct holdup_lock_proxy {
    uintptr_t target; // 0 until that is known, then the hooked lock's address or the proxy's own.
    uint32_t holders;
    uint32_t reserved;
};

// A holdup_location goes by its address here, so it never changes. A sized one goes by its
// contents.
struct holdup_table {
    uint32_t size;
    uint32_t version;
    int (*is_recording)(void);

    struct holdup_zone (*zone_begin)(const struct holdup_location *location, unsigned flags);
    struct holdup_zone (*zone_begin_sized)(const struct holdup_sized_location *location,
                                           unsigned flags);
    // zone_begin_sized in two steps, of which the second follows at once on the same thread.
    uint64_t (*locate)(const struct holdup_sized_location *location);
    struct holdup_zone (*zone_begin_located)(uint64_t located, unsigned flags);
    void (*zone_end)(struct holdup_zone zone);
    void (*zone_value)(uint64_t value);
    void (*zone_color)(uint32_t color);
    void (*text)(unsigned use, const char *text, size_t length, uint32_t color, unsigned flags);
    void (*format)(unsigned use, const char *format, va_list arguments);

    void (*frame)(const char *set, unsigned edge);
    void (*plot_real)(const char *name, double value);
    void (*plot_integer)(const char *name, int64_t value);
    void (*plot_configure)(const char *name, const char *unit, unsigned style, uint32_t color);

    void (*pool_alloc)(uintptr_t address, size_t size, const char *pool);
    void (*pool_free)(uintptr_t address, size_t size, const char *pool);
    void (*pool_drop)(const char *pool);
    // The free that begins a resize, and what takes it back where the resize fails.
    void (*pool_free_to_resize)(uintptr_t address, size_t size, const char *pool);
    void (*pool_resize_failed)(uintptr_t address, size_t size, const char *pool);

    void (*lock_name)(uintptr_t lock, const char *name, size_t length);
    void (*lock_step)(uintptr_t lock, unsigned step, unsigned flags);
    void (*lock_mark)(uintptr_t lock, const struct holdup_location *location);
    struct holdup_lock_proxy *(*proxy_create)(void);
    void (*proxy_destroy)(struct holdup_lock_proxy *proxy);
    void (*proxy_name)(struct holdup_lock_proxy *proxy, const char *name, size_t length);
    // A wait comes before every attempt, with HOLDUP_LOCK_TRIED before one that cannot block.
    void (*proxy_step)(struct holdup_lock_proxy *proxy, unsigned step, unsigned flags);
    void (*proxy_mark)(struct holdup_lock_proxy *proxy, const struct holdup_location *location);

    uint64_t (*fiber_create)(const char *name);
    void (*fiber_name)(uint64_t fiber, const char *name);
    void (*fiber_hint)(uint64_t fiber, int64_t group);
    void (*fiber_enter)(uint64_t fiber, const char *name);
    void (*fiber_leave)(void);
    void (*fiber_destroy)(uint64_t fiber);

    uint64_t (*gpu_context)(const char *name, double period_ns, uint64_t gpu_time);
    void (*gpu_calibrate)(uint64_t context, uint64_t gpu_time, uint64_t clock_ns);
    void (*gpu_span)(uint64_t context, const struct holdup_sized_location *location,
                     uint64_t gpu_begin, uint64_t gpu_end);
    void (*sample)(const char *kind, uint64_t weight);
    void (*sample_stack)(const char *kind, uint64_t weight, uint32_t tid, uint64_t clock_ns,
                         void *const *frames, size_t depth);
    void (*hardware_sample)(const char *counter, uint64_t weight, uint32_t tid, uint64_t clock_ns,
                            uintptr_t instruction);
    void (*context_switch)(uint32_t cpu, uint32_t old_tid, uint32_t new_tid, const char *reason,
                           uint64_t clock_ns);
    void (*thread_wakeup)(uint32_t cpu, uint32_t tid, uint32_t waker_tid, uint64_t clock_ns);
    void (*thread_process)(uint32_t tid, uint32_t pid, const char *process_name);
    void (*cpu_topology)(uint32_t cpu, uint32_t package, uint32_t die, uint32_t core);
    void (*system_time)(double busy_percent);
    void (*system_power)(const char *domain, uint64_t microjoules);

    int (*start)(const struct holdup_options *options);
    int (*stop)(void);
    int (*flight_create)(struct holdup_flight **flight,
                         const struct holdup_flight_options *options);
    int (*flight_snapshot)(struct holdup_flight *flight, const struct holdup_output *output,
                           struct holdup_flight_counts *counts);
    int (*flight_reset)(struct holdup_flight *flight);
};

#endif
