#include "tools/report/waits/rows.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/ordering.h"
#include "tools/report/stack.h"

static uint64_t hash_string(uint64_t hash, const char *string)
{
    return hash_bytes(hash, string, strlen(string));
}

static uint64_t hash_stack(struct analysis *analysis, uint64_t hash, uint32_t stack, bool by_caller)
{
    return by_caller && stack ? hash_string(hash, stack_site(analysis, stack))
                              : hash_combine(hash, stack);
}

static void add_site(struct wait_row *row, const struct wait_site *site)
{
    const struct wait_counts *counts = &site->counts;
    if (!row->site || counts->wait_ns > row->site->counts.wait_ns)
        row->site = site;
    row->stack = row->site->stack;
    row->estimate |= counts->sampled_ns > 0;
    row->count += counts->count;
    row->wait_ns += counts->wait_ns;
    row->longest_ns = GREATER(row->longest_ns, counts->longest_ns);
    row->timeouts += counts->timeouts;
    row->unfinished += counts->unfinished;
    row->unfinished_ns += counts->unfinished_ns;
    row->handoff_ns += counts->handoff_ns;
}

static void add_waker(struct analysis *analysis, struct wait_row *row,
                      const struct wait_waker *waker, bool by_caller)
{
    uint64_t key = hash_stack(analysis, 1, waker->stack, by_caller);
    struct waker_row *sum =
        KEYED_GET(&row->wakers, hash_stack(analysis, key, waker->root, by_caller));
    if (waker->credit.wait_ns >= sum->wait_ns) {
        sum->stack = waker->stack;
        sum->root = waker->root;
    }
    sum->count += waker->credit.count;
    sum->wait_ns += waker->credit.wait_ns;
}

static int compare_wakers(const void *first, const void *second)
{
    const struct waker_row *a = first, *b = second;
    return COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(a->stack, b->stack) ?: COMPARE(a->root, b->root);
}

static int compare_rows(const void *first, const void *second)
{
    const struct wait_row *a = first, *b = second;
    return COMPARE(a->idle, b->idle)
               ?: COMPARE(b->wait_ns, a->wait_ns)
               ?: COMPARE(a->site->id, b->site->id);
}

static bool row_matches(struct analysis *analysis, const struct wait_row *row)
{
    if (report_matches(&analysis->options, row->object) || stack_matches(analysis, row->stack))
        return true;
    ARRAY_FOR_EACH (waker, &row->wakers)
        if (stack_matches(analysis, waker->stack))
            return true;
    return false;
}

wait_rows wait_rows_create(const struct lock_rows *locks, bool by_caller)
{
    struct analysis *analysis = locks->analysis;
    const struct waits *waits = &locks->locks->waits;
    size_t *positions = memory_zeroed(waits->sites.count + 1, sizeof *positions);
    KEYED(struct wait_row) all = {0};
    ARRAY_FOR_EACH (entry, &waits->sites) {
        const struct wait_site *site = *entry;
        if (!site->counts.count)
            continue;
        enum wait_sign sign = locks->signs[site->id];
        const char *object = lock_rows_name(locks, site->group);
        // Light mode names one caller's objects in two ways, by whether their blocks were sampled.
        uint64_t key = hash_string(map_pair_key(site->kind, sign), by_caller ? "" : object);
        struct wait_row *row = KEYED_GET(&all, hash_stack(analysis, key, site->stack, by_caller));
        if (!row->site)
            *row = (struct wait_row){wait_kind_name(site->kind), object, wait_sign_text(sign),
                                     .sign = sign, .idle = sign == SIGN_NONE};
        add_site(row, site);
        row->object = lock_rows_name(locks, row->site->group);
        positions[site->id] = (size_t)(row - all.items) + 1;
    }
    ARRAY_FOR_EACH (waker, &waits->wakers)
        if (waker->credit.count && positions[waker->site->id])
            add_waker(analysis, &all.items[positions[waker->site->id] - 1], waker, by_caller);
    wait_rows rows = {0};
    ARRAY_FOR_EACH (row, &all) {
        ARRAY_SORT(&row->wakers, compare_wakers);
        if (row_matches(analysis, row))
            *ARRAY_ADD(&rows) = *row;
        else
            KEYED_FREE(&row->wakers);
    }
    ARRAY_SORT(&rows, compare_rows);
    KEYED_FREE(&all);
    free(positions);
    return rows;
}

void wait_rows_free(wait_rows *rows)
{
    ARRAY_FOR_EACH (row, rows)
        KEYED_FREE(&row->wakers);
    ARRAY_FREE(rows);
}

uint32_t wait_row_root(struct analysis *analysis, const struct wait_row *row, uint64_t *wait_ns)
{
    struct map sums = {0};
    uint32_t root = 0;
    *wait_ns = 0;
    ARRAY_FOR_EACH (waker, &row->wakers) {
        uint32_t stack = waker->root ?: waker->stack;
        uint64_t key = hash_stack(analysis, 1, stack, true);
        uint64_t sum = map_get(&sums, key) + waker->wait_ns;
        if (!stack || !sum)
            continue;
        map_put(&sums, key, sum);
        if (sum > *wait_ns) {
            root = root && hash_stack(analysis, 1, root, true) == key ? root : stack;
            *wait_ns = sum;
        }
    }
    map_free(&sums);
    return root;
}
