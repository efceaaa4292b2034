// What the files of the heap part share. Not for other parts or reports.
//
// An arena is one pool in one process. It has the live blocks, and a site for each stack that has
// allocated there. When the process ends, its sites are folded into the ledger's, so memory does
// not grow with processes times stacks. A file calls only those that are listed before it below.
#pragma once

#include "runtime/shared/base/map.h"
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
    // Of the processes in which the site grew for life:
    TALLY_GROWN_PROCESSES,
    TALLY_GROWN_BYTES,
    TALLY_GROWN_NS,
    TALLY_ITEMS,
};

// What the selected blocks of one stack add up to, in one arena or over several.
struct site {
    uint32_t stack, pool;
    uint64_t live_bytes;
    // While this is behind the pool's, that peak saw the present bytes: none, once a process ends.
    uint64_t peak_number;
    uint64_t peak_bytes, largest_size;
    double tally[TALLY_ITEMS];
    struct series live; // In an arena, only up to arena_record_histories.
    // Of the live blocks; only in a ledger.
    uint64_t oldest_age, newest_age;
    double live_blocks, live_variance, summed_age;
    double current_blocks;
    uint64_t current_bytes;
};

struct site_table {
    ARRAY(struct site) list;
    struct map numbers; // By pool and stack.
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
    uint64_t peak_bytes, peak_time, peak_number;
    uint64_t unknown_frees, missed_frees;
    double sizes[HEAP_BUCKETS], lifetimes[HEAP_BUCKETS];
};

enum { LEAST_APART_BYTES = 64 << 10 };

// How an allocator rounds a block's size up.
struct padding_rule {
    bool maps_large_blocks;
    uint8_t header, least;
    uint8_t class_shift; // Sizes that agree in this many leading bits share a class.
};

struct arena {
    struct block_table blocks;
    struct site_table sites;
    ARRAY(uint64_t) changed_sites; // A bit for each whose history is behind.
    ARRAY(struct tie) ties;        // By time.
    struct pool *pool;
    struct gauge live;
    struct gauge footprint; // See struct heap_process.
    struct gauge padded, apart;
    struct padding_rule padding;
    uint64_t peak_bytes, peak_time;
    // Until then no sample time follows the `changed_at` of its gauges and its pool's.
    uint64_t next_sample;
    uint32_t tag;    // Tells arenas apart among the recent frees.
    uint32_t serial; // Never 0, and never that of another arena in `recent_sites`.
    bool sampled;
    struct interior_index interior;
    struct map page_owners;     // See EVENT_OWNER_PAGES.
    struct map freed_inherited; // Addresses of a parent's blocks that this forked child has freed.
    struct model_process *process;
    struct arena *next; // Of the same process, whose first is malloc's.
    size_t index;       // In the heap's list.
    // What has been prefetched. The numbers stay in range, since malloc's table only grows.
    struct upcoming {
        uint32_t bucket, record;
    } upcoming[MODEL_SLICE];
};

struct ledger {
    struct site_table sites;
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
    enum resize_state resize;
    // The free that began a realloc, in case it fails, and that of a pool, which may call realloc.
    struct undoable_free {
        struct live_block block;
        uint64_t time;
        uint32_t tag; // 0 for none.
        bool was_temporary;
    } resized, pool_resize;
};

enum { RECENT_FREE_BITS = 10, RECENT_FREES = 1 << RECENT_FREE_BITS };

// Tells a double free from an invalid one, and whose block it was.
struct recent_free {
    uint64_t address;
    uint32_t tag, stack;
};

struct observation {
    heap_observer *observer;
    void *context;
};

// Stacks are numbered as they first appear, so an array by stack is read almost in order.
struct recent_site {
    uint32_t serial, index; // Of the arena, and of the site in it.
};

