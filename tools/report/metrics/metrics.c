#include "tools/report/metrics/metrics.h"

#include <fnmatch.h>
#include <string.h>

#include "tools/model/annotations/samples.h"
#include "tools/model/heap/summary.h"
#include "tools/model/locks/locks.h"
#include "tools/model/threads/activity.h"
#include "tools/model/zones/zones.h"
#include "tools/report/waits/rows.h"

#define METRIC(metric_name, ...)                           \
    {                                                      \
        .figure.name = (metric_name), .title = __VA_ARGS__ \
    }
#define READS(source, record, weight, count) \
    &(source), offsetof(struct record, weight), offsetof(struct record, count)
#define SAMPLED(weight, count) READS(thread_times_source, activity_counts, weight, count)
#define COUNTED(weight) READS(weight##_source, activity_counts, weight, weight)
#define HEAP(weight) READS(heap_source, heap_figures, weight, allocations)

// Where Go's profiles have a counterpart, the sample types are the same, since stores know those.
const struct metric metrics[] = {
    METRIC("allocations", "Allocations", HEAP(allocations), NULL, "alloc_objects",
           "Width is the number of allocations, whatever their size. A realloc counts as one.",
           .profile = "heap", .counter = "heap_allocations_total"),
    METRIC("allocated_bytes", "Bytes allocated", HEAP(allocated_bytes), NULL, "alloc_space",
           "Width is all the bytes asked for, also those freed again. The allocator's overhead is "
           "not measured.",
           .profile = "heap", .counter = "heap_allocated_bytes_total"),
    METRIC("peak_bytes", "Bytes at the peak", HEAP(peak_bytes), NULL, "peak_space",
           "Width is the bytes live when the heap was largest, which is not the resident size."),
    METRIC("leaked_bytes", "Bytes leaked",
           READS(heap_source, heap_figures, leaked_bytes, leaked_allocations), "inuse_objects",
           "inuse_space",
           "Width is the bytes live at the end, reachable or not, without the C and C++ runtimes' "
           "own blocks.",
           .profile = "heap"),
    METRIC("unreachable_bytes", "Bytes lost",
           READS(leak_check_source, heap_figures, unreachable_bytes, unreachable_allocations),
           "lost_objects", "lost_space",
           "Width is the bytes of the live blocks that a leak check could not reach.",
           .figure.total = "heap.unreachable_bytes"),
    METRIC("temporary_allocations", "Temporary allocations", HEAP(temporary_allocations), NULL,
           "temporary_objects",
           "Width is the number of blocks that were freed before their thread allocated again."),
    METRIC("wait_ns", "Time waiting for locks",
           READS(lock_waiters_source, lock_counts, wait_ns, contended), "contentions", "delay",
           "Width is the time that these stacks waited for locks, over all threads. Waits on "
           "conditions are left out."),
    METRIC("hold_ns", "Time holding locks",
           READS(lock_holders_source, lock_counts, hold_ns, acquisitions), "holds", "hold",
           "Width is the time that locks taken here were held, whether or not anyone waited. Light "
           "mode does not measure it."),
    METRIC("blocked_ns", "Time keeping others waiting",
           READS(lock_holders_source, lock_counts, blocked_ns, blocking_holds), "contentions",
           "delay",
           "Width is the time that other threads waited for locks taken here. Waiting while nobody "
           "held the lock is left out."),
    METRIC("stall_ns", "Time stalled", READS(stalls_source, wait_row, wait_ns, count),
           "contentions", "delay",
           "Width is the time that these stacks waited in the middle of their work, for a lock or "
           "on any other object. Idle waits are left out.",
           .figure.total = "waits.stall_ns", .figure.steadiness = SCHEDULED,
           .figure.needs = NEEDS_WAITS),
    METRIC("waker_ns", "Time of the stalls ended", READS(wakers_source, waker_row, wait_ns, count),
           "contentions", "delay",
           "Width is the time of the stalls that these stacks ended. One that timed out or never "
           "ended has no waker.",
           .figure.total = "waits.waker_ns", .figure.steadiness = SCHEDULED,
           .figure.needs = NEEDS_WAITS),
    METRIC("zone_ns", "Time in zones", READS(zones_source, zone_totals, self_ns, count), "zones",
           "wall", "Frames are nested zones, and width is their wall-clock time, not CPU time."),
    METRIC("samples", "Samples", READS(samples_source, sample_site, weight, count), "samples",
           "weight", "Width is the weight of the samples that the program supplied."),
    METRIC("cpu_ns", "Time on a CPU", SAMPLED(time.cpu_ns, samples), "samples", "cpu",
           "Width is the time that threads ran here, from samples. What no sample stands for, such "
           "as system calls of an ordinary user, has no stack.",
           .counter = "thread_cpu_seconds_total", .figure.total = "threads.cpu_ns",
           .figure.steadiness = SCHEDULED),
    METRIC("run_queue_ns", "Time waiting for a CPU", SAMPLED(time.run_queue_ns, sleeps), NULL,
           "run_queue",
           "Width is the time that threads were ready but had no CPU, where they were last seen.",
           .counter = "thread_run_queue_seconds_total", .figure.total = "threads.run_queue_ns",
           .figure.steadiness = EXTREME),
    METRIC("off_cpu_ns", "Time asleep", SAMPLED(time.off_cpu_ns, sleeps), NULL, "off_cpu",
           "Width is the time that threads slept here, idle or not, from samples.",
           .counter = "thread_off_cpu_seconds_total", .figure.total = "threads.off_cpu_ns",
           .figure.steadiness = EXTREME),
    METRIC("page_faults", "Page faults", COUNTED(page_faults), NULL, "page_faults",
           "Width is the number of page faults, from the samples of --counters page-faults.",
           .figure.total = "threads.page_faults", .figure.steadiness = TYPICAL),
    METRIC("cache_misses", "Cache misses", COUNTED(cache_misses), NULL, "cache_misses",
           "Width is the number of cache misses, from the samples of --counters cache-misses.",
           .figure.total = "threads.cache_misses", .figure.steadiness = SCHEDULED),
    {.title = NULL},
};

const struct metric *metric_named(const char *name)
{
    METRICS_FOR_EACH (metric)
        if (strcmp(metric->figure.name, name) == 0)
            return metric;
    return NULL;
}

void metric_attach(const struct metric *metric, struct analysis *analysis)
{
    if (metric->source->part)
        model_attach(analysis->model, metric->source->part);
    else
        metric->source->attach(analysis);
}

const char *metric_why_missing(const struct metric *metric, struct analysis *analysis)
{
    return metric->source->why_missing ? metric->source->why_missing(analysis) : NULL;
}

bool metric_is_estimate(const struct metric *metric, const struct analysis *analysis)
{
    return metric->source->sampling >=
           (analysis->estimated ? SAMPLED_IN_LIGHT_MODE : ALWAYS_SAMPLED);
}

const struct unit *unit_of(const char *name)
{
    static const struct unit counts = {UNIT_COUNT, "count", human_count},
                             sizes = {UNIT_BYTES, "bytes", human_bytes},
                             times = {UNIT_TIME, "nanoseconds", human_time};
    name = strrchr(name, '.') ?: name;
    return fnmatch("*_ns", name, 0) == 0       ? &times
           : fnmatch("*_bytes*", name, 0) == 0 ? &sizes
                                               : &counts;
}
