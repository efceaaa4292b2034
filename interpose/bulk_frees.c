// The calls that free many blocks at once: the reset of a jemalloc arena, and the destruction of a
// mimalloc heap. The trace says which pages such an owner has, and then that it is emptied.
#include <string.h>

#include "interpose/allocation.h"
#include "interpose/real.h"
#include "runtime/heap/statistics.h"

// The start of mi_heap_area_t, which all versions share.
struct mimalloc_area {
    void *blocks;
    size_t reserved, committed;
};

enum { MAX_PATH = 3 };

static void note_emptied(uint64_t owner, uint64_t began_ns)
{
    uint32_t control = session_control();
    allocator.emptyings++;
    if (control & CONTROL_ANY_HEAP)
        RECORD_EVENT(control, .type = EVENT_OWNER_EMPTIED,
                     .owner_emptied = {owner, clock_ns(CLOCK_MONOTONIC) - began_ns});
}

// An arena's number takes jemalloc's lock to translate. That is as safe as the call that the
// program has just made only if that had such a name too, so the first step is compared alone.
static bool is_path_of(const size_t *path, size_t length, const char *name)
{
    size_t known[MAX_PATH], first = 1;
    return real.mallctlnametomib(name, known, &first) == 0 && path[0] == known[0] &&
           real.mallctlnametomib(name, known, &length) == 0 &&
           path[length - 1] == known[length - 1];
}

// After a control that has succeeded. Arenas are owners by their number plus one, as in flags.
static void follow_control(const size_t *path, size_t length, const void *new, uint64_t began_ns)
{
    if (length == 1 && new &&is_path_of(path, length, "epoch"))
        statistics_copy();
    else if (length == 2 && new &&is_path_of(path, length, "thread.arena"))
        this_thread.heap_owner = *(const unsigned *)new + 1;
    else if (length == MAX_PATH && (is_path_of(path, length, "arena.0.reset") ||
                                    is_path_of(path, length, "arena.0.destroy")))
        note_emptied(path[1] + 1, began_ns);
}

int hook_mallctlbymib(const size_t *path, size_t length, void *old, size_t *old_size, void *new,
                      size_t new_size)
{
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    int error = real.mallctlbymib(path, length, old, old_size, new, new_size);
    if (!error)
        follow_control(path, length, new, began_ns);
    return error;
}

int hook_mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
    size_t path[MAX_PATH + 1], length = COUNT_OF(path);
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    bool is_followed = strcmp(name, "epoch") == 0 || strcmp(name, "thread.arena") == 0 ||
                       strncmp(name, "arena.", strlen("arena.")) == 0;
    // Beforehand, since the name of a destroyed arena means nothing.
    is_followed = is_followed && real.mallctlnametomib(name, path, &length) == 0;
    int error = real.mallctl(name, old, old_size, new, new_size);
    if (!error && is_followed)
        follow_control(path, length, new, began_ns);
    return error;
}

static bool note_area(const void *heap, const struct mimalloc_area *area, void *block, size_t size,
                      void *owner)
{
    (void)heap, (void)block, (void)size;
    RECORD_EVENT(session_control(), .type = EVENT_OWNER_PAGES,
                 .owner_pages = {(uintptr_t)owner, area->committed, (uintptr_t)area->blocks});
    return true;
}

void hook_mi_heap_destroy(void *heap)
{
    if (heap && is_watched(session_control())) {
        real.mi_heap_visit_blocks(heap, false, note_area, heap);
        note_emptied((uintptr_t)heap, clock_ns(CLOCK_MONOTONIC));
    }
    real.mi_heap_destroy(heap);
}
