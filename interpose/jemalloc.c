#include "interpose/jemalloc.h"

#include <string.h>

#include "interpose/allocation.h"
#include "interpose/rebind.h"
#include "runtime/heap/statistics.h"
#include "runtime/linkage.h"

static struct {
    void *(*mallocx)(size_t size, int flags);
    void *(*rallocx)(void *block, size_t size, int flags);
    size_t (*xallocx)(void *block, size_t size, size_t extra, int flags);
    size_t (*sallocx)(const void *block, int flags);
    void (*dallocx)(void *block, int flags);
    void (*sdallocx)(void *block, size_t size, int flags);
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
} jemalloc;

static void *hook_mallocx(size_t size, int flags)
{
    RETURN_ALLOCATION(jemalloc.mallocx(size, flags), size, ALLOC_MALLOC);
}

static void *hook_rallocx(void *block, size_t size, int flags)
{
    RETURN_REALLOCATION(jemalloc.rallocx(block, size, flags), block, size, false);
}

// It resizes in place, so the address stays this thread's, and both events can follow the call.
static size_t hook_xallocx(void *block, size_t size, size_t extra, int flags)
{
    uint32_t control = session_control();
    if (!is_watched(control))
        return jemalloc.xallocx(block, size, extra, flags);
    size_t before = jemalloc.sallocx(block, flags), after;
    IN_ALLOCATOR(after = jemalloc.xallocx(block, size, extra, flags));
    if (after != before) {
        bool was_noted = heap_note_free(control, block, FREE_BY_REALLOC, CALLER);
        heap_note_alloc(control, block, LESSER(after, size + extra),
                        was_noted ? ALLOC_REALLOC : ALLOC_MALLOC, CALLER);
    }
    return after;
}

static void hook_dallocx(void *block, int flags)
{
    FORWARD_FREE(jemalloc.dallocx(block, flags), block);
}

static void hook_sdallocx(void *block, size_t size, int flags)
{
    FORWARD_FREE(jemalloc.sdallocx(block, size, flags), block);
}

static void notify(const char *words)
{
    struct text text = text_of(words);
    RECORD_EVENT(session_control(), .type = EVENT_NOTICE, .notice = {&text});
}

static bool empties_arena(const char *name)
{
    const char *last = strrchr(name, '.');
    return strncmp(name, "arena.", strlen("arena.")) == 0 &&
           (strcmp(last, ".reset") == 0 || strcmp(last, ".destroy") == 0);
}

static int hook_mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size)
{
    int error = jemalloc.mallctl(name, old, old_size, new, new_size);
    if (!error && new &&strcmp(name, "epoch") == 0)
        statistics_copy();
    else if (!error && empties_arena(name))
        notify("the program emptied a jemalloc arena at once, so the blocks in it look leaked");
    return error;
}

void jemalloc_hooks_install(void)
{
    struct link_map *object = linkage_next_definer("malloc");
    if (!object || linkage_is_overridden("malloc") ||
        object != linkage_definer(linkage_first(), "mallocx"))
        return;
    const struct rebinding rebindings[] = {
        {"mallocx", hook_mallocx, (void **)&jemalloc.mallocx},
        {"rallocx", hook_rallocx, (void **)&jemalloc.rallocx},
        {"xallocx", hook_xallocx, (void **)&jemalloc.xallocx},
        {"dallocx", hook_dallocx, (void **)&jemalloc.dallocx},
        {"sdallocx", hook_sdallocx, (void **)&jemalloc.sdallocx},
        {"mallctl", hook_mallctl, (void **)&jemalloc.mallctl},
    };
    jemalloc.sallocx = linkage_address(object, "sallocx", false);
    if (jemalloc.sallocx && !rebind(object, rebindings, COUNT_OF(rebindings)))
        notify("jemalloc's mallocx family could not be hooked: its blocks are missing, "
               "and blocks that it frees look leaked");
}
