// Which lock an address means: where each lock comes from, and when its identity ends.
#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/model/locks/order.h"
#include "tools/model/locks/state.h"

enum { PAGE_SHIFT = 12 };

static struct lock_region *region_at(const struct lock_process *process, uint64_t address)
{
    ARRAY_FOR_EACH (region, &process->regions)
        if ((*region)->start <= address && address < (*region)->end)
            return *region;
    return NULL;
}

struct lock *lock_find(struct lock_process *process, uint64_t address)
{
    struct lock *lock = map_get_pointer(&process->table.locks, address);
    const struct lock_region *region = lock ? NULL : region_at(process, address);
    return region ? map_get_pointer(&region->table.locks, address) : lock;
}

static struct map *containers_of(const struct lock *lock)
{
    return lock->flags & LOCK_CONTAINER_IS_BLOCK ? &lock->table->blocks : &lock->table->pages;
}

struct lock *lock_insert(struct lock_table *table, const struct lock *contents)
{
    struct lock *lock = memory_zeroed(1, sizeof *lock);
    *lock = *contents;
    lock->table = table;
    lock->next_in_container = map_get_pointer(containers_of(lock), lock->container);
    if (lock->next_in_container)
        lock->next_in_container->previous_in_container = lock;
    map_put_pointer(containers_of(lock), lock->container, lock);
    map_put_pointer(&table->locks, lock->address, lock);
    return lock;
}

static struct lock_origin origin_of(const struct lock_state *state,
                                    const struct lock_process *process, uint64_t address)
{
    struct lock_origin origin = {.kind = LOCK_GLOBAL};
    if (model_locate(process->process, address, &origin.id, &origin.offset))
        return origin;
    const struct lock_region *region = region_at(process, address);
    if (region)
        return (struct lock_origin){LOCK_IN_BLOCK, region->stack,
                                    .offset = address - region->start};
    struct heap_block block;
    if (heap_find_block(state->heap, process->process, address, &block))
        return (struct lock_origin){LOCK_IN_BLOCK, block.stack, .offset = address - block.address};
    return (struct lock_origin){.kind = LOCK_FIRST_USE};
}

static struct lock *create_lock(struct lock_state *state, struct lock_process *process,
                                uint64_t address, struct lock_origin origin)
{
    struct lock_region *region = region_at(process, address);
    struct lock lock = {
        .address = address,
        .serial = ++state->serials,
        .flags = LOCK_NEEDS_GROUP,
        .container = address >> PAGE_SHIFT,
    };
    if (origin.kind == LOCK_IN_BLOCK && !region) {
        lock.flags |= LOCK_CONTAINER_IS_BLOCK;
        lock.container = address - origin.offset;
        heap_flag_block(state->heap, process->process, lock.container);
    }
    return lock_insert(region ? &region->table : &process->table, &lock);
}

static void join_group(struct lock_state *state, struct lock *lock, struct lock_origin origin,
                       unsigned kind)
{
    origin.lock_kind = kind;
    if (lock->group) {
        lock_charge_rest(state, lock);
        lock->group->instances--;
    }
    lock->group = lock_group_of(state, origin);
    lock->group->instances++;
    lock->flags &= ~(uint32_t)LOCK_NEEDS_GROUP;
    if (lock->node)
        lock->node->group = lock->group;
}

struct lock *lock_for_use(struct lock_state *state, struct lock_process *process, uint64_t address,
                          uint64_t stack, unsigned flags)
{
    struct lock *lock = lock_find(process, address);
    unsigned kind = lock_is_custom(flags) ? LOCK_KIND_CUSTOM : flags & LOCK_KIND_MASK;
    if (!lock) {
        struct lock_origin origin = origin_of(state, process, address);
        origin.first_use = (uint32_t)stack;
        lock = create_lock(state, process, address, origin);
        join_group(state, lock, origin, kind);
    }
    // Open holds and waits count for the old group, and so must their blame.
    bool is_idle = !lock->holds && !(lock->contention && lock->contention->waiters);
    if (lock->flags & LOCK_NEEDS_GROUP && is_idle)
        join_group(state, lock, (struct lock_origin){.kind = LOCK_NAMED, .id = lock->name}, kind);
    return lock;
}

struct lock *lock_object_of(struct lock_state *state, struct lock_process *process,
                            uint64_t address, enum wait_kind kind, uint32_t stack)
{
    uint64_t key = lock_object_key(address, kind);
    struct lock *object = lock_find(process, key);
    if (object && object->group)
        return object;
    struct lock_origin origin = origin_of(state, process, key);
    object = object ?: create_lock(state, process, key, origin);
    origin.offset -= LESSER(key - address, origin.offset);
    origin.first_use = stack;
    join_group(state, object, origin, LOCK_KIND_OBJECT + kind);
    return object;
}

