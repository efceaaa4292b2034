// A process that died of a fault or an abort.
#include <signal.h>
#include <string.h>

#include "tools/model/ordering.h"
#include "tools/report/findings/inquiry.h"
#include "tools/report/labels.h"

enum { MOST_THREADS = 3 };

static const char *cause_of(const struct model_process *process)
{
    static const char *const causes[] = {
        [SIGILL] = "an illegal instruction",
        [SIGTRAP] = "a trap",
        [SIGABRT] = "an abort",
        [SIGBUS] = "an access beyond a mapped file",
        [SIGFPE] = "an arithmetic fault",
        [SIGSEGV] = "an invalid memory access",
        [SIGSYS] = "a forbidden system call",
    };
    return process->ending == ENDING_SIGNALED && process->status < COUNT_OF(causes)
               ? causes[process->status]
               : NULL;
}

static const char *deed_of(enum event_type type)
{
    return type == EVENT_ALLOC          ? "allocated"
           : type == EVENT_FREE_SUSPECT ? "freed a block"
           : type == EVENT_LOCK_ACQUIRE ? "took a lock"
           : type == EVENT_WAKE         ? "woke a thread"
                                        : "waited";
}

static int compare_sightings(const void *left, const void *right)
{
    const struct model_thread *const *a = left, *const *b = right;
    return COMPARE((*b)->last_seen.time, (*a)->last_seen.time);
}

static void describe_threads(struct analysis *analysis, const struct model_process *process,
                             struct finding *finding)
{
    ARRAY(struct model_thread *) threads = {0};
    ARRAY_FOR_EACH (thread, &analysis->model->threads)
        if ((*thread)->process == process && (*thread)->last_seen.stack &&
            (*thread)->end_time == process->end_time)
            *ARRAY_ADD(&threads) = *thread;
    ARRAY_SORT(&threads, compare_sightings);
    if (!threads.count)
        string_append(&finding->evidence, "It had recorded no call with a stack.");
    for (size_t i = 0; i < LESSER(threads.count, MOST_THREADS); i++) {
        const struct model_sighting *seen = &threads.items[i]->last_seen;
        string_append(&finding->evidence, "%sThread %u last %s in %s, %s before the end.",
                      i ? " " : "", threads.items[i]->tid, deed_of(seen->type),
                      stack_site(analysis, seen->stack),
                      human_time(process->end_time - seen->time).text);
    }
    finding->stack = threads.count ? threads.items[0]->last_seen.stack : 0;
    ARRAY_FREE(&threads);
}

static bool is_like(const struct model_process *process, const struct model_process *other)
{
    return other->selected && cause_of(other) == cause_of(process) &&
           other->executable == process->executable;
}

void find_crash(struct inquiry *inquiry)
{
    struct analysis *analysis = inquiry->analysis;
    struct map told = {0};
    ARRAY_FOR_EACH (each, &analysis->model->processes) {
        const struct model_process *process = *each;
        uint64_t key = map_pair_key(process->executable, process->status), count = 0;
        if (!process->selected || !cause_of(process) || process->end_time < analysis->from ||
            map_get(&told, key) || !finding_has_room(inquiry))
            continue;
        map_put(&told, key, 1);
        ARRAY_FOR_EACH (other, &analysis->model->processes)
            count += is_like(process, *other) && (*other)->end_time >= analysis->from;
        struct finding finding = {
            .text = string_format("%s (pid %u) died of SIG%s, %s, at %s.",
                                  basename(catalog_name(analysis->catalog, process->executable)),
                                  process->pid, signal_name(process->status), cause_of(process),
                                  human_time(process->end_time).text),
            .remedy = "The place of the fault itself is in its core dump: see coredumpctl, or run "
                      "it again after ulimit -c unlimited.",
        };
        if (count > 1)
            string_append(&finding.text, " So did %s more.", human_count(count - 1).text);
        describe_threads(analysis, process, &finding);
        finding_add(inquiry, &finding);
    }
    map_free(&told);
}
