// Records allocations and frees, in either mode. Safe in a hook.
//
// A free is committed before the real call and an allocation after it, so that two owners of one
// address always appear in their true order.
#pragma once

#include "runtime/heap/address_set.h"
#include "runtime/heap/allocator.h"
#include "runtime/heap/sampler.h"
#include "runtime/recorder.h"

enum { CONTROL_ANY_HEAP = CONTROL_HEAP | CONTROL_LIGHT_HEAP };

// Unwinding at every free would cost as much again as at every allocation. A byte per 16 bytes of
// heap remembers what was last done at each address, and a free takes a stack only if its block is
// not remembered as live. Blocks 256 MiB apart share a byte, which costs time but loses nothing.
enum { MARK_BITS = 24, MARK_IS_LIVE = 0x80, MARK_SPAN_BITS = MARK_BITS + 4 };

HIDDEN extern uint8_t *heap_marks;
HIDDEN extern uintptr_t heap_mark_mask;

// Before each recording.
void heap_start(const struct region_settings *settings);
// Between two collectors, since each numbers its recordings from the start.
void heap_forget_blocks(void);

void heap_note_own(uintptr_t block);
void heap_sample(uintptr_t block, size_t size, enum alloc_function function, struct caller caller);
void heap_note_plain_free(uintptr_t block, unsigned flags);
bool heap_note_suspect_free(uintptr_t block, unsigned flags, struct caller caller);
bool heap_note_sampled_free(uintptr_t block, unsigned flags);
// After a heap_note_free with FREE_BY_REALLOC that returned true.
void heap_note_failed_realloc(uint32_t control, void *block);

ALWAYS_INLINE uint8_t *heap_mark_at(uintptr_t block)
{
    return &heap_marks[((block >> 4) + (block >> MARK_SPAN_BITS) * 0x9e3780) & heap_mark_mask];
}

// The mark of a freed block. It changes with each recording, because frees go unseen between them.
ALWAYS_INLINE uint8_t heap_mark_of(uintptr_t block, uint32_t control)
{
    return (
        uint8_t)(((block >> MARK_SPAN_BITS) + block % 16 * 4 + (control >> CONTROL_EPOCH_SHIFT)) %
                     64 +
                 1);
}

// Python's objects have none: those from before the hooks are unknown, and freeing one is no fault.
ALWAYS_INLINE bool heap_keeps_marks(void)
{
    return !this_thread.in_python_allocator;
}

ALWAYS_INLINE void heap_note_exact_alloc(uint32_t control, uintptr_t block, size_t size,
                                         enum alloc_function function, struct caller caller)
{
    struct thread_state *thread = thread_enter(control);
    if (UNLIKELY(!thread)) {
        heap_note_own(block);
        return;
    }
    if (LIKELY(heap_keeps_marks()))
        *heap_mark_at(block) = heap_mark_of(block, control) | MARK_IS_LIVE;
    uint32_t stack = recorder_stack_inline(thread, caller);
    recorder_emit(
        thread,
        &(struct event){.type = EVENT_ALLOC, .detail = function, .alloc = {stack, size, block}});
    allocator_poll(thread, caller);
    thread_leave(thread);
}

// For an outermost call. Accepts NULL.
ALWAYS_INLINE void heap_note_alloc(uint32_t control, void *block, size_t size,
                                   enum alloc_function function, struct caller caller)
{
    if (UNLIKELY(!block))
        return;
    this_thread.last_block = ~(uintptr_t)block;
    if (control & CONTROL_HEAP)
        heap_note_exact_alloc(control, (uintptr_t)block, size, function, caller);
    else if (!sampler_skips(size))
        heap_sample((uintptr_t)block, size, function, caller);
}

// For an outermost call, and a block that is not NULL. True if there was anything to record.
ALWAYS_INLINE bool heap_note_free(uint32_t control, void *block, unsigned flags,
                                  struct caller caller)
{
    uintptr_t address = (uintptr_t)block;
    if (!(control & CONTROL_HEAP))
        return address_set_may_hold(address) && heap_note_sampled_free(address, flags);
    if (LIKELY(heap_keeps_marks())) {
        uint8_t *mark = heap_mark_at(address), freed = heap_mark_of(address, control);
        if (UNLIKELY(*mark != (freed | MARK_IS_LIVE)))
            return heap_note_suspect_free(address, flags, caller);
        *mark = freed;
    }
    if (flags || UNLIKELY(!recorder_try_emit(control, EVENT_FREE, address)))
        heap_note_plain_free(address, flags);
    return true;
}