static void name_lock(struct lock_state *state, struct lock_process *process, uint64_t address,
                      uint32_t name)
{
    struct lock *lock = lock_find(process, address);
    if (!lock)
        lock = create_lock(state, process, address, origin_of(state, process, address));
    if (lock->name == name)
        return;
    if (lock->group && !lock->name && lock->group->instances == 1)
        lock_group_rename(state, lock->group, name);
    lock->name = name;
    lock->flags |= LOCK_NEEDS_GROUP;
    process->has_names = true;
}

static void on_name(void *part, struct model_thread *thread, const struct event *event)
{
    if (event->lock_name.name)
        name_lock(part, lock_process_of(thread->process),
                  lock_address(lock_thread_of(thread), event->lock_name.lock),
                  (uint32_t)event->lock_name.name);
}

static void dispose(struct lock_state *state, struct lock *lock)
{
    while (lock->contention && lock->contention->waiters)
        lock_wait_end(state, lock->contention->waiters, WAIT_UNFINISHED);
    lock_evict_holders(state, lock);
    lock_charge_rest(state, lock);
    lock_order_forget(state, lock);
    if (lock->contention)
        ARRAY_FREE(&lock->contention->periods);
    wait_queue_free(lock->queue);
    free(lock->contention);
    free(lock);
}

static void end_identity(struct lock_state *state, struct lock *lock)
{
    struct lock *next = lock->next_in_container, *previous = lock->previous_in_container;
    if (next)
        next->previous_in_container = previous;
    if (previous)
        previous->next_in_container = next;
    else if (next)
        map_put_pointer(containers_of(lock), lock->container, next);
    else
        map_remove(containers_of(lock), lock->container);
    map_remove(&lock->table->locks, lock->address);
    dispose(state, lock);
}

static void end_container(struct lock_state *state, const struct map *containers, uint64_t key)
{
    for (struct lock *lock; (lock = map_get_pointer(containers, key));)
        end_identity(state, lock);
}

static void on_reset(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_thread *self = lock_thread_of(thread);
    uint64_t address = lock_address(self, event->lock_reset.lock);
    if (event->detail == LOCK_RESET_SEMAPHORE)
        address = lock_object_key(address, WAIT_KIND_SEMAPHORE);
    struct lock *lock = lock_find(self->process, address);
    if (lock)
        end_identity(part, lock);
}

static void on_block_freed(void *part, enum heap_change change, const struct heap_block *block)
{
    if (change == HEAP_FREED)
        end_container(part, &lock_process_of(block->process)->table.blocks, block->address);
}

static void clear_table(struct lock_state *state, struct lock_table *table)
{
    MAP_FOR_EACH (entry, &table->locks)
        dispose(state, lock_of_entry(entry));
    map_free(&table->locks);
    map_free(&table->blocks);
    map_free(&table->pages);
}

static void detach_region(struct lock_state *state, struct lock_process *process, size_t index)
{
    struct lock_region *region = process->regions.items[index];
    for (process->regions.count--; index < process->regions.count; index++)
        process->regions.items[index] = process->regions.items[index + 1];
    if (--region->users)
        return;
    clear_table(state, &region->table);
    if (map_get_pointer(&state->files, region->start) == region)
        map_remove(&state->files, region->start);
    free(region);
}

// The oldest without locks, or else the oldest.
static size_t dispensable_region(const struct lock_process *process)
{
    for (size_t index = 0; index < process->regions.count; index++)
        if (!process->regions.items[index]->table.locks.count)
            return index;
    return 0;
}

void lock_region_attach(struct lock_state *state, struct lock_process *process,
                        struct lock_region *region)
{
    region->users++;
    if (region->start >= LOCK_FILE_SPACE)
        map_put_pointer(&state->files, region->start, region);
    if (process->regions.count == LOCK_REGION_LIMIT)
        detach_region(state, process, dispensable_region(process));
    *ARRAY_ADD(&process->regions) = region;
}

static void end_pages(struct lock_state *state, const struct map *pages, uint64_t first,
                      uint64_t count)
{
    if (count <= pages->capacity) {
        for (uint64_t page = first; page < first + count; page++)
            end_container(state, pages, page);
        return;
    }
    ARRAY(uint64_t) found = {0};
    MAP_FOR_EACH (entry, pages)
        if (entry->key - first < count)
            *ARRAY_ADD(&found) = entry->key;
    ARRAY_FOR_EACH (page, &found)
        end_container(state, pages, *page);
    ARRAY_FREE(&found);
}

static bool is_unmapped_file(const struct lock_process *process, const struct lock_region *region)
{
    ARRAY_FOR_EACH (alias, &process->aliases)
        if (alias->target >> LOCK_FILE_BITS == region->start >> LOCK_FILE_BITS)
            return false;
    return region->start >= LOCK_FILE_SPACE;
}

