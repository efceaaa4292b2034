#include "tools/report/findings/endless_hold.h"

#include "tools/report/findings/lock_holders.h"
#include "tools/report/threads/places.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

static struct lock_blocker blocker_of(const struct lock_rows *rows, const struct lock_row *row)
{
    struct lock_blocker longest = {0};
    ARRAY_FOR_EACH (group, &rows->locks->groups)
        if ((*group)->blocker.wait_ns > longest.wait_ns && lock_rows_find(rows, *group) == row)
            longest = (*group)->blocker;
    return longest;
}

static char *text_of_hold(struct analysis *analysis, const struct lock_row *row,
                          const struct lock_use *holder, struct lock_blocker blocker)
{
    char *text =
        string_format("%s still held the lock '%s' at the end",
                      holder->stack ? stack_site(analysis, holder->stack) : "A thread", row->name);
    if (blocker.root_stack)
        string_append(&text, ", %s %s", blocker.root_tid == blocker.holder_tid ? "in" : "behind",
                      stack_site(analysis, blocker.root_stack));
    string_append(&text, ": after %s, the waits for it never ended.",
                  human_time(holder->counts.blocked_ns).text);
    return text;
}

static char *evidence_of(struct analysis *analysis, const struct lock_row *row,
                         struct lock_blocker blocker)
{
    uint64_t waiters = row->counts.unfinished;
    char *text =
        string_format("%s thread%s still waited, above all in %s.", human_count(waiters).text,
                      plural(waiters), stack_site(analysis, row->waiters.items->stack));
    // A hold from before the recording has no stack, but the lock still names its owner.
    if (!blocker.holder_tid)
        return text;
    string_append(&text, " The holder is thread %u", blocker.holder_tid);
    if (blocker.root_tid != blocker.holder_tid)
        string_append(&text, ", and waits in turn for thread %u", blocker.root_tid);
    if (blocker.root_stack) {
        char *place = place_text(analysis, (struct activity_place){.stack = blocker.root_stack});
        string_append(&text, ", which was last seen in %s", place);
        free(place);
    }
    string_append(&text, ".");
    return text;
}

void endless_hold_judge(struct inquiry *inquiry, const struct lock_row *row,
                        const struct lock_use *holder)
{
    struct lock_blocker blocker = blocker_of(inquiry->locks, row);
    if (!lock_is_held_long(inquiry, row, holder))
        return;
    finding_add(
        inquiry,
        &(struct finding){
            .lock = row->name,
            .text = text_of_hold(inquiry->analysis, row, holder, blocker),
            .evidence = evidence_of(inquiry->analysis, row, blocker),
            .remedy = "The holder is alive. If it is stuck, give that call a timeout or make it "
                      "outside the lock; else find the path that misses the unlock.",
            .stack = holder->stack ?: blocker.root_stack ?: row->waiters.items->stack,
            .cost_ns = holder->counts.blocked_ns,
            .meanwhile = blocker.root_stack,
            .root = blocker.root_stack,
            .is_downstream = blocker.root_tid != blocker.holder_tid,
        });
}
