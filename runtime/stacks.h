// Turns call stacks into ids of a thread's stream, defining each on first use. Safe in a hook.
#pragma once

#include "runtime/thread.h"

uint32_t stacks_identify(struct thread_state *thread, uintptr_t pc, uintptr_t sp, uintptr_t fp);

// The stack of a hook's caller. 0 after a loss.
ALWAYS_INLINE uint32_t recorder_stack(struct thread_state *thread, struct caller caller)
{
    return stacks_identify(thread, caller.pc, caller.sp, caller.fp);
}

uint32_t stacks_identify_by_walking(struct thread_state *thread, uintptr_t pc, uintptr_t sp,
                                    uintptr_t fp);

// The same, for the hottest hooks.
ALWAYS_INLINE uint32_t recorder_stack_inline(struct thread_state *thread, struct caller caller)
{
    uint32_t id = memos_find(&thread->memos, caller);
    return LIKELY(id) ? id : stacks_identify_by_walking(thread, caller.pc, caller.sp, caller.fp);
}

// The outermost `depth` frames of the last walk, and return addresses within those, innermost
// first. With a depth of 0, the stack is marked as cut.
uint32_t recorder_stack_on_top(struct thread_state *thread, uint32_t depth, const uintptr_t *inner,
                               size_t count);
// From return addresses, innermost first. For an instruction's own address, pass one more.
uint32_t recorder_stack_of(struct thread_state *thread, void *const *addresses, size_t count);
