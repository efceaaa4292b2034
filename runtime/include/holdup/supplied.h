// Values that the caller has measured by its own means. Part of <holdup.h>.
//
// A `clock_ns` is a CLOCK_MONOTONIC time, or 0 for now.
#ifndef HOLDUP_SUPPLIED_H
#define HOLDUP_SUPPLIED_H

#include "lookup.h"

// A queue or a device, whose clock reads `gpu_time` now and ticks every `period_ns`.
// Returns 0 where holdup is absent.
HOLDUP_INLINE_ uint64_t holdup_gpu_context(const char *name, double period_ns, uint64_t gpu_time)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->gpu_context(name, period_ns, gpu_time) : 0;
}

// The context's clock read `gpu_time` at `clock_ns`. Repeat it to follow a clock that drifts.
HOLDUP_INLINE_ void holdup_gpu_calibrate(uint64_t context, uint64_t gpu_time, uint64_t clock_ns)
{
    HOLDUP_CALL_(gpu_calibrate(context, gpu_time, clock_ns));
}

// Work that has finished, between two readings of the context's clock.
HOLDUP_INLINE_ void holdup_gpu_span_at(uint64_t context, const struct holdup_location *location,
                                       uint64_t gpu_begin, uint64_t gpu_end)
{
    const struct holdup_sized_location sized = holdup_sized_(location);
    HOLDUP_CALL_(gpu_span(context, &sized, gpu_begin, gpu_end));
}

HOLDUP_INLINE_ void holdup_gpu_span(uint64_t context, const char *name, uint64_t gpu_begin,
                                    uint64_t gpu_end)
{
    const struct holdup_location location = {name, HOLDUP_NULL_, HOLDUP_NULL_, 0, 0};
    holdup_gpu_span_at(context, &location, gpu_begin, gpu_end);
}

// A sample of the calling thread's stack, as from a SIGPROF handler.
HOLDUP_INLINE_ void holdup_sample(const char *kind, uint64_t weight)
{
    HOLDUP_CALL_(sample(kind, weight));
}

// A sample of return addresses in this process, innermost first, as backtrace gives them.
// Tid 0 is the calling thread.
HOLDUP_INLINE_ void holdup_sample_stack(const char *kind, uint64_t weight, uint32_t tid,
                                        uint64_t clock_ns, void *const *frames, size_t depth)
{
    HOLDUP_CALL_(sample_stack(kind, weight, tid, clock_ns, frames, depth));
}

// A counter, such as "cache misses", overflowed at one instruction. Tid 0 is the calling thread.
HOLDUP_INLINE_ void holdup_hardware_sample(const char *counter, uint64_t weight, uint32_t tid,
                                           uint64_t clock_ns, uintptr_t instruction)
{
    HOLDUP_CALL_(hardware_sample(counter, weight, tid, clock_ns, instruction));
}

// Tid 0 is the idle task. `reason` says why the old thread left the CPU, and may be NULL.
HOLDUP_INLINE_ void holdup_context_switch(uint32_t cpu, uint32_t old_tid, uint32_t new_tid,
                                          const char *reason, uint64_t clock_ns)
{
    HOLDUP_CALL_(context_switch(cpu, old_tid, new_tid, reason, clock_ns));
}

HOLDUP_INLINE_ void holdup_thread_wakeup(uint32_t cpu, uint32_t tid, uint32_t waker_tid,
                                         uint64_t clock_ns)
{
    HOLDUP_CALL_(thread_wakeup(cpu, tid, waker_tid, clock_ns));
}

// Says whose thread this is, for the tids of other processes in context switches.
HOLDUP_INLINE_ void holdup_thread_process(uint32_t tid, uint32_t pid, const char *process_name)
{
    HOLDUP_CALL_(thread_process(tid, pid, process_name));
}

HOLDUP_INLINE_ void holdup_cpu_topology(uint32_t cpu, uint32_t package, uint32_t die, uint32_t core)
{
    HOLDUP_CALL_(cpu_topology(cpu, package, die, core));
}

// How busy all CPUs were since the previous call, from 0 to 100.
HOLDUP_INLINE_ void holdup_system_time(double busy_percent)
{
    HOLDUP_CALL_(system_time(busy_percent));
}

// The energy that a domain, such as "package-0", used since the previous call for it.
HOLDUP_INLINE_ void holdup_system_power(const char *domain, uint64_t microjoules)
{
    HOLDUP_CALL_(system_power(domain, microjoules));
}

#endif
