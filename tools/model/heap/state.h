// What the files of the heap part share. Not for other parts or reports.
//
// An arena is one pool in one process. It has the live blocks, and a cell for each stack that has
// allocated there. When the process ends, its cells are folded into the ledger's sites, so memory
// does not grow with processes times stacks.
#pragma once

#include "runtime/base/map.h"
#include "tools/model/heap/heap.h"
#include "tools/model/heap/interior.h"
#include "tools/model/heap/table.h"

// Real numbers, since a sample stands for no whole number of blocks. They are exact up to 2^53.
// Saved in this order, so only append.
enum tally_item {
    TALLY_ALLOCATIONS,
    TALLY_BYTES,
    TALLY_FREES,
    TALLY_TEMPORARIES,
    TALLY_LIFETIME, // Summed over frees.
    TALLY_REALLOCATIONS,
    TALLY_SMALL_GROWTHS,
    TALLY_SMALL_GROWTH_BYTES,
    TALLY_ALLOCATIONS_VARIANCE,
    TALLY_BYTES_VARIANCE,
    TALLY_ITEMS,
};

struct cell {
    uint32_t stack;
    bool selected;
    // While this is behind the arena's, the live bytes are still those at the arena's peak.
    uint64_t peak_number;
    uint64_t bytes_at_peak;
    uint64_t largest_size;
    struct gauge live;
    double tally[TALLY_ITEMS];
};

// An event that makes sense only if one of another thread, about as old, is still to come.
struct tie {
    enum { TIE_DISPLACED_BLOCK, TIE_EARLY_FREE } kind;
    uint64_t time;
    uint32_t tid;            // Whose allocation displaced the block, or who freed.
    struct live_block block; // Of an early free, the address alone.
    bool counts;             // Passed the filters.
    // Of an early free:
    uint32_t stack;
    bool suspect;
};

// One pool over all selected processes.
struct pool {
    uint32_t index, name;
    struct gauge live;
    struct gauge activity; // Allocation events so far.
    uint64_t peak_bytes, peak_time;
    uint64_t unknown_frees, missed_frees;
    double sizes[HEAP_BUCKETS], lifetimes[HEAP_BUCKETS];
};

struct arena {
    struct block_table blocks;
    ARRAY(struct cell) cells;
    struct map cell_numbers; // By stack and selection.
    ARRAY(struct tie) ties;  // By time.
    struct pool *pool;
    struct gauge live;
    struct gauge footprint; // See struct heap_process.
    uint64_t peak_bytes, peak_time, peak_number;
    uint32_t tag; // Tells arenas apart among the recent frees.
    bool sampled;
    struct interior_index interior;
    struct model_process *process;
    struct arena *next; // Of the same process, whose first is malloc's.
    size_t index;       // In the heap's list.
};

struct site {
    uint32_t stack, pool;
    double tally[TALLY_ITEMS];
    uint64_t largest_size, peak_bytes, leaked_bytes, oldest_age, newest_age;
    double leaked_blocks, leaked_variance, summed_age;
    struct series live;
};

struct ledger {
    ARRAY(struct site) sites;
    struct map site_numbers; // By pool and stack.
    ARRAY(struct heap_process) processes;
    struct map process_numbers; // By id.
};

enum resize_state { RESIZE_NONE, RESIZE_OF_BLOCK, RESIZE_OF_UNKNOWN };

struct heap_thread {
    struct arena *arena; // malloc's.
    // For telling temporaries: [0] from malloc, and [1] from any pool.
    struct last_allocation {
        uint64_t address, time;
        uint32_t tag;
    } last[2];
    double allocation_fraction; // What thread->allocations is short of.
    // The free that began a realloc, in case it fails.
    enum resize_state resize;
    struct live_block resized;
    uint64_t resize_time;
    bool resized_was_temporary;
    // The same for a pool, whose resize may call realloc.
    struct undoable_free {
        struct live_block block;
        uint64_t time;
        uint32_t tag;
        bool was_temporary;
    } pool_resize;
};

enum { RECENT_FREES = 1024 };

// Tells a double free from an invalid one, and whose block it was.
struct recent_free {
    uint64_t address;
    uint32_t tag, stack;
};

struct observation {
    heap_observer *observer;
    void *context;
};

struct heap {
    struct model *model;
    struct timeline timeline;
    uint64_t last_sample, next_sample;
    ARRAY(struct observation) observers;
    ARRAY(struct observation) flag_observers;
    ARRAY(struct pool *) pools;
    struct map pools_by_name;
    ARRAY(struct arena *) arenas;
    struct map arenas_by_pool; // By process and pool.
    struct ledger ended;
    ARRAY(struct heap_error) errors;
    struct map error_numbers;
    struct recent_free recent_frees[RECENT_FREES];
};

