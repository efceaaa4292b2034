// The heap part's checkpoint records.
//
// Blocks do not know their thread or zone, so under those filters all that is loaded is unselected.
// Under a pid filter, only the totals of processes that are still running can be told apart.
#include "tools/model/heap/tally.h"
#include "tools/model/record_fields.h"

enum { BLOCKS_PER_RECORD = 4096 };

// The first number of each record. Part of the format.
enum heap_record {
    SAVED_TIMELINE = 1,
    SAVED_POOL,
    SAVED_SITE,
    SAVED_PROCESS,
    SAVED_ERROR,
    SAVED_RECENT_FREE,
    // These go on with a process and a pool:
    SAVED_ARENA = 16,
    SAVED_ARENA_SITE,
    SAVED_BLOCKS,
    SAVED_TIE,
    SAVED_THREAD,
    SAVED_POOL_RESIZE,
    SAVED_PAGE_OWNERS,
    SAVED_FREED_INHERITED,
};

static bool selects(const struct heap *heap, const struct model_process *process)
{
    const struct model_filter *filter = &heap->model->filter;
    return process->selected && !filter->thread && !filter->zone && !heap->skips_totals;
}

// The count comes first, so that a later version can add to the list.
static void real_fields(struct fields *fields, double *reals, size_t count)
{
    uint64_t saved = fields_number(fields, count);
    for (uint64_t i = 0; i < saved && !(fields->in && fields->in->failed); i++) {
        double unknown = 0;
        fields_real(fields, i < count ? &reals[i] : &unknown);
    }
}

static void pool_fields(struct fields *fields, struct pool *pool)
{
    fields_gauge(fields, &pool->live);
    fields_gauge(fields, &pool->activity);
    FIELDS_NUMBER(fields, pool->peak_bytes);
    FIELDS_TIME(fields, pool->peak_time);
    FIELDS_NUMBER(fields, pool->unknown_frees);
    FIELDS_NUMBER(fields, pool->missed_frees);
    real_fields(fields, pool->sizes, HEAP_BUCKETS);
    real_fields(fields, pool->lifetimes, HEAP_BUCKETS);
}

static void site_fields(struct fields *fields, const struct heap *heap, struct site *site)
{
    fields_id(fields, &site->stack, FIELD_STACK);
    FIELDS_AT_MOST(fields, site->pool, heap->pools.count - 1);
    real_fields(fields, site->tally, TALLY_ITEMS);
    FIELDS_NUMBER(fields, site->largest_size);
    site->peak_bytes = fields_number(fields, site_peak_bytes(heap, site));
    site->peak_number = heap->pools.items[site->pool]->peak_number;
    FIELDS_NUMBER(fields, site->live_bytes);
    FIELDS_NUMBER(fields, site->oldest_age);
    FIELDS_NUMBER(fields, site->newest_age);
    fields_real(fields, &site->live_blocks);
    fields_real(fields, &site->live_variance);
    fields_real(fields, &site->summed_age);
    fields_series(fields, &site->live);
}

static void process_fields(struct fields *fields, struct heap_process *process)
{
    FIELDS_NUMBER(fields, process->process);
    FIELDS_NUMBER(fields, process->allocations);
    FIELDS_NUMBER(fields, process->allocated_bytes);
    FIELDS_NUMBER(fields, process->peak_bytes);
    FIELDS_TIME(fields, process->peak_time);
    FIELDS_NUMBER(fields, process->live_bytes);
    fields_series(fields, &process->live);
    fields_series(fields, &process->footprint);
    if (fields_go_on(fields))
        fields_series(fields, &process->padded);
    if (fields_go_on(fields))
        fields_series(fields, &process->apart);
}

static void error_fields(struct fields *fields, const struct heap *heap, struct heap_error *error)
{
    FIELDS_AT_MOST(fields, error->kind, HEAP_ERROR_KINDS - 1);
    fields_id(fields, &error->stack, FIELD_STACK);
    fields_id(fields, &error->allocation_stack, FIELD_STACK);
    FIELDS_AT_MOST(fields, error->pool, heap->pools.count - 1);
    FIELDS_NUMBER(fields, error->pid);
    FIELDS_NUMBER(fields, error->tid);
    FIELDS_NUMBER(fields, error->address);
    FIELDS_TIME(fields, error->time);
    FIELDS_NUMBER(fields, error->count);
}

static void recent_free_fields(struct fields *fields, struct recent_free *recent)
{
    FIELDS_NUMBER(fields, recent->address);
    FIELDS_NUMBER(fields, recent->tag);
    fields_id(fields, &recent->stack, FIELD_STACK);
}

