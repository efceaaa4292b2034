#include "runtime/acquisitions.h"

#include "runtime/stacks.h"
#include "runtime/unwind/rule_cache.h"

enum { WORD = sizeof(uintptr_t), MOST_FRAMES = 2 };

struct acquisition acquisitions[ACQUISITION_THREADS][ACQUISITIONS_OF_THREAD];

struct acquirers {
    size_t count;
    uintptr_t pcs[MOST_FRAMES];   // Innermost first.
    uintptr_t bases[MOST_FRAMES]; // The stack pointer of each one's caller, or 0.
};

static uintptr_t kept_word(const struct acquisition *kept, uintptr_t address)
{
    size_t index = (address - kept->caller.sp) / WORD;
    return index < ACQUISITION_WORDS ? kept->words[index] : 0;
}

static struct acquirers find_acquirers(uint32_t tid, const void *lock)
{
    const struct acquisition *slot =
        &acquisitions[tid % ACQUISITION_THREADS][acquisition_index(tid, lock, 0)];
    struct acquirers found = {0};
    struct acquisition kept;
    memcpy(&kept, slot, sizeof kept);
    atomic_thread_fence(memory_order_acquire);
    if (kept.key != acquisition_key(tid, lock) || slot->key != kept.key)
        return found;
    for (struct caller at = kept.caller; at.pc && found.count < MOST_FRAMES;) {
        union rule rule = rule_at(at.pc = without_signature(at.pc));
        found.pcs[found.count++] = at.pc;
        if (!rule_is_plain(rule))
            break;
        uintptr_t base =
            (rule.kind == RULE_FROM_FP ? at.fp : at.sp) + (uintptr_t)rule.base_offset * WORD;
        found.bases[found.count - 1] = base;
        at = (struct caller){kept_word(&kept, base + (uintptr_t)rule.return_offset * WORD), base,
                             rule.saved_fp == FP_AT_BASE
                                 ? kept_word(&kept, base + (uintptr_t)rule.fp_offset * WORD)
                                 : at.fp};
    }
    return found;
}

uint32_t acquisition_own_stack(struct thread_state *thread, const void *lock, struct caller caller)
{
    struct acquirers found = find_acquirers(this_thread.tid, lock);
    const struct walker *walker = &thread->walker;
    if (!found.count || thread->use_libunwind)
        return recorder_stack(thread, caller);
    walk_stack(&thread->walker, caller.pc, caller.sp, caller.fp);
    // They were called by a frame that is still there only if that has the same stack pointer.
    for (size_t count = found.count; count > 0; count--)
        for (uint32_t depth = walker->depth; depth > 0; depth--)
            if (walker->frames[depth].sp == found.bases[count - 1])
                return recorder_stack_on_top(thread, depth, found.pcs, count);
    return recorder_stack_on_top(thread, walker->depth, NULL, 0);
}

uint32_t acquisition_stack_of(struct thread_state *thread, const void *lock, uint32_t holder)
{
    struct acquirers found = find_acquirers(holder, lock);
    return found.count ? recorder_stack_on_top(thread, 0, found.pcs, found.count) : 0;
}
