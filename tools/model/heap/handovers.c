// Blocks that end, or change hands, with no call of their own: those of an allocator's arena that
// is emptied at once, and those of a process that leaves a forked child behind, as a daemon's
// parent does.
#include "tools/model/heap/state.h"

enum { MOST_PAGES_OF_EVENT = 8192, BLOCK_ALIGNMENT = 8 };

typedef ARRAY(uint64_t) numbers;

static void on_owner_pages(void *state, struct model_thread *thread, const struct event *event)
{
    struct arena *arena = heap_arena(state, thread->process, NULL);
    uint64_t address = event->owner_pages.address, first = address / OWNER_PAGE_BYTES;
    uint64_t last = (address + event->owner_pages.length - 1) / OWNER_PAGE_BYTES;
    // Only a block's start matters, and a longer range holds one block.
    for (uint64_t page = first; page <= last && page - first < MOST_PAGES_OF_EVENT; page++)
        if (event->owner_pages.owner)
            map_put(&arena->page_owners, page, event->owner_pages.owner);
}

static void find_blocks_in(const struct arena *arena, const numbers *pages, uint64_t owner,
                           numbers *addresses)
{
    if (pages->count * (OWNER_PAGE_BYTES / BLOCK_ALIGNMENT) > arena->blocks.count) {
        for (struct live_block *block = NULL; (block = block_table_next(&arena->blocks, block));)
            if (map_get(&arena->page_owners, block->address / OWNER_PAGE_BYTES) == owner)
                *ARRAY_ADD(addresses) = block->address;
        return;
    }
    ARRAY_FOR_EACH (page, pages)
        for (uint64_t offset = 0; offset < OWNER_PAGE_BYTES; offset += BLOCK_ALIGNMENT)
            if (block_table_find(&arena->blocks, *page * OWNER_PAGE_BYTES + offset))
                *ARRAY_ADD(addresses) = *page * OWNER_PAGE_BYTES + offset;
}

static void on_owner_emptied(void *state, struct model_thread *thread, const struct event *event)
{
    struct heap *heap = state;
    struct arena *arena = heap_arena(heap, thread->process, NULL);
    numbers pages = {0}, addresses = {0};
    MAP_FOR_EACH (entry, &arena->page_owners)
        if (entry->value == event->owner_emptied.owner)
            *ARRAY_ADD(&pages) = entry->key;
    if (pages.count)
        find_blocks_in(arena, &pages, event->owner_emptied.owner, &addresses);
    // The call's start is known only roughly, but this thread has allocated nothing during it.
    const struct heap_thread *own = thread->parts[PART_HEAP];
    uint64_t now = heap->model->now, began = now - LESSER(now, event->owner_emptied.elapsed_ns);
    ARRAY_FOR_EACH (address, &addresses)
        if (block_table_find(&arena->blocks, *address)->time <=
            GREATER(began, own ? own->last[0].time : 0))
            arena_free_block(heap, arena, thread, *address);
    ARRAY_FOR_EACH (page, &pages)
        map_remove(&arena->page_owners, *page);
    ARRAY_FREE(&pages);
    ARRAY_FREE(&addresses);
}

// A child that has yet to allocate must be found as an heir, too.
static void on_process_start(void *state, struct model_thread *thread, const struct event *event)
{
    struct model_process *process = thread->process;
    if (event->detail == ORIGIN_FORK && process->parent && process->parent->parts[PART_HEAP])
        heap_arena(state, process, NULL);
}

void handovers_subscribe(struct heap *heap)
{
    model_subscribe(heap->model, EVENT_OWNER_PAGES, on_owner_pages, heap);
    model_subscribe(heap->model, EVENT_OWNER_EMPTIED, on_owner_emptied, heap);
    model_subscribe(heap->model, EVENT_PROCESS_START, on_process_start, heap);
}

// The child of `ancestor` from which this process comes by forks of processes that have ended.
static const struct model_process *branch_of(const struct model_process *process,
                                             const struct model_process *ancestor)
{
    for (; process->origin == ORIGIN_FORK && process->parent && process->parent->ended;
         process = process->parent)
        if (process->parent == ancestor)
            return process;
    return NULL;
}

void handover_to_heir(struct heap *heap, struct arena *arena)
{
    struct arena *heir = NULL;
    uint64_t forked_at = 0;
    ARRAY_FOR_EACH (each, &heap->arenas) {
        const struct model_process *branch = branch_of((*each)->process, arena->process);
        if (branch && (*each)->pool == arena->pool && branch->start_time >= forked_at) {
            heir = *each;
            forked_at = branch->start_time;
        }
    }
    if (!heir)
        return;
    // Taking a block out leaves the others in place.
    for (struct live_block *block = NULL; (block = block_table_next(&arena->blocks, block));) {
        if (block->time > forked_at || (block->selected && !heir->process->selected))
            continue;
        if (map_remove(&heir->freed_inherited, block->address)) {
            arena->pool->unknown_frees -= block->selected && arena->pool->unknown_frees;
            arena_free_block(heap, arena, NULL, block->address);
        } else if (!block_table_find(&heir->blocks, block->address)) {
            arena_move_block(heap, arena, block->address, heir);
        }
    }
    MAP_FOR_EACH (entry, &arena->freed_inherited)
        map_put(&heir->freed_inherited, entry->key, 1);
}