static void end_range(struct lock_state *state, struct lock_process *process, uint64_t start,
                      uint64_t length)
{
    for (size_t index = process->aliases.count; index-- > 0;)
        if (process->aliases.items[index].start - start < length)
            process->aliases.items[index] = process->aliases.items[--process->aliases.count];
    for (size_t index = process->regions.count; index-- > 0;)
        if (process->regions.items[index]->start - start < length ||
            is_unmapped_file(process, process->regions.items[index]))
            detach_region(state, process, index);
    uint64_t partial_page = length % (1U << PAGE_SHIFT) != 0;
    end_pages(state, &process->table.pages, start >> PAGE_SHIFT,
              (length >> PAGE_SHIFT) + partial_page);
}

static void on_map_file(void *part, struct model_thread *thread, const struct event *event)
{
    uint64_t offset = event->map_file.offset % (UINT64_C(1) << LOCK_FILE_BITS);
    (void)part;
    map_put(&lock_process_of(thread->process)->announced_files, event->map_file.address,
            LOCK_FILE_SPACE |
                hash_word(event->map_file.file) >> 2 >> LOCK_FILE_BITS << LOCK_FILE_BITS | offset);
}

static void on_map(void *part, struct model_thread *thread, const struct event *event)
{
    struct lock_state *state = part;
    struct lock_process *process = lock_process_of(thread->process);
    uint64_t start = event->map.address, length = event->map.length;
    if (!(event->detail & MAPPING_SHARED))
        return;
    end_range(state, process, start, length);
    uint64_t target = map_remove(&process->announced_files, start);
    if (target && process->aliases.count < LOCK_REGION_LIMIT) {
        *ARRAY_ADD(&process->aliases) = (struct lock_alias){start, length, target};
        length = UINT64_C(1) << LOCK_FILE_BITS;
        start = target & -length;
    }
    struct lock_region *region = map_get_pointer(&state->files, start);
    if (!region) {
        region = memory_zeroed(1, sizeof *region);
        *region = (struct lock_region){start, start + length, (uint32_t)event->map.stack,
                                       .serial = ++state->serials};
    }
    if (region_at(process, start) != region)
        lock_region_attach(state, process, region);
}

// The next thread may get the same stack.
static void on_thread_end(void *part, struct model_thread *thread, const struct event *event)
{
    uint64_t start = event->thread_end.stack_start, end = start + event->thread_end.stack_length;
    uint64_t first = (start + (1U << PAGE_SHIFT) - 1) >> PAGE_SHIFT;
    if (thread->process->parts[PART_LOCKS] && end >> PAGE_SHIFT > first)
        end_pages(part, &lock_process_of(thread->process)->table.pages, first,
                  (end >> PAGE_SHIFT) - first);
}

static void on_unmap(void *part, struct model_thread *thread, const struct event *event)
{
    end_range(part, lock_process_of(thread->process), event->unmap.address, event->unmap.length);
}

static void on_module_unmap(void *part, struct model_thread *thread, const struct event *event)
{
    if (event->module_unmap.start < event->module_unmap.end)
        end_range(part, lock_process_of(thread->process), event->module_unmap.start,
                  event->module_unmap.end - event->module_unmap.start);
}

// A child has its parent's names and shared mappings. Its other locks begin anew.
static void on_process_start(void *part, struct model_thread *thread, const struct event *event)
{
    struct model_process *process = thread->process;
    (void)event;
    if (process->origin != ORIGIN_FORK || !process->parent || process->parts[PART_LOCKS])
        return;
    struct lock_process *child = lock_process_of(process);
    const struct lock_process *parent = lock_process_of(process->parent);
    ARRAY_FOR_EACH (region, &parent->regions)
        lock_region_attach(part, child, *region);
    ARRAY_FOR_EACH (alias, &parent->aliases)
        *ARRAY_ADD(&child->aliases) = *alias;
    if (!parent->has_names)
        return;
    MAP_FOR_EACH (entry, &parent->table.locks)
        if (lock_of_entry(entry)->name)
            name_lock(part, child, entry->key, lock_of_entry(entry)->name);
}

void lock_process_clear(struct lock_state *state, struct lock_process *process)
{
    while (process->regions.count)
        detach_region(state, process, process->regions.count - 1);
    ARRAY_FREE(&process->regions);
    ARRAY_FREE(&process->aliases);
    map_free(&process->announced_files);
    clear_table(state, &process->table);
}

void lock_identity_subscribe(struct lock_state *state)
{
    heap_observe_flagged(state->heap, on_block_freed, state);
    model_subscribe(state->model, EVENT_LOCK_NAME, on_name, state);
    model_subscribe(state->model, EVENT_LOCK_RESET, on_reset, state);
    model_subscribe(state->model, EVENT_THREAD_END, on_thread_end, state);
    model_subscribe(state->model, EVENT_MAP_FILE, on_map_file, state);
    model_subscribe(state->model, EVENT_MAP, on_map, state);
    model_subscribe(state->model, EVENT_UNMAP, on_unmap, state);
    model_subscribe(state->model, EVENT_MODULE_UNMAP, on_module_unmap, state);
    model_subscribe(state->model, EVENT_PROCESS_START, on_process_start, state);
}