static void arena_fields(struct fields *fields, struct arena *arena)
{
    FIELDS_NUMBER(fields, arena->peak_bytes);
    FIELDS_TIME(fields, arena->peak_time);
    fields_gauge(fields, &arena->live);
    fields_gauge(fields, &arena->footprint);
    if (fields_go_on(fields))
        fields_gauge(fields, &arena->padded);
    if (fields_go_on(fields))
        fields_gauge(fields, &arena->apart);
}

static void arena_site_fields(struct fields *fields, const struct arena *arena, struct site *site)
{
    site_settle_peak(site, arena);
    FIELDS_NUMBER(fields, site->peak_bytes);
    FIELDS_NUMBER(fields, site->largest_size);
    fields_series(fields, &site->live);
    real_fields(fields, site->tally, TALLY_ITEMS);
}

static void block_fields(struct fields *fields, struct heap *heap, struct arena *arena,
                         struct live_block *block)
{
    uint32_t stack = fields->out ? live_block_stack(block, arena) : 0;
    fields_id(fields, &stack, FIELD_STACK);
    uint64_t address = fields_number(fields, block->address);
    uint64_t size = fields_number(fields, (uint64_t)block->size << 1 | block->flagged);
    uint64_t now = heap->model->now, age = fields_number(fields, live_block_age(block, now));
    if (fields->out)
        return;
    *block = arena_block(heap, arena, address, size >> 1, stack, selects(heap, arena->process));
    block->time = now - LESSER(age, now);
    block->flagged = size & 1;
}

static void tie_fields(struct fields *fields, struct heap *heap, struct arena *arena,
                       struct tie *tie)
{
    FIELDS_AT_MOST(fields, tie->kind, TIE_EARLY_FREE);
    FIELDS_TIME(fields, tie->time);
    FIELDS_NUMBER(fields, tie->tid);
    FIELDS_NUMBER(fields, tie->counts);
    FIELDS_NUMBER(fields, tie->suspect);
    fields_id(fields, &tie->stack, FIELD_STACK);
    if (tie->kind == TIE_DISPLACED_BLOCK)
        block_fields(fields, heap, arena, &tie->block);
    else
        FIELDS_NUMBER(fields, tie->block.address);
}

static void thread_fields(struct fields *fields, struct heap *heap, struct heap_thread *own)
{
    for (size_t i = 0; i < COUNT_OF(own->last); i++) {
        FIELDS_NUMBER(fields, own->last[i].address);
        FIELDS_NUMBER(fields, own->last[i].time);
        FIELDS_NUMBER(fields, own->last[i].tag);
    }
    fields_real(fields, &own->allocation_fraction);
    if (!(own->allocation_fraction >= 0 && own->allocation_fraction < 1))
        own->allocation_fraction = 0;
    FIELDS_AT_MOST(fields, own->resize, RESIZE_OF_UNKNOWN);
    FIELDS_TIME(fields, own->resized.time);
    FIELDS_NUMBER(fields, own->resized.was_temporary);
    if (own->resize == RESIZE_OF_BLOCK)
        block_fields(fields, heap, own->arena, &own->resized.block);
    else
        FIELDS_NUMBER(fields, own->resized.block.address);
}

static void pool_resize_fields(struct fields *fields, struct heap *heap, struct arena *arena,
                               struct undoable_free *freed)
{
    FIELDS_TIME(fields, freed->time);
    FIELDS_NUMBER(fields, freed->was_temporary);
    block_fields(fields, heap, arena, &freed->block);
    freed->tag = arena->tag;
}

// Emits the record that has been written so far, if any, and begins one of this kind.
static struct fields *next_record(struct heap *heap, struct fields *fields, enum heap_record kind,
                                  const struct arena *arena)
{
    if (fields->out->size)
        model_save_record(heap->model, fields->out);
    fields->out->size = 0;
    fields_number(fields, kind);
    if (arena) {
        fields_number(fields, arena->process->id);
        fields_number(fields, arena->pool->index);
    }
    return fields;
}

static void save_map(struct heap *heap, struct fields *fields, enum heap_record kind,
                     const struct arena *arena, const struct map *map)
{
    size_t count = 0;
    MAP_FOR_EACH (entry, map) {
        if (count++ % BLOCKS_PER_RECORD == 0)
            next_record(heap, fields, kind, arena);
        fields_number(fields, entry->key);
        fields_number(fields, entry->value);
    }
}

