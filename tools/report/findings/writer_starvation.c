// Readers of an rwlock overlap, so that a writer waits for far longer than any of them holds it.
#include "tools/report/findings/lock_holders.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { LEAST_STARVATION_NS = 50 * MILLISECOND, LEAST_RATIO = 3 };

static const struct lock_use *starved_writer(const struct lock_row *row)
{
    const struct lock_counts *counts = &row->counts;
    const struct lock_use *writer = row->waiters.items;
    if (!row->waiters.count || writer->counts.shared_wait_ns ||
        counts->shared_blocked_ns <= counts->blocked_ns / 2)
        return NULL;
    uint64_t longest = writer->counts.longest_wait_ns;
    return longest >= LEAST_STARVATION_NS && longest / LEAST_RATIO >= counts->longest_blocking_ns &&
                   counts->blocking_holds / GREATER(counts->contended, 1) >= HABITUAL_HOLDS
               ? writer
               : NULL;
}

bool lock_starves_writer(const struct lock_row *row)
{
    return starved_writer(row) != NULL;
}

static void add_starvation(struct inquiry *inquiry, const struct lock_row *row,
                           const struct lock_use *writer)
{
    finding_add(
        inquiry,
        &(struct finding){
            .text = string_format("Readers kept the writer %s out of the lock '%s' for up to %s.",
                                  lock_rows_site(inquiry->locks, writer->stack), row->name,
                                  human_time(writer->counts.longest_wait_ns).text),
            .evidence = string_format(
                "%s overlapping holds, mostly from %s, went ahead of %s write%s%s. None of them "
                "kept it waiting for more than %s.",
                human_count(row->counts.blocking_holds).text,
                lock_rows_site(inquiry->locks, row->holders.items->stack),
                human_count(writer->count).text, plural(writer->count),
                writer->counts.unfinished ? ", whose wait never ended" : "",
                human_time(row->counts.longest_blocking_ns).text),
            .remedy = "Prefer writers (PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP) if no thread "
                      "takes the read lock twice, or let readers work on a snapshot.",
            .lock = row->name,
            .stack = writer->stack,
            .cost_ns = writer->counts.wait_ns,
        });
}

void find_writer_starvation(struct inquiry *inquiry)
{
    ARRAY_FOR_EACH (row, &inquiry->locks->list)
        if (row->matches && starved_writer(row) && !lock_is_deadlocked(inquiry, row))
            add_starvation(inquiry, row, starved_writer(row));
}