// What a block stands for.
struct weight {
    double count;
    uint64_t bytes;
};

struct free_call {
    uint64_t address;
    uint32_t stack;
    unsigned flags; // free_flags
    bool suspect;   // The recorder cannot vouch for the block.
};

// arena.c
struct pool *heap_pool(struct heap *heap, bool is_malloc, uint32_t name);
struct arena *heap_arena(struct heap *heap, struct model_process *process, struct pool *pool);
struct heap_thread *heap_thread_create(struct heap *heap, struct model_thread *thread);
uint32_t arena_add_cell(struct heap *heap, struct arena *arena, uint32_t stack, bool selected);
void arena_destroy(struct heap *heap, struct arena *arena);
struct weight sample_weight(const struct heap *heap, uint64_t size);
struct heap_block arena_describe(const struct heap *heap, const struct arena *arena,
                                 const struct live_block *block);
void heap_set_timeline(struct heap *heap, struct timeline timeline);

// events.c
void heap_subscribe(struct heap *heap);
// Counts the free of a block that has left the table. The thread is NULL where unknown.
void arena_count_free(struct heap *heap, struct arena *arena, struct model_thread *thread,
                      const struct live_block *block, unsigned flags);

// anomalies.c
void ties_add_displaced(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                        const struct live_block *block);
// Whether the free belongs to a displaced block, for which it has now been counted.
bool ties_claim_free(struct heap *heap, struct arena *arena, struct model_thread *thread,
                     const struct free_call *call);
// Whether the block that was just allocated has been freed already.
bool ties_claim_allocation(struct heap *heap, struct arena *arena,
                           const struct model_thread *thread, uint64_t address);
// Gives up on every tie. Where the process goes on, the other event may yet come.
void ties_settle(struct heap *heap, struct arena *arena);
void heap_free_unknown(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                       const struct free_call *call);
void heap_restore_unknown(struct heap *heap, struct arena *arena, const struct model_thread *thread,
                          uint64_t address);
void heap_add_error(struct heap *heap, const struct heap_error *error);

// ledger.c
void ledger_add_site(struct ledger *ledger, const struct site *site,
                     const struct timeline *timeline);
// Where the process has ended, its sites' live bytes drop to 0.
void ledger_add_arena(struct ledger *ledger, const struct heap *heap, struct arena *arena);
// The first takes over the series, and the second copies them.
struct heap_process *ledger_take_process(struct ledger *ledger, struct heap_process process);
void ledger_add_process(struct ledger *ledger, const struct heap_process *process,
                        const struct timeline *timeline);
void ledger_remove_process(struct ledger *ledger, uint32_t id);
void ledger_free(struct ledger *ledger);

// prefetch.c
void heap_prefetch(void *state, const struct event *events, size_t count);

// checkpoint.c
void heap_save(void *state);
void heap_load(void *state, struct cursor *record);

static inline struct weight arena_weight(const struct heap *heap, const struct arena *arena,
                                         uint64_t size)
{
    return UNLIKELY(arena->sampled) ? sample_weight(heap, size) : (struct weight){1, size};
}

static inline uint32_t arena_cell(struct heap *heap, struct arena *arena, uint32_t stack,
                                  bool selected)
{
    uint64_t number = map_get(&arena->cell_numbers, map_pair_key(selected, stack));
    return LIKELY(number) ? (uint32_t)number - 1 : arena_add_cell(heap, arena, stack, selected);
}

static inline uint64_t cell_bytes_at_peak(const struct cell *cell, const struct arena *arena)
{
    return cell->peak_number == arena->peak_number ? cell->bytes_at_peak : cell->live.value;
}

// The change may be a negative number, modulo 2^64.
static inline void gauge_add(struct gauge *gauge, const struct heap *heap, uint64_t change)
{
    if (UNLIKELY(gauge->changed_at < heap->last_sample))
        series_set(&gauge->history, &heap->timeline, gauge->changed_at, gauge->value);
    gauge->changed_at = heap->model->now;
    gauge->value += change;
}

// Before a gauge changes.
static inline void heap_keep_time(struct heap *heap)
{
    if (LIKELY(heap->model->now < heap->next_sample))
        return;
    timeline_advance(&heap->timeline, heap->model->now);
    heap_set_timeline(heap, heap->timeline);
}

static inline struct recent_free *recent_free(struct heap *heap, uint64_t address)
{
    return &heap->recent_frees[hash_word(address) % RECENT_FREES];
}

// Rounds any real number, NaN too, into range.
static inline uint64_t whole_number(double value)
{
    return value > 0 ? (uint64_t)(LESSER(value, 0x1p63) + (value < 0x1p52 ? 0.5 : 0)) : 0;
}
