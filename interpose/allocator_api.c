// The hooks of the allocators' own entry points, which are made from their signatures.
#include <string.h>
#include <wchar.h>

#include "interpose/allocation.h"
#include "interpose/real.h"

enum { ARGUMENTS = 6, MALLOCX_ARENA_SHIFT = 20 };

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

static NOINLINE uintptr_t forward(entry_point *next, const char *signature,
                                  const uintptr_t arguments[ARGUMENTS], const struct caller *caller)
{
    uint32_t control = session_control();
    const uintptr_t *given = arguments;
    if (!is_watched(control))
        return next(given[0], given[1], given[2], given[3], given[4], given[5]);
    struct call call = read_call(signature, arguments);
    unsigned flags = call.allocates ? FREE_BY_REALLOC : 0;
    bool was_noted = call.block && heap_note_free(control, call.block, flags, *caller);
    // An exception would leave the mark in place for good.
    set_in_allocator(!call.can_raise);
    uintptr_t result = next(given[0], given[1], given[2], given[3], given[4], given[5]);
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

#define DEFINE_HOOK(name, signature)                                                       \
    uintptr_t hook_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
                          uintptr_t f)                                                     \
    {                                                                                      \
        return forward(real.name, signature, (uintptr_t[]){a, b, c, d, e, f}, &CALLER);    \
    }
ALLOCATOR_HOOKS(DEFINE_HOOK)

// It resizes in place, so the address stays this thread's, and both events can follow the call.
size_t hook_xallocx(void *block, size_t size, size_t extra, int flags)
{
    uint32_t control = session_control();
    if (!is_watched(control))
        return real.xallocx(block, size, extra, flags);
    size_t before = real.sallocx(block, flags), after;
    IN_ALLOCATOR(after = real.xallocx(block, size, extra, flags));
    if (after != before) {
        bool was_noted = heap_note_free(control, block, FREE_BY_REALLOC, CALLER);
        heap_note_alloc(control, block, LESSER(after, size + extra),
                        was_noted ? ALLOC_REALLOC : ALLOC_MALLOC, CALLER);
    }
    return after;
}
