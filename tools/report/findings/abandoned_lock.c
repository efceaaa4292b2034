// Threads wait for a lock whose holder has ended, or did not come along in a fork.
#include "tools/report/findings/inquiry.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

static void add_abandoned(struct inquiry *inquiry, const struct lock_cycle *hang)
{
    const struct lock_rows *rows = inquiry->locks;
    const struct lock_link *link = hang->links;
    const char *name = lock_rows_exact_name(rows, link->group);
    bool was_forked = link->tie == TIE_FORKED;
    bool may_be_forked = !link->held_stack && !was_forked;
    char *evidence = string_format("Thread %u of process %u has waited from %s into the trace, in "
                                   "%s. The holder was thread %u",
                                   link->tid, hang->pid, human_time(link->since).text,
                                   lock_rows_site(rows, link->wanted_stack), link->gone_tid);
    if (link->held_stack)
        string_append(&evidence, ", which %stook it in %s",
                      link->is_held_stack_a_guess ? "most likely " : "",
                      lock_rows_site(rows, link->held_stack));
    string_append(&evidence, may_be_forked
                                 ? ". If this process was forked before the recording, that "
                                   "may be a thread of its parent, which held the lock then."
                                 : ".");
    finding_add(
        inquiry,
        &(struct finding){
            .text = string_format("A wait for the lock '%s' never ended: its holder %s.", name,
                                  was_forked      ? "did not come along in a fork"
                                  : may_be_forked ? "is gone, and did not release it"
                                                  : "exited or was cancelled without releasing it"),
            .evidence = evidence,
            .remedy = was_forked ? "Take the lock around fork with pthread_atfork, or take no lock "
                                   "in the child before it calls exec."
                                 : "Release it on every path, and in a clean-up handler where the "
                                   "thread can be cancelled; or make it a robust mutex.",
            .lock = name,
            .stack = link->wanted_stack,
        });
}

void find_abandoned_lock(struct inquiry *inquiry)
{
    struct map told = {0};
    ARRAY_FOR_EACH (hang, &inquiry->locks->locks->abandoned) {
        uint32_t group = hang->links->group->id;
        if (finding_has_room(inquiry) && !map_get(&told, group))
            add_abandoned(inquiry, hang);
        map_put(&told, group, 1);
    }
    map_free(&told);
}
