#include "runtime/heap/heap.h"

#include "runtime/pages.h"

// Where the table cannot be had, all blocks share one mark.
static uint8_t only_mark;
uint8_t *heap_marks = &only_mark;
uintptr_t heap_mark_mask;

void heap_start(const struct region_settings *settings)
{
    if (!allocator.code.size)
        allocator_identify();
    if (!settings->is_exact || heap_mark_mask)
        return;
    size_t size = 1 << MARK_BITS;
    for (size_t spare = spare_address_space(); size > spare / 2;)
        size /= 2;
    uint8_t *marks = pages_map_sparse(size);
    if (marks) {
        heap_marks = marks;
        atomic_thread_fence(memory_order_release);
        heap_mark_mask = size - 1;
    }
}

void heap_forget_blocks(void)
{
    address_set_clear();
    if (heap_mark_mask)
        SYSTEM_CALL(SYS_madvise, heap_marks, heap_mark_mask + 1, MADV_DONTNEED);
}

// Another thread may free it, which must not look like the program's fault.
COLD void heap_note_own(uintptr_t block)
{
    *heap_mark_at(block) = 0;
    if (this_thread.is_silent)
        address_set_add(block);
}

NOINLINE void heap_note_plain_free(uintptr_t block, unsigned flags)
{
    RECORD_EVENT(session_peek(), .type = EVENT_FREE, .detail = (uint8_t)flags, .free = {block});
}

NOINLINE bool heap_note_suspect_free(uintptr_t block, unsigned flags, struct caller caller)
{
    uint32_t control = session_peek();
    struct thread_state *thread = address_set_remove(block) ? NULL : thread_enter(control);
    if (!thread)
        return false;
    uint8_t *mark = heap_mark_at(block), freed = heap_mark_of(block, control);
    // In a smaller table, blocks that share a mark cannot be told apart by its value.
    if (*mark == freed && heap_mark_mask == (1 << MARK_BITS) - 1)
        flags |= FREE_REPEATED;
    uint32_t stack = recorder_stack(thread, caller);
    recorder_emit(thread, &(struct event){.type = EVENT_FREE_SUSPECT,
                                          .detail = (uint8_t)flags,
                                          .free_suspect = {stack, block}});
    thread_leave(thread);
    return true;
}

NOINLINE void heap_sample(uintptr_t block, size_t size, enum alloc_function function,
                          struct caller caller)
{
    const struct session *session = gate.session;
    if (!session || !sampler_decide(size, &session->settings))
        return;
    struct thread_state *thread = thread_enter(session_peek());
    if (!thread)
        return;
    if (address_set_add(block)) {
        uint32_t stack = recorder_stack(thread, caller);
        recorder_emit(thread, &(struct event){.type = EVENT_ALLOC,
                                              .detail = function,
                                              .alloc = {stack, size, block}});
        this_thread.last_sample = block;
        this_thread.until_sample_after_last = this_thread.until_sample;
    } else {
        writer_count_drop(session, LOSS_NO_MEMORY);
    }
    allocator_poll(thread, caller);
    thread_leave(thread);
}

NOINLINE bool heap_note_sampled_free(uintptr_t block, unsigned flags)
{
    if (!address_set_remove(block))
        return false;
    // Every allocation moves the countdown.
    if (block == this_thread.last_sample &&
        this_thread.until_sample == this_thread.until_sample_after_last)
        flags |= FREE_TEMPORARY;
    heap_note_plain_free(block, flags);
    return true;
}

COLD void heap_note_failed_realloc(uint32_t control, void *block)
{
    uintptr_t address = (uintptr_t)block;
    if (control & CONTROL_HEAP)
        *heap_mark_at(address) = heap_mark_of(address, control) | MARK_IS_LIVE;
    else if (!address_set_add(address))
        return;
    RECORD_EVENT(control, .type = EVENT_REALLOC_FAILED, .realloc_failed = {address});
}
