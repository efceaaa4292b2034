// Threads have ended, and keep their stacks because nobody joins or detaches them.
#include "runtime/shared/base/memory.h"
#include "tools/report/findings/resident_findings.h"
#include "tools/text/units.h"

// Fewer are as likely to be a batch whose joins are yet to come.
enum { LEAST_THREADS = 64 };

static void judge(struct inquiry *inquiry, const struct model_process *process,
                  const struct resident_history *history)
{
    struct unjoined_threads threads = holdings_unjoined(process);
    if (threads.count < LEAST_THREADS || !finding_passes_match(inquiry, threads.stack))
        return;
    finding_add(
        inquiry,
        &(struct finding){
            .text = string_format(
                "%s starts threads that are never joined or detached, so each leaks its stack.",
                stack_site(inquiry->analysis, threads.stack)),
            .evidence = string_format(
                "At least %s of them have ended in pid %u. Stacks take %s of a resident size of "
                "%s. Each also takes two of the mappings that vm.max_map_count allows.",
                human_count(threads.count).text, process->pid,
                human_bytes(history->peak.stack_bytes).text, human_bytes(history->peak_bytes).text),
            .remedy =
                "Join each thread, or detach it with pthread_detach or PTHREAD_CREATE_DETACHED.",
            .stack = threads.stack,
            .cost_bytes = history->peak.stack_bytes,
        });
}

void find_thread_leak(struct inquiry *inquiry)
{
    resident_judge_each(inquiry, judge);
}
