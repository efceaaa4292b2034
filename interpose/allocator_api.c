#include "interpose/allocator_api.h"

#include <string.h>
#include <wchar.h>

#include "interpose/allocation.h"
#include "interpose/rebind.h"
#include "runtime/linkage.h"

// ENTRY(name, signature). A signature has a letter for each argument that matters:
//   s  a factor of the size            b  the block to free or resize     -  any other
//   o  where the new block is put      i  where the block is, and is put  j  jemalloc's flags
//   u  a buffer that, if given, makes the allocation needless
// Capitals follow: the size is that of the new Text or Wide text, the call can Raise an exception,
// it Frees the block when it fails, it clears the block like Calloc, or it Aligns it.
// clang-format off
#define ALLOCATOR_ENTRIES(ENTRY) \
    ENTRY(free_sized, "b") ENTRY(free_aligned_sized, "b") ENTRY(cfree, "b") ENTRY(vfree, "b") \
    ENTRY(reallocf, "bsF") ENTRY(reallocarr, "iss") ENTRY(_aligned_malloc, "-sA") \
    ENTRY(__libc_malloc, "s") ENTRY(__libc_calloc, "ssC") ENTRY(__libc_realloc, "bs") \
    ENTRY(__libc_free, "b") ENTRY(__libc_cfree, "b") ENTRY(__libc_memalign, "-sA") \
    ENTRY(__libc_valloc, "sA") ENTRY(__libc_pvalloc, "sA") ENTRY(__posix_memalign, "o-sA") \
    \
    ENTRY(mallocx, "sj") ENTRY(rallocx, "bsj") ENTRY(dallocx, "b") ENTRY(sdallocx, "b") \
    \
    ENTRY(tc_malloc, "s") ENTRY(tc_malloc_skip_new_handler, "s") ENTRY(tc_calloc, "ssC") \
    ENTRY(tc_realloc, "bs") ENTRY(tc_memalign, "-sA") ENTRY(tc_posix_memalign, "o-sA") \
    ENTRY(tc_valloc, "sA") ENTRY(tc_pvalloc, "sA") ENTRY(tc_free, "b") ENTRY(tc_cfree, "b") \
    ENTRY(tc_free_sized, "b") ENTRY(tc_free_aligned_sized, "b") \
    ENTRY(tc_new, "sR") ENTRY(tc_new_nothrow, "sR") ENTRY(tc_new_aligned, "sR") \
    ENTRY(tc_new_aligned_nothrow, "sR") ENTRY(tc_newarray, "sR") ENTRY(tc_newarray_nothrow, "sR") \
    ENTRY(tc_newarray_aligned, "sR") ENTRY(tc_newarray_aligned_nothrow, "sR") \
    ENTRY(tc_delete, "b") ENTRY(tc_delete_nothrow, "b") ENTRY(tc_delete_sized, "b") \
    ENTRY(tc_delete_aligned, "b") ENTRY(tc_delete_aligned_nothrow, "b") \
    ENTRY(tc_delete_sized_aligned, "b") ENTRY(tc_deletearray, "b") \
    ENTRY(tc_deletearray_nothrow, "b") ENTRY(tc_deletearray_sized, "b") \
    ENTRY(tc_deletearray_aligned, "b") ENTRY(tc_deletearray_aligned_nothrow, "b") \
    ENTRY(tc_deletearray_sized_aligned, "b") \
    \
    MIMALLOC_ENTRIES(ENTRY, mi_, "") MIMALLOC_ENTRIES(ENTRY, mi_heap_, "-") \
    ENTRY(mi_theap_malloc, "-s") ENTRY(mi_theap_malloc_small, "-s") ENTRY(mi_theap_zalloc, "-sC") \
    ENTRY(mi_theap_zalloc_small, "-sC") ENTRY(mi_theap_calloc, "-ssC") \
    ENTRY(mi_theap_malloc_aligned, "-sA") ENTRY(mi_theap_realloc, "-bs") \
    ENTRY(mi_umalloc, "s") ENTRY(mi_umalloc_small, "s") ENTRY(mi_umalloc_aligned, "sA") \
    ENTRY(mi_uzalloc_small, "sC") ENTRY(mi_uzalloc_aligned, "sA") ENTRY(mi_ucalloc, "ssC") \
    ENTRY(mi_urealloc, "bs") ENTRY(mi_expand, "bs") ENTRY(mi__expand, "bs") \
    ENTRY(mi_reallocarray, "bss") ENTRY(mi_reallocarr, "iss") ENTRY(mi_aligned_recalloc, "bss") \
    ENTRY(mi_aligned_offset_recalloc, "bss") ENTRY(mi_memalign, "-sA") ENTRY(mi_valloc, "sA") \
    ENTRY(mi_pvalloc, "sA") ENTRY(mi_aligned_alloc, "-sA") ENTRY(mi_posix_memalign, "o-sA") \
    ENTRY(mi_mbsdup, "T") ENTRY(mi_wcsdup, "W") ENTRY(mi_dupenv_s, "oT") ENTRY(mi_wdupenv_s, "oW") \
    ENTRY(mi_new, "sR") ENTRY(mi_new_aligned, "sR") ENTRY(mi_new_nothrow, "sR") \
    ENTRY(mi_new_aligned_nothrow, "sR") ENTRY(mi_new_n, "ssR") ENTRY(mi_new_realloc, "bsR") \
    ENTRY(mi_new_reallocn, "bssR") ENTRY(mi_heap_alloc_new, "-sR") \
    ENTRY(mi_heap_alloc_new_n, "-ssR") \
    ENTRY(mi_free, "b") ENTRY(mi_cfree, "b") ENTRY(mi_ufree, "b") ENTRY(mi_free_small, "b") \
    ENTRY(mi_free_size, "b") ENTRY(mi_free_aligned, "b") ENTRY(mi_free_size_aligned, "b")

