#include "tools/report/locks/stalls.h"

#include "tools/model/keyed.h"

enum { LONGEST_CHAIN = 16 };

static bool is_worse(const struct lock_stall *stall, const struct lock_stall *other)
{
    if (stall->blocked_ns != other->blocked_ns)
        return stall->blocked_ns > other->blocked_ns;
    return stall->stalled_ns > other->stalled_ns;
}

stall_sums stall_sums_create(const struct lock_rows *rows)
{
    KEYED(struct stall_sum) sums = {0};
    ARRAY_FOR_EACH (stall, &rows->locks->stalls) {
        struct stall_sum fresh = {
            .held = lock_rows_find(rows, stall->holder->group),
            .awaited = lock_rows_find(rows, stall->inner->group),
            .on_condition = !stall->root,
            .worst = stall,
        };
        if (!fresh.held || !fresh.awaited)
            continue;
        uint64_t key = hash_combine(hash_word((uintptr_t)fresh.held + fresh.on_condition),
                                    (uintptr_t)fresh.awaited);
        struct stall_sum *sum = KEYED_GET(&sums, key);
        if (!sum->worst)
            *sum = fresh;
        sum->count += stall->count;
        sum->stalled_ns += stall->stalled_ns;
        sum->blocked_ns += stall->blocked_ns;
        sum->worst = is_worse(stall, sum->worst) ? stall : sum->worst;
    }
    map_free(&sums.index);
    return (stall_sums){sums.items, sums.count, sums.capacity};
}

static const struct stall_sum *next_link(const stall_sums *sums, const struct stall_sum *link)
{
    ARRAY_FOR_EACH (sum, sums)
        if (!sum->on_condition && sum != link && sum->held == link->awaited &&
            sum->blocked_ns > link->awaited->counts.wait_ns / 2)
            return sum;
    return NULL;
}

const struct stall_sum *stall_chain_end(const stall_sums *sums, const struct stall_sum *first,
                                        size_t *length)
{
    const struct stall_sum *link = first, *next;
    for (*length = 1; *length < LONGEST_CHAIN && (next = next_link(sums, link)); ++*length) {
        if (next == first)
            break;
        link = next;
    }
    return link;
}

uint64_t stall_blocked_ns(const stall_sums *sums, const struct lock_row *row)
{
    uint64_t blocked = 0;
    ARRAY_FOR_EACH (sum, sums)
        blocked += sum->held == row ? sum->blocked_ns : 0;
    return blocked;
}