static void load_map(struct cursor *record, struct map *map)
{
    while (record->next < record->end && !record->failed) {
        uint64_t key = cursor_number(record), value = cursor_number(record);
        if (value)
            map_put(map, key, value);
    }
}

static void save_arena(struct heap *heap, struct fields *fields, struct arena *arena)
{
    arena_record_histories(heap, arena);
    arena_fields(next_record(heap, fields, SAVED_ARENA, arena), arena);
    ARRAY_FOR_EACH (site, &arena->sites.list) {
        fields_id(next_record(heap, fields, SAVED_ARENA_SITE, arena), &site->stack, FIELD_STACK);
        arena_site_fields(fields, arena, site);
    }
    size_t count = 0;
    for (struct live_block *block = NULL; (block = block_table_next(&arena->blocks, block));) {
        if (count++ % BLOCKS_PER_RECORD == 0)
            next_record(heap, fields, SAVED_BLOCKS, arena);
        block_fields(fields, heap, arena, block);
    }
    ARRAY_FOR_EACH (tie, &arena->ties)
        tie_fields(next_record(heap, fields, SAVED_TIE, arena), heap, arena, tie);
    save_map(heap, fields, SAVED_PAGE_OWNERS, arena, &arena->page_owners);
    save_map(heap, fields, SAVED_FREED_INHERITED, arena, &arena->freed_inherited);
}

static void save_pool_resize(struct heap *heap, struct fields *fields, uint32_t tid,
                             struct undoable_free *freed)
{
    if (!freed->tag)
        return;
    ARRAY_FOR_EACH (arena, &heap->arenas) {
        if ((*arena)->tag != freed->tag)
            continue;
        fields_number(next_record(heap, fields, SAVED_POOL_RESIZE, *arena), tid);
        pool_resize_fields(fields, heap, *arena, freed);
    }
}

static void save_threads(struct heap *heap, struct fields *fields)
{
    for (size_t i = 0; i < heap->model->threads.count; i++) {
        const struct model_thread *thread = heap->model->threads.items[i];
        struct heap_thread *own = thread->parts[PART_HEAP];
        if (!own || thread->process->ended ||
            model_thread(heap->model, thread->process->id, thread->tid) != thread)
            continue;
        fields_number(next_record(heap, fields, SAVED_THREAD, own->arena), thread->tid);
        thread_fields(fields, heap, own);
        save_pool_resize(heap, fields, thread->tid, &own->pool_resize);
    }
}

void heap_save(void *state)
{
    struct heap *heap = state;
    struct buffer record = {0};
    struct fields fields = {.model = heap->model, .out = &record};
    timeline_save(&heap->timeline, next_record(heap, &fields, SAVED_TIMELINE, NULL)->out);
    ARRAY_FOR_EACH (pool, &heap->pools) {
        fields_number(next_record(heap, &fields, SAVED_POOL, NULL), (*pool)->index);
        fields_number(&fields, (*pool)->name);
        pool_fields(&fields, *pool);
    }
    ARRAY_FOR_EACH (site, &heap->ended.sites.list)
        site_fields(next_record(heap, &fields, SAVED_SITE, NULL), heap, site);
    ARRAY_FOR_EACH (process, &heap->ended.processes)
        process_fields(next_record(heap, &fields, SAVED_PROCESS, NULL), process);
    ARRAY_FOR_EACH (error, &heap->errors)
        error_fields(next_record(heap, &fields, SAVED_ERROR, NULL), heap, error);
    for (struct recent_free *each = heap->recent_frees; each < heap->recent_frees + RECENT_FREES;
         each++)
        if (each->tag)
            recent_free_fields(next_record(heap, &fields, SAVED_RECENT_FREE, NULL), each);
    ARRAY_FOR_EACH (arena, &heap->arenas)
        save_arena(heap, &fields, *arena);
    save_threads(heap, &fields);
    model_save_record(heap->model, &record);
    buffer_free(&record);
}

static void load_arena_site(struct heap *heap, struct fields *fields, struct arena *arena)
{
    uint32_t stack = model_load_id(heap->model, fields->in, FIELD_STACK);
    if (!selects(heap, arena->process))
        return;
    // The blocks add its live bytes up again, so they are right even where some blocks are lost.
    uint32_t index = arena_site(heap, arena, stack);
    arena_site_fields(fields, arena, &arena->sites.list.items[index]);
    arena_mark_changed(arena, index);
}

