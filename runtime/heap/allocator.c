#include "runtime/heap/allocator.h"

#include <errno.h>

#include "runtime/heap/statistics.h"
#include "runtime/linkage.h"
#include "runtime/recorder.h"

struct allocator allocator;
static struct code_range key_setter_code;

static struct code_range code_of_c_function(const char *name)
{
    const struct link_map *c_library = linkage_next_definer("gnu_get_libc_version");
    const ElfW(Sym) *symbol = c_library ? linkage_symbol(c_library, name, false) : NULL;
    return symbol ? (struct code_range){c_library->l_addr + symbol->st_value, symbol->st_size}
                  : (struct code_range){0};
}

void allocator_identify(void)
{
    static const struct {
        const char *symbol;
        enum allocator_kind kind;
    } signs[] = {
        {"mallctl", ALLOCATOR_JEMALLOC},
        {"tc_malloc", ALLOCATOR_TCMALLOC},
        {"mi_malloc", ALLOCATOR_MIMALLOC},
        {"gnu_get_libc_version", ALLOCATOR_GLIBC},
    };
    key_setter_code = code_of_c_function("pthread_setspecific");
    struct link_map *object = linkage_definer(linkage_first(), "malloc");
    allocator.code = code_range_around(linkage_address(object, "malloc", false));
    if (linkage_is_overridden("malloc")) {
        allocator.kind = ALLOCATOR_UNHOOKED;
        return;
    }
    for (size_t i = 0; i < COUNT_OF(signs) && !allocator.kind; i++)
        if (linkage_symbol(object, signs[i].symbol, false))
            allocator.kind = signs[i].kind;
    allocator.mallctl = linkage_address(object, "mallctl", false);
}

static void announce_owner(struct thread_state *thread, uintptr_t block, uint32_t owner)
{
    uint64_t key = hash_combine(hash_word(block / OWNER_PAGE_BYTES ^ (uint64_t)owner << 48),
                                thread->stamp + ((uint64_t)allocator.emptyings << 16));
    uint64_t *known = &thread->owned_pages[key % COUNT_OF(thread->owned_pages)];
    if (*known != key)
        recorder_emit(thread,
                      &(struct event){.type = EVENT_OWNER_PAGES, .owner_pages = {owner, 1, block}});
    *known = key;
}

COLD void allocator_do_chores(struct thread_state *thread, struct caller caller)
{
    int saved_errno = errno;
    // glibc is about to store this very block, over any that a nested call would put there.
    if (this_thread.awaits_destructor && !code_range_holds(key_setter_code, caller.pc))
        thread_set_destructor();
    if (this_thread.heap_owner)
        announce_owner(thread, ~this_thread.last_block, this_thread.heap_owner);
    if (allocator.mallctl)
        statistics_refresh(thread, caller);
    thread->has_chores = allocator.mallctl || this_thread.awaits_destructor;
    errno = saved_errno;
}