// Each of these also comes with a heap as its first argument.
#define MIMALLOC_ENTRIES(ENTRY, prefix, heap) \
    ENTRY(prefix##malloc, heap "s") ENTRY(prefix##malloc_small, heap "s") \
    ENTRY(prefix##mallocn, heap "ss") ENTRY(prefix##calloc, heap "ssC") \
    ENTRY(prefix##zalloc, heap "sC") ENTRY(prefix##zalloc_small, heap "sC") \
    ENTRY(prefix##strdup, heap "T") ENTRY(prefix##strndup, heap "T") \
    ENTRY(prefix##realpath, heap "-uT") ENTRY(prefix##realloc, heap "bs") \
    ENTRY(prefix##reallocn, heap "bss") ENTRY(prefix##reallocf, heap "bsF") \
    ENTRY(prefix##rezalloc, heap "bs") ENTRY(prefix##recalloc, heap "bss") \
    ALIGNED_ENTRIES(ENTRY, prefix##malloc, heap "s") ALIGNED_ENTRIES(ENTRY, prefix##zalloc, heap "s") \
    ALIGNED_ENTRIES(ENTRY, prefix##calloc, heap "ss") \
    ALIGNED_ENTRIES(ENTRY, prefix##realloc, heap "bs") \
    ALIGNED_ENTRIES(ENTRY, prefix##rezalloc, heap "bs") \
    ALIGNED_ENTRIES(ENTRY, prefix##recalloc, heap "bss")
#define ALIGNED_ENTRIES(ENTRY, name, signature) \
    ENTRY(name##_aligned, signature "A") ENTRY(name##_aligned_at, signature "A")
// clang-format on

enum { ARGUMENTS = 6, MALLOCX_ARENA_SHIFT = 20 };

// Every entry point takes at most six words in registers, so one type can pass them all on.
typedef uintptr_t entry_point(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct call {
    void *block, **out;
    size_t size;
    uint32_t owner;
    char text; // 'T' or 'W', where the size is that of the result.
    enum alloc_function function;
    bool allocates, can_raise, frees_on_failure;
};

ALWAYS_INLINE void read_argument(struct call *call, char letter, uintptr_t argument)
{
    if (letter == 's') {
        call->allocates = true;
        if (__builtin_mul_overflow(call->size, argument, &call->size))
            call->size = SIZE_MAX;
    } else if (letter == 'b') {
        call->block = (void *)argument;
    } else if (letter == 'o' || letter == 'i') {
        call->out = (void **)argument;
        call->block = letter == 'i' && argument ? *call->out : NULL;
    } else if (letter == 'j' && (uint32_t)argument >> MALLOCX_ARENA_SHIFT) {
        call->owner = (uint32_t)argument >> MALLOCX_ARENA_SHIFT;
    } else if (letter == 'u') {
        call->allocates = !argument;
    } else if (letter == 'T' || letter == 'W') {
        call->text = letter;
    } else if (letter == 'R') {
        call->function = ALLOC_NEW;
        call->can_raise = true;
    } else if (letter == 'C' || letter == 'A') {
        call->function = letter == 'C' ? ALLOC_CALLOC : ALLOC_ALIGNED;
    }
    call->frees_on_failure |= letter == 'F';
}

static struct call read_call(const char *signature, const uintptr_t *arguments)
{
    struct call call = {.size = 1, .owner = this_thread.heap_owner, .allocates = *signature != 'b'};
    for (size_t i = 0; signature[i]; i++)
        read_argument(&call, signature[i], arguments[i]);
    return call;
}

static void note_result(uint32_t control, const struct call *call, void *block, bool is_resized,
                        struct caller caller)
{
    size_t size = call->text == 'T'   ? strlen(block) + 1
                  : call->text == 'W' ? (wcslen(block) + 1) * sizeof(wchar_t)
                                      : call->size;
    uint32_t usual_owner = this_thread.heap_owner;
    this_thread.heap_owner = call->owner;
    heap_note_alloc(control, block, size, is_resized ? ALLOC_REALLOC : call->function, caller);
    this_thread.heap_owner = usual_owner;
}

static NOINLINE uintptr_t forward(entry_point *real, const char *signature,
                                  const uintptr_t arguments[ARGUMENTS], const struct caller *caller)
{
    uint32_t control = session_control();
    const uintptr_t *given = arguments;
    if (!is_watched(control))
        return real(given[0], given[1], given[2], given[3], given[4], given[5]);
    struct call call = read_call(signature, arguments);
    unsigned flags = call.allocates ? FREE_BY_REALLOC : 0;
    bool was_noted = call.block && heap_note_free(control, call.block, flags, *caller);
    // An exception would leave the mark in place for good.
    set_in_allocator(!call.can_raise);
    uintptr_t result = real(given[0], given[1], given[2], given[3], given[4], given[5]);
    set_in_allocator(false);
    if (!call.allocates)
        return result;
    void *block = !call.out ? (void *)result : (int)result == 0 ? *call.out : NULL;
    if (block)
        note_result(control, &call, block, was_noted, *caller);
    else if (was_noted && call.size && !call.frees_on_failure)
        heap_note_failed_realloc(control, call.block);
    return result;
}

#define DEFINE_HOOK(name, signature)                                                              \
    static void *real_##name;                                                                     \
    static uintptr_t hook_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
                                 uintptr_t f)                                                     \
    {                                                                                             \
        return forward(real_##name, signature, (uintptr_t[]){a, b, c, d, e, f}, &CALLER);         \
    }
ALLOCATOR_ENTRIES(DEFINE_HOOK)

static size_t (*real_xallocx)(void *block, size_t size, size_t extra, int flags);
static size_t (*real_sallocx)(const void *block, int flags);

// It resizes in place, so the address stays this thread's, and both events can follow the call.
static size_t hook_xallocx(void *block, size_t size, size_t extra, int flags)
{
    uint32_t control = session_control();
    if (!is_watched(control))
        return real_xallocx(block, size, extra, flags);
    size_t before = real_sallocx(block, flags), after;
    IN_ALLOCATOR(after = real_xallocx(block, size, extra, flags));
    if (after != before) {
        bool was_noted = heap_note_free(control, block, FREE_BY_REALLOC, CALLER);
        heap_note_alloc(control, block, LESSER(after, size + extra),
                        was_noted ? ALLOC_REALLOC : ALLOC_MALLOC, CALLER);
    }
    return after;
}

#define REBINDING(name, signature) {#name, hook_##name, (void **)&real_##name},
static const struct rebinding rebindings[] = {ALLOCATOR_ENTRIES(REBINDING) REBINDING(xallocx, )};

void allocator_api_install(void)
{
    static const char *const signs[] = {"mallocx", "tc_malloc", "mi_malloc"};
    bool is_hooked = true;
    real_sallocx = linkage_address(linkage_definer(linkage_first(), "xallocx"), "sallocx", false);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        // One that comes before this library serves calls that no hook sees.
        struct link_map *object = linkage_definer(linkage_self(), signs[i]);
        if (object && !linkage_is_overridden(signs[i]))
            is_hooked &=
                rebind(object, rebindings, COUNT_OF(rebindings)) & bulk_frees_install(object);
    }
    struct text text = text_of("the allocator's own entry points could not be hooked: their blocks "
                               "are missing, and blocks that they free look leaked");
    if (!is_hooked)
        RECORD_EVENT(session_control(), .type = EVENT_NOTICE, .notice = {&text});
}