struct heap {
    struct model *model;
    bool skips_totals;
    struct timeline timeline;
    ARRAY(struct recent_site) recent_sites; // By stack.
    uint32_t arena_serials;
    struct arena *prefetched_arena;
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
// The index of the site, which is created where needed.
uint32_t site_table_index(struct site_table *table, uint32_t pool, uint32_t stack);
void site_table_free(struct site_table *table);
struct pool *heap_pool(struct heap *heap, bool is_malloc, uint32_t name);
// A NULL pool is malloc.
struct arena *heap_arena(struct heap *heap, struct model_process *process, struct pool *pool);
// Creates it where needed. NULL for NULL.
struct heap_thread *heap_thread(struct heap *heap, struct model_thread *thread);
// The index of the stack's site, which is created where needed.
uint32_t arena_site(struct heap *heap, struct arena *arena, uint32_t stack);
// A block that is allocated now.
struct live_block arena_block(struct heap *heap, struct arena *arena, uint64_t address,
                              uint64_t size, uint32_t stack, bool selected);
void arena_destroy(struct heap *heap, struct arena *arena);
struct weight sample_weight(const struct heap *heap, uint64_t size);
struct heap_block arena_describe(const struct heap *heap, const struct arena *arena,
                                 const struct live_block *block);

// histories.c
// Before live bytes change. Where a sample time has passed, records them and moves the timeline on.
void arena_pass_samples(struct heap *heap, struct arena *arena);
void arena_record_histories(const struct heap *heap, struct arena *arena);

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

// events.c
void heap_subscribe(struct heap *heap);
model_handler heap_on_any_alloc, heap_on_any_free;
// Takes a block out of the table. The thread is NULL where unknown.
void arena_free_block(struct heap *heap, struct arena *arena, struct model_thread *thread,
                      uint64_t address);
// Makes a live block another arena's, with no allocation or free.
void arena_move_block(struct heap *heap, struct arena *arena, uint64_t address, struct arena *heir);

// handovers.c
void handovers_subscribe(struct heap *heap);
// The process has ended. A forked child that outlives it takes over the blocks that it inherited.
void handover_to_heir(struct heap *heap, struct arena *arena);

// plain.c
model_handler heap_on_alloc, heap_on_free;

// ledger.c
void ledger_add_site(struct ledger *ledger, const struct site *site, const struct heap *heap);
// Where the process has ended, the ledger takes the arena's sites, whose live bytes drop to 0.
void ledger_add_arena(struct ledger *ledger, const struct heap *heap, struct arena *arena);
// The first takes over the series, and the second copies them.
struct heap_process *ledger_take_process(struct ledger *ledger, struct heap_process process);
void ledger_add_process(struct ledger *ledger, const struct heap_process *process,
                        const struct timeline *timeline);
void ledger_remove_process(struct ledger *ledger, uint32_t id);
void ledger_free(struct ledger *ledger);
void heap_process_free(struct heap_process *process);

// prefetch.c
void heap_prefetch(void *state, const struct event *events);

// checkpoint.c
void heap_save(void *state);
void heap_load(void *state, struct cursor *record);

static inline struct weight arena_weight(const struct heap *heap, const struct arena *arena,
                                         uint64_t size)
{
    return UNLIKELY(arena->sampled) ? sample_weight(heap, size) : (struct weight){1, size};
}

static inline bool arena_has_recent_site(const struct heap *heap, const struct arena *arena,
                                         uint32_t stack)
{
    return stack < heap->recent_sites.count &&
           heap->recent_sites.items[stack].serial == arena->serial;
}

static inline uint32_t live_block_stack(const struct live_block *block, const struct arena *arena)
{
    return block->selected ? arena->sites.list.items[block->origin].stack : block->origin;
}

// Before the live bytes of an arena's site change, or its `peak_bytes` are read.
static inline void site_settle_peak(struct site *site, const struct arena *arena)
{
    uint64_t at_peak = site->peak_bytes, live = site->live_bytes;
    site->peak_bytes = site->peak_number == arena->pool->peak_number ? at_peak : live;
    site->peak_number = arena->pool->peak_number;
}

// Of a ledger's site.
static inline uint64_t site_peak_bytes(const struct heap *heap, const struct site *site)
{
    return site->peak_number == heap->pools.items[site->pool]->peak_number ? site->peak_bytes : 0;
}

// What the block stands for in the allocator, with its header and padding.
ALWAYS_INLINE uint64_t padded_bytes(struct padding_rule rule, uint64_t size, struct weight weight)
{
    uint64_t top = GREATER(size + rule.header, rule.least) - 1;
    uint64_t spacing = UINT64_MAX >> __builtin_clzll(top | 1) >> rule.class_shift;
    uint64_t padded = (top | spacing | (top < 8 ? 7 : 15)) + 1;
    return weight.count == 1 ? padded : (uint64_t)LESSER((double)padded * weight.count, 0x1p62);
}

// glibc gives a large block pages of its own, with two words before it.
ALWAYS_INLINE bool lies_apart(const struct arena *arena, const struct live_block *block)
{
    return UNLIKELY(block->size >= LEAST_APART_BYTES) && block->address % 4096 == 16 &&
           arena->padding.maps_large_blocks;
}

// Any index will do. The rest of a site is seldom used.
ALWAYS_INLINE void arena_prefetch_site(const struct arena *arena, size_t index)
{
    uintptr_t site = (uintptr_t)arena->sites.list.items + index * sizeof(struct site);
    PREFETCH((const void *)site);
    PREFETCH((const void *)(site + offsetof(struct site, tally[TALLY_LIFETIME])));
}

static inline void arena_mark_changed(struct arena *arena, uint32_t site)
{
    arena->changed_sites.items[site / 64] |= UINT64_C(1) << site % 64;
}

static inline struct recent_free *recent_free(struct heap *heap, uint64_t address)
{
    return &heap->recent_frees[hash_top(address, 64 - RECENT_FREE_BITS)];
}

static inline void heap_remember_free(struct heap *heap, const struct arena *arena,
                                      const struct live_block *block)
{
    *recent_free(heap, block->address) =
        (struct recent_free){block->address, arena->tag, live_block_stack(block, arena)};
}

static inline bool is_last(const struct last_allocation *last, const struct arena *arena,
                           const struct live_block *block)
{
    return last->address == block->address && last->time == block->time && last->tag == arena->tag;
}

static inline bool heap_selects(const struct heap *heap, const struct model_thread *thread)
{
    return thread->selected && thread->in_zone && !heap->skips_totals;
}

static inline bool arena_sample_is_due(const struct heap *heap, const struct arena *arena)
{
    return heap->model->now >= arena->next_sample;
}

// Rounds any real number, NaN too, into range.
static inline uint64_t whole_number(double value)
{
    return value > 0 ? (uint64_t)(LESSER(value, 0x1p63) + (value < 0x1p52 ? 0.5 : 0)) : 0;
}
