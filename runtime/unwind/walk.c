#include "runtime/unwind/walk.h"

#include <ucontext.h>

#include "runtime/base/hash.h"
#include "runtime/unwind/rule_cache.h"
#include "runtime/wire/format.h"

enum { WORD = sizeof(uintptr_t), LOWEST_CODE = 4096 };

enum step {
    STEP_ONWARD,
    STEP_OUTERMOST,
    STEP_NO_RULE,
    STEP_ASTRAY, // The stack's contents made no sense, and may differ next time.
};

ALWAYS_INLINE bool load(struct walker *walker, uintptr_t slot, uintptr_t *value)
{
    if (UNLIKELY(!readable_word(&walker->readable, slot)))
        return false;
    *value = *(const uintptr_t *)slot;
    return true;
}

static uintptr_t without_signature(uintptr_t return_address)
{
#if defined(__aarch64__)
    return_address &= (UINT64_C(1) << 48) - 1;
#endif
    return return_address;
}

static enum step step_through_signal(struct walker *walker, struct walked_frame *frame,
                                     struct caller *next)
{
#if defined(__x86_64__)
    uintptr_t registers = frame->sp + offsetof(ucontext_t, uc_mcontext.gregs);
    frame->return_slot = registers + (uintptr_t)REG_RIP * WORD;
    frame->base_slot = registers + (uintptr_t)REG_RSP * WORD;
    frame->fp_slot = registers + (uintptr_t)REG_RBP * WORD;
    if (!load(walker, frame->return_slot, &next->pc) ||
        !load(walker, frame->base_slot, &next->sp) || !load(walker, frame->fp_slot, &next->fp) ||
        next->sp % WORD || next->pc < LOWEST_CODE || next->pc >> FRAME_ADDRESS_BITS)
        return STEP_ASTRAY;
    next->pc++; // Everyone looks one byte before a frame's address, for its call.
    return STEP_ONWARD;
#else
    (void)walker, (void)frame, (void)next;
    return STEP_NO_RULE;
#endif
}

ALWAYS_INLINE enum step step_from_base(struct walker *walker, union rule rule, uintptr_t base,
                                       struct walked_frame *frame, struct caller *next)
{
    frame->return_slot = base + (uintptr_t)rule.return_offset * WORD;
    if (UNLIKELY(base <= frame->sp || !load(walker, frame->return_slot, &next->pc)))
        return STEP_ASTRAY;
    next->pc = without_signature(next->pc);
    next->sp = base;
    frame->keeps_fp = rule.saved_fp == FP_UNCHANGED;
    if (rule.saved_fp == FP_AT_BASE || UNLIKELY(rule.saved_fp == FP_AT_FP)) {
        frame->uses_fp |= rule.saved_fp == FP_AT_FP;
        frame->fp_slot = (rule.saved_fp == FP_AT_BASE ? base : frame->fp / WORD * WORD) +
                         (uintptr_t)rule.fp_offset * WORD;
        if (UNLIKELY(!load(walker, frame->fp_slot, &next->fp)))
            return STEP_ASTRAY;
    } else if (UNLIKELY(rule.saved_fp == FP_LOST)) {
        next->fp = 0;
    }
    if (UNLIKELY(next->pc - LOWEST_CODE >= (UINT64_C(1) << FRAME_ADDRESS_BITS) - LOWEST_CODE))
        return next->pc ? STEP_ASTRAY : STEP_OUTERMOST;
    return STEP_ONWARD;
}

static NOINLINE enum step step_rarely(struct walker *walker, union rule rule,
                                      struct walked_frame *frame, struct caller *next)
{
    if (rule.kind == RULE_SIGNAL)
        return step_through_signal(walker, frame, next);
    if (rule.kind != RULE_VIA_SP && rule.kind != RULE_VIA_FP)
        return rule.kind == RULE_OUTERMOST ? STEP_OUTERMOST : STEP_NO_RULE;
    uintptr_t base;
    frame->uses_fp = rule.kind == RULE_VIA_FP;
    frame->base_slot =
        (frame->uses_fp ? frame->fp : frame->sp) + (uintptr_t)rule.base_offset * WORD;
    if (frame->base_slot % WORD || !load(walker, frame->base_slot, &base) || base % WORD)
        return STEP_ASTRAY;
    return step_from_base(walker, rule, base + (uintptr_t)rule.addend * WORD, frame, next);
}

