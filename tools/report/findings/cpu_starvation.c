#include "tools/report/findings/cpu_starvation.h"

#include "tools/model/threads/threads.h"
#include "tools/report/threads/places.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { LEAST_QUEUED_NS = 1000000000, LEAST_THROTTLED_NS = 100000000 };

static const double least_throttled_share = 0.1, least_queued_share = 0.5;
// Twice as many busy threads as CPUs is a common and harmless choice.
static const double least_queued_per_run = 1.5;
static const double saturating_share = 0.7;

static const struct threads *threads_of(const struct inquiry *inquiry)
{
    return model_part(inquiry->analysis->model, PART_THREADS);
}

static bool is_throttled(const struct inquiry *inquiry)
{
    uint64_t throttled = threads_of(inquiry)->throttled_ns;
    return throttled >= LEAST_THROTTLED_NS &&
           share_of_run(inquiry, throttled) >= least_throttled_share;
}

bool threads_lack_cpus(const struct inquiry *inquiry)
{
    const struct time_spent *time = &threads_of(inquiry)->all.total.time;
    // A program that gets less than one CPU may just share the machine for a moment.
    uint64_t caution = share_of_run(inquiry, time->cpu_ns) < saturating_share ? 2 : 1;
    return is_throttled(inquiry) ||
           (time->run_queue_ns >= caution * LEAST_QUEUED_NS &&
            share_of_run(inquiry, time->run_queue_ns) >= least_queued_share &&
            (double)time->run_queue_ns >= least_queued_per_run * (double)(caution * time->cpu_ns));
}

static const char *remedy_for(const struct inquiry *inquiry, double used_cpus)
{
    if (is_throttled(inquiry))
        return "Raise the cgroup's CPU limit, or size thread pools by the quota and not by the "
               "machine's CPUs.";
    if (used_cpus >= saturating_share * (double)threads_of(inquiry)->cpus)
        return "Give it more CPUs, run fewer busy threads, or make the hottest code cheaper; "
               "'holdup threads' ranks it. Splitting locks will not help.";
    return "The threads are confined to few CPUs, or other programs take them. Check affinity, "
           "priorities and what else runs on the machine. Splitting locks will not help.";
}

// The queued share of the time in which threads wanted a CPU, however many they are. A program that
// needs little CPU has little at stake.
static uint64_t cost_of_queueing(const struct inquiry *inquiry)
{
    const struct time_spent *time = &threads_of(inquiry)->all.total.time;
    return (uint64_t)((double)LESSER(inquiry->duration_ns, time->cpu_ns) *
                      (double)time->run_queue_ns / (double)(time->run_queue_ns + time->cpu_ns));
}

void find_cpu_starvation(struct inquiry *inquiry)
{
    const struct threads *threads = threads_of(inquiry);
    const struct time_spent *time = &threads->all.total.time;
    if (!threads_lack_cpus(inquiry) || inquiry->analysis->options.match)
        return;
    double used_cpus = share_of_run(inquiry, time->cpu_ns);
    struct human run = human_time(inquiry->duration_ns), queued = human_time(time->run_queue_ns);
    struct leading_place leader = activity_leader(inquiry->analysis, &threads->all, TIME_CPU);
    char *hottest = leader.text ? string_format(" %s of it was in %s.",
                                                human_time(leader.time_ns).text, leader.text)
                                : NULL;
    finding_add(
        inquiry,
        &(struct finding){
            .text = is_throttled(inquiry)
                        ? string_format("The cgroup used up its quota of %.2f CPUs, and was "
                                        "throttled for %s in a run of %s.",
                                        (double)threads->quota_millicpus / 1000,
                                        human_time(threads->throttled_ns).text, run.text)
                        : string_format("Threads were ready but had no CPU for %s in all, in a "
                                        "run of %s.",
                                        queued.text, run.text),
            .evidence = string_format("They waited %s on the run queue and ran for %s, which is "
                                      "%.1f of %u CPUs.%s",
                                      queued.text, human_time(time->cpu_ns).text, used_cpus,
                                      (unsigned)threads->cpus, hottest ?: ""),
            .remedy = remedy_for(inquiry, used_cpus),
            .cost_ns = is_throttled(inquiry) ? threads->throttled_ns : cost_of_queueing(inquiry),
        });
    free(hottest);
    free(leader.text);
}
