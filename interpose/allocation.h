// The shapes that the hooks of all allocation functions share.
#pragma once

#include "runtime/heap/heap.h"

// Whether this call is recorded: one that the allocator makes to itself is not.
ALWAYS_INLINE bool is_watched(uint32_t control)
{
    return control & CONTROL_ANY_HEAP && LIKELY(!this_thread.in_allocator);
}

// Compilers know that malloc and free touch no other memory, and would drop the two stores.
ALWAYS_INLINE void set_in_allocator(bool is_inside)
{
    *(volatile bool *)&this_thread.in_allocator = is_inside;
}

#define IN_ALLOCATOR(statement)  \
    do {                         \
        set_in_allocator(true);  \
        statement;               \
        set_in_allocator(false); \
    } while (0)

// The whole body of a hook whose `call` returns a new block, or NULL.
#define RETURN_ALLOCATION(call, size, function)                  \
    uint32_t control = session_control();                        \
    if (!is_watched(control))                                    \
        return call;                                             \
    void *allocated;                                             \
    IN_ALLOCATOR(allocated = (call));                            \
    heap_note_alloc(control, allocated, size, function, CALLER); \
    return allocated

// The whole body of a hook whose `call` frees the block.
#define FORWARD_FREE(call, block)              \
    uint32_t control = session_control();      \
    if (!is_watched(control) || !(block)) {    \
        call;                                  \
        return;                                \
    }                                          \
    heap_note_free(control, block, 0, CALLER); \
    IN_ALLOCATOR(call)

// The whole body of a hook whose `call` resizes the block. Another thread can be given the old
// address before the call returns, so its free is committed first, and taken back on failure.
#define RETURN_REALLOCATION(call, block, size, frees)                                             \
    uint32_t control = session_control();                                                         \
    if (!is_watched(control))                                                                     \
        return call;                                                                              \
    bool was_noted =                                                                              \
        (block) && heap_note_free(control, block, (frees) ? 0 : FREE_BY_REALLOC, CALLER);         \
    void *resized;                                                                                \
    IN_ALLOCATOR(resized = (call));                                                               \
    if (!resized && was_noted && !(frees))                                                        \
        heap_note_failed_realloc(control, block);                                                 \
    heap_note_alloc(control, resized, size, was_noted && !(frees) ? ALLOC_REALLOC : ALLOC_MALLOC, \
                    CALLER);                                                                      \
    return resized

// malloc for the hooks that stand for it, with the registers of their own caller.
void *malloc_recorded(size_t size, enum alloc_function function, uintptr_t pc, uintptr_t sp,
                      uintptr_t fp);
void free_recorded(void *block, uintptr_t pc, uintptr_t sp, uintptr_t fp);

// Whether the call needs no more than forwarding: the common case of light mode and of standby.
// It ends in a jump, and so has no guard; an allocator's malloc and free call no other hook.
ALWAYS_INLINE bool malloc_is_plain(size_t size)
{
    uint32_t control = session_peek();
    if (control & CONTROL_LIGHT_HEAP)
        return UNLIKELY(this_thread.in_allocator) || sampler_skips(size);
    return !(control & (CONTROL_HEAP | CONTROL_UNSETTLED));
}

ALWAYS_INLINE bool free_is_plain(const void *block)
{
    uint32_t control = session_peek();
    if (control & CONTROL_LIGHT_HEAP)
        return !address_set_may_hold((uintptr_t)block);
    return !(control & (CONTROL_HEAP | CONTROL_UNSETTLED));
}