static void load_blocks(struct heap *heap, struct fields *fields, struct arena *arena)
{
    while (fields->in->next < fields->in->end && !fields->in->failed) {
        struct live_block block = {0};
        block_fields(fields, heap, arena, &block);
        uint32_t *link = block_table_reserve(&arena->blocks, block.address);
        if (*link || !block_table_add(&arena->blocks, link, &block)->selected)
            continue;
        change_live_bytes(arena, &block, arena_weight(heap, arena, block.size), 1);
    }
}

static void load_arena(struct heap *heap, struct fields *fields, struct arena *arena)
{
    if (!selects(heap, arena->process))
        return;
    arena_fields(fields, arena);
    arena->live.value = arena->padded.value = arena->apart.value = 0;
    if (arena->peak_bytes > arena->pool->peak_bytes) {
        arena->pool->peak_bytes = arena->peak_bytes;
        arena->pool->peak_time = arena->peak_time;
    }
}

static void load_into_arena(struct heap *heap, struct fields *fields, uint64_t kind)
{
    struct model *model = heap->model;
    struct model_process *process = model_process(model, (uint32_t)cursor_number(fields->in));
    uint64_t pool = cursor_number(fields->in);
    if (process->ended || pool >= heap->pools.count)
        return;
    struct arena *arena = heap_arena(heap, process, heap->pools.items[pool]);
    if (kind == SAVED_ARENA) {
        load_arena(heap, fields, arena);
    } else if (kind == SAVED_ARENA_SITE) {
        load_arena_site(heap, fields, arena);
    } else if (kind == SAVED_BLOCKS) {
        load_blocks(heap, fields, arena);
    } else if (kind == SAVED_PAGE_OWNERS || kind == SAVED_FREED_INHERITED) {
        load_map(fields->in,
                 kind == SAVED_PAGE_OWNERS ? &arena->page_owners : &arena->freed_inherited);
    } else if (kind == SAVED_TIE) {
        struct tie *tie = ARRAY_ADD(&arena->ties);
        tie_fields(fields, heap, arena, tie);
        tie->counts = tie->counts && model->in_window && selects(heap, process);
    } else {
        struct model_thread *thread =
            model_thread(model, process->id, (uint32_t)cursor_number(fields->in));
        struct heap_thread *own = thread->parts[PART_HEAP];
        if (kind == SAVED_THREAD && !own)
            thread_fields(fields, heap, heap_thread(heap, thread));
        else if (kind == SAVED_POOL_RESIZE && own)
            pool_resize_fields(fields, heap, arena, &own->pool_resize);
    }
}

static void load_pool(struct heap *heap, struct fields *fields)
{
    bool is_malloc = cursor_number(fields->in) == 0;
    struct pool *pool =
        heap_pool(heap, is_malloc, model_load_id(heap->model, fields->in, FIELD_NAME));
    uint64_t loaded_bytes = pool->live.value;
    pool->live.changed_at = pool->activity.changed_at = heap->model->now;
    if (model_checkpoint_counts(heap->model))
        pool_fields(fields, pool);
    pool->live.value = loaded_bytes;
}

static void load_total(struct heap *heap, struct fields *fields, uint64_t kind)
{
    if (kind == SAVED_SITE) {
        struct site site = {0};
        site_fields(fields, heap, &site);
        ledger_add_site(&heap->ended, &site, heap);
        series_free(&site.live);
    } else if (kind == SAVED_PROCESS) {
        struct heap_process process = {0};
        process_fields(fields, &process);
        ledger_take_process(&heap->ended, process);
    } else if (kind == SAVED_ERROR) {
        struct heap_error error = {0};
        error_fields(fields, heap, &error);
        heap_add_error(heap, &error);
    }
}

void heap_load(void *state, struct cursor *record)
{
    struct heap *heap = state;
    struct fields fields = {.model = heap->model, .in = record};
    uint64_t kind = cursor_number(record);
    if (kind == SAVED_TIMELINE) {
        heap->timeline = timeline_load(record);
    } else if (kind == SAVED_POOL) {
        load_pool(heap, &fields);
    } else if (kind == SAVED_RECENT_FREE) {
        struct recent_free recent = {0};
        recent_free_fields(&fields, &recent);
        *recent_free(heap, recent.address) = recent;
    } else if (kind >= SAVED_ARENA && kind <= SAVED_FREED_INHERITED) {
        load_into_arena(heap, &fields, kind);
    } else if (model_checkpoint_counts(heap->model)) {
        load_total(heap, &fields, kind);
    }
}
