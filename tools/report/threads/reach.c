#include "tools/report/threads/reach.h"

#include <errno.h>
#include <string.h>

#include "tools/text/units.h"

enum { LEAST_MISSED_NS = 50000000 };

const char *threads_why_missing(struct analysis *analysis)
{
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    return threads && threads->period_ns
               ? NULL
               : "Threads were not sampled: that takes a collector, and 'threads' in --only.";
}

static const char *way_to_perf_events(int error)
{
    if (error == EMFILE)
        return "raise the limit on open files (ulimit -n)";
    if (error == ENOENT || error == ENOSYS || error == EOPNOTSUPP)
        return "use a kernel or a sandbox that has them";
    return "set kernel.perf_event_paranoid to 2 or less, allow some locked memory (ulimit -l), and "
           "give a container CAP_PERFMON or a seccomp profile that allows perf_event_open";
}

void threads_warn_of_running(struct analysis *analysis)
{
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    uint64_t cpu_ns = threads->all.total.time.cpu_ns;
    uint64_t unplaced = activity_unplaced(&threads->all).time.cpu_ns;
    int error = (int)threads->perf_error;
    if (threads->lacks & SAMPLING_LACKS_RUNNING)
        analysis_warn(analysis,
                      "Perf events were refused (%s), so time on a CPU is known but lacks stacks. "
                      "To get them, %s.",
                      strerror(error), way_to_perf_events(error));
    else if (threads->lacks & SAMPLING_LACKS_KERNEL && unplaced > cpu_ns / 10 &&
             unplaced > 20 * threads->period_ns)
        analysis_warn(analysis,
                      "%s of the time on a CPU has no stack. Time in system calls and page faults "
                      "is sampled only for root, with CAP_PERFMON, or with "
                      "kernel.perf_event_paranoid at 1.",
                      human_percent((double)unplaced / (double)cpu_ns).text);
    else if (unplaced > cpu_ns / 2 && unplaced > 20 * threads->period_ns && !threads->lost_samples)
        analysis_warn(
            analysis,
            "%s of the time on a CPU has no stack, since a thread is first sampled when it "
            "has run for %s. Try a higher --sample-hz.",
            human_percent((double)unplaced / (double)cpu_ns).text,
            human_time(threads->period_ns).text);
    const struct model_filter *filter = &analysis->model->filter;
    uint64_t missed = threads->process_cpu_ns - LESSER(threads->process_cpu_ns, cpu_ns);
    if (!filter->thread && !filter->zone && !filter->from && missed > cpu_ns / 10 &&
        missed > LEAST_MISSED_NS)
        analysis_warn(
            analysis,
            "A further %s on a CPU is in no figure here, since its threads were too brief to "
            "be seen. Try a higher --sample-hz.",
            human_time(missed).text);
    if (threads->lost_samples)
        analysis_warn(analysis,
                      "%s samples of running threads were lost, because the collector fell behind. "
                      "Their time has no stack; try a lower --sample-hz.",
                      human_count(threads->lost_samples).text);
}

void threads_warn_of_sleeping(struct analysis *analysis)
{
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    if (threads->lacks & SAMPLING_LACKS_SLEEPING)
        analysis_warn(analysis,
                      "The collector was not allowed to trace some threads, so their sleeps lack "
                      "stacks. Record as root or with CAP_SYS_PTRACE, or under Yama start the "
                      "program with 'holdup record'.");
}