// Records the frame at `at`, and moves `at` to its caller.
ALWAYS_INLINE enum step step(struct walker *walker, struct walked_frame *frame, struct caller *at)
{
    union rule rule = rule_at(at->pc);
    *frame = (struct walked_frame){
        .pc = at->pc, .sp = at->sp, .fp = at->fp, .uses_fp = rule.kind == RULE_FROM_FP};
    if (UNLIKELY(rule.kind > RULE_FROM_FP)) {
        struct caller next = *at;
        enum step result = step_rarely(walker, rule, frame, &next);
        *at = next;
        return result;
    }
    uintptr_t base = (frame->uses_fp ? at->fp : at->sp) + (uintptr_t)rule.base_offset * WORD;
    return UNLIKELY(base % WORD) ? STEP_ASTRAY : step_from_base(walker, rule, base, frame, at);
}

// How many checks are left when one fails; 0 if none does. Going outward, it reads only what a
// walk would read.
ALWAYS_INLINE size_t failing_check(const struct stack_check *checks, size_t count)
{
#pragma GCC unroll 4
    for (; count > 0; count--)
        if (UNLIKELY(*checks[count - 1].slot != checks[count - 1].value))
            break;
    return count;
}

ALWAYS_INLINE struct stack_check *add_check(struct stack_check *check, uintptr_t slot)
{
    *check = (struct stack_check){(const uintptr_t *)slot, *(const uintptr_t *)slot};
    return check + 1;
}

// Puts the walked frames on top of the first `kept` ones.
ALWAYS_INLINE struct stack_frame *extend(struct walker *walker, size_t kept, size_t walked,
                                         bool with_checks)
{
    struct stack_frame *frame = walker->frames + kept - 1;
    struct stack_check *check = walker->checks + (kept ? frame->checks : 0);
    uint64_t hash = kept ? frame->hash : hash_word(walker->marker);
    bool needs_fp = kept && frame->needs_fp;
    walker->depth = (uint32_t)(kept + walked);
    walker->reusable = with_checks ? walker->depth : 0;
    while (walked-- > 0) {
        const struct walked_frame *from = &walker->walked[walked];
        if (with_checks && needs_fp && from->fp_slot)
            check = add_check(check, from->fp_slot);
        if (with_checks && LIKELY(from->return_slot))
            check = add_check(check, from->return_slot);
        if (with_checks && UNLIKELY(from->base_slot))
            check = add_check(check, from->base_slot);
        needs_fp = from->uses_fp | (needs_fp & from->keeps_fp);
        hash = hash_combine(hash, from->pc);
        *++frame = (struct stack_frame){
            from->pc, from->sp, from->fp, hash, 0, (uint16_t)(check - walker->checks), needs_fp};
    }
    return frame;
}

static NOINLINE struct stack_frame *replace(struct walker *walker, size_t walked, enum step last)
{
    walker->marker = last == STEP_OUTERMOST ? 0
                     : last == STEP_ONWARD  ? FRAME_OFFSET_TOO_DEEP
                                            : FRAME_OFFSET_CUT;
    return extend(walker, 0, walked, last == STEP_OUTERMOST || last == STEP_NO_RULE);
}

struct stack_frame *walk_stack(struct walker *walker, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    struct caller at = {without_signature(pc), sp, fp};
    struct stack_frame *frames = walker->frames;
    size_t kept = walker->reusable;
    for (size_t walked = 0;;) {
        while (kept && frames[kept - 1].sp < at.sp)
            kept--;
        const struct stack_frame *known = &frames[kept - 1];
        if (kept && known->pc == at.pc && known->sp == at.sp &&
            (!known->needs_fp || known->fp == at.fp) &&
            LIKELY(kept + walked <= walker->max_depth)) {
            size_t failed = failing_check(walker->checks, known->checks);
            if (!failed)
                return extend(walker, kept, walked, true);
            while (kept && frames[kept - 1].checks >= failed)
                kept--;
        }
        enum step result = step(walker, &walker->walked[walked++], &at);
        if (UNLIKELY(result != STEP_ONWARD || walked == walker->max_depth))
            return replace(walker, walked, result);
    }
}

struct stack_frame *walk_adopt(struct walker *walker, void *const *addresses, size_t count,
                               uint32_t marker)
{
    walker->marker = count > walker->max_depth ? FRAME_OFFSET_TOO_DEEP : marker;
    count = LESSER(count, walker->max_depth);
    for (size_t i = 0; i < count; i++)
        walker->walked[i] = (struct walked_frame){.pc = (uintptr_t)addresses[i]};
    return extend(walker, 0, count, false);
}
