// Allocations of live addresses, and frees of dead ones. Most are near-ties: two threads' events
// that the clock has swapped. Such an event waits a moment for its counterpart; if none comes, it
// is the program's error or a hole in the trace.
#include <string.h>

#include "tools/model/heap/tally.h"

enum {
    MAX_TIES = 64,
    TIE_NS = 50000,
    // Where frees of unknown blocks are normal, another thread may soon get that address by right.
    DOUBTFUL_TIE_NS = 2000,
};

void heap_add_error(struct heap *heap, const struct heap_error *error)
{
    uint64_t key = map_pair_key(error->pool * HEAP_ERROR_KINDS + error->kind, error->stack);
    uint64_t number = map_get(&heap->error_numbers, key);
    if (number) {
        heap->errors.items[number - 1].count += error->count;
        return;
    }
    *ARRAY_ADD(&heap->errors) = *error;
    map_put(&heap->error_numbers, key, heap->errors.count);
}

static bool knows_every_block(const struct arena *arena)
{
    return arena->process->history_is_whole && !arena->sampled;
}

static const struct recent_free *find_recent_free(struct heap *heap, const struct arena *arena,
                                                  uint64_t address)
{
    const struct recent_free *recent = recent_free(heap, address);
    return recent->address == address && recent->tag == arena->tag ? recent : NULL;
}

static void report_free(struct heap *heap, const struct arena *arena, const struct tie *tie,
                        bool repeated)
{
    const struct recent_free *recent = find_recent_free(heap, arena, tie->block.address);
    if (tie->counts)
        heap_add_error(heap, &(struct heap_error){
                                 .kind = repeated || recent ? HEAP_DOUBLE_FREE : HEAP_INVALID_FREE,
                                 .stack = tie->stack,
                                 .allocation_stack = recent ? recent->stack : 0,
                                 .pool = arena->pool->index,
                                 .pid = arena->process->pid,
                                 .tid = tie->tid,
                                 .address = tie->block.address,
                                 .time = tie->time,
                                 .count = 1,
                             });
}

static void give_up(struct heap *heap, struct arena *arena, const struct tie *tie, bool certain)
{
    if (tie->kind == TIE_DISPLACED_BLOCK) {
        if (tie->time >= heap->timeline.start)
            tally_freed_block(heap, arena, NULL, &tie->block, 0);
        arena->pool->missed_frees += certain && tie->counts;
    } else if (certain && tie->suspect && knows_every_block(arena)) {
        report_free(heap, arena, tie, false);
    } else {
        arena->pool->unknown_frees += tie->counts;
    }
}

static void drop_ties(struct arena *arena, size_t first, size_t count)
{
    struct tie *ties = arena->ties.items;
    arena->ties.count -= count;
    if (count)
        memmove(&ties[first], &ties[first + count], (arena->ties.count - first) * sizeof *ties);
}

static bool is_overdue(const struct heap *heap, const struct arena *arena, const struct tie *tie)
{
    bool doubtful = tie->kind == TIE_EARLY_FREE && !arena->process->history_is_whole;
    return heap->model->now - tie->time > (doubtful ? DOUBTFUL_TIE_NS : TIE_NS);
}

static void expire(struct heap *heap, struct arena *arena)
{
    size_t count = 0;
    while (count < arena->ties.count && (arena->ties.count - count >= MAX_TIES ||
                                         is_overdue(heap, arena, &arena->ties.items[count])))
        give_up(heap, arena, &arena->ties.items[count++], true);
    drop_ties(arena, 0, count);
}

void ties_settle(struct heap *heap, struct arena *arena)
{
    ARRAY_FOR_EACH (tie, &arena->ties)
        give_up(heap, arena, tie, arena->process->ended || is_overdue(heap, arena, tie));
    arena->ties.count = 0;
}

void ties_add_displaced(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                        const struct live_block *block)
{
    expire(heap, arena);
    *ARRAY_ADD(&arena->ties) = (struct tie){
        .kind = TIE_DISPLACED_BLOCK,
        .time = heap->model->now,
        .tid = thread->tid,
        .block = *block,
        .counts = model_counts(heap->model, thread),
    };
}

bool ties_claim_free(struct heap *heap, struct arena *arena, struct model_thread *thread,
                     const struct free_call *call)
{
    expire(heap, arena);
    ARRAY_FOR_EACH (tie, &arena->ties) {
        if (tie->kind != TIE_DISPLACED_BLOCK || tie->block.address != call->address)
            continue;
        // A thread's own events are in order, so it can only be freeing the newer block.
        if (tie->tid == thread->tid && block_table_find(&arena->blocks, call->address))
            continue;
        struct live_block block = tie->block;
        drop_ties(arena, (size_t)(tie - arena->ties.items), 1);
        tally_freed_block(heap, arena, heap_thread(heap, thread), &block, call->flags);
        return true;
    }
    return false;
}

bool ties_claim_allocation(struct heap *heap, struct arena *arena,
                           const struct model_thread *thread, uint64_t address)
{
    expire(heap, arena);
    ARRAY_FOR_EACH (tie, &arena->ties) {
        if (tie->kind != TIE_EARLY_FREE || tie->block.address != address ||
            is_overdue(heap, arena, tie))
            continue;
        // A thread's free of a block that the recorder knew finds it gone where a third event, the
        // free of this new block, came earlier still and was taken for it.
        if (tie->tid == thread->tid && (tie->suspect || !knows_every_block(arena)))
            continue;
        drop_ties(arena, (size_t)(tie - arena->ties.items), 1);
        return true;
    }
    return false;
}

// After a fork or a late start, it takes both frees in the trace to be sure.
static bool is_surely_repeated(struct heap *heap, const struct arena *arena,
                               const struct free_call *call)
{
    return call->flags & FREE_REPEATED &&
           (knows_every_block(arena) || (find_recent_free(heap, arena, call->address) &&
                                         !heap->model->dropped_events && !heap->model->gaps));
}

void heap_free_unknown(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                       const struct free_call *call)
{
    struct tie tie = {
        .kind = TIE_EARLY_FREE,
        .time = heap->model->now,
        .tid = thread->tid,
        .block.address = call->address,
        .stack = call->stack,
        .suspect = call->suspect,
        .counts = model_counts(heap->model, thread),
    };
    if (is_surely_repeated(heap, arena, call)) {
        report_free(heap, arena, &tie, true);
        return;
    }
    expire(heap, arena);
    *ARRAY_ADD(&arena->ties) = tie;
    if (arena->process->origin == ORIGIN_FORK)
        map_put(&arena->freed_inherited, call->address, 1);
    if (!knows_every_block(arena))
        *recent_free(heap, call->address) = (struct recent_free){call->address, arena->tag, 0};
}

void heap_restore_unknown(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                          uint64_t address)
{
    if (knows_every_block(arena))
        return;
    map_remove(&arena->freed_inherited, address);
    if (find_recent_free(heap, arena, address))
        *recent_free(heap, address) = (struct recent_free){0};
    ARRAY_FOR_EACH (tie, &arena->ties) {
        if (tie->kind == TIE_EARLY_FREE && tie->block.address == address) {
            drop_ties(arena, (size_t)(tie - arena->ties.items), 1);
            return;
        }
    }
    if (arena->pool->unknown_frees && model_counts(heap->model, thread))
        arena->pool->unknown_frees--;
}
