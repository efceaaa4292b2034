#include "runtime/unwind/walk.h"

#include <ucontext.h>

#include "runtime/shared/base/hash.h"
#include "runtime/shared/wire/format.h"
#include "runtime/unwind/registers.h"
#include "runtime/unwind/rule_cache.h"

enum { WORD = sizeof(uintptr_t), LOWEST_CODE = 4096 };

enum step {
    STEP_ONWARD,
    STEP_OUTERMOST,
    STEP_NO_RULE,
    STEP_ASTRAY, // The stack's contents made no sense, and may differ next time.
};

// Where a frame keeps its caller's registers; 0 for one that it does not.
struct slots {
    uintptr_t base, pc, fp;
};

ALWAYS_INLINE uintptr_t word_at(uintptr_t slot)
{
    return *(const uintptr_t *)slot;
}

ALWAYS_INLINE bool could_be_code(uintptr_t address)
{
    return address - LOWEST_CODE < (UINT64_C(1) << FRAME_ADDRESS_BITS) - LOWEST_CODE;
}

static struct slots signal_slots(uintptr_t sp)
{
#if defined(__x86_64__)
    uintptr_t registers = sp + offsetof(ucontext_t, uc_mcontext.gregs);
    return (struct slots){registers + (uintptr_t)REG_RSP * WORD,
                          registers + (uintptr_t)REG_RIP * WORD,
                          registers + (uintptr_t)REG_RBP * WORD};
#else
    (void)sp;
    return (struct slots){0};
#endif
}

ALWAYS_INLINE bool is_based_on_fp(union rule rule)
{
    return rule.kind == RULE_FROM_FP || rule.kind == RULE_VIA_FP;
}

// The base itself, or where it is stored.
ALWAYS_INLINE uintptr_t anchor_of(const struct walked_frame *frame)
{
    return (is_based_on_fp(frame->rule) ? frame->fp : frame->sp) +
           (uintptr_t)frame->rule.base_offset * WORD;
}

ALWAYS_INLINE struct slots slots_of(const struct walked_frame *frame, uintptr_t base)
{
    union rule rule = frame->rule;
    if (UNLIKELY(rule.kind >= RULE_SIGNAL))
        return rule.kind == RULE_SIGNAL ? signal_slots(frame->sp) : (struct slots){0};
    struct slots slots = {rule.kind >= RULE_VIA_SP ? anchor_of(frame) : 0,
                          base + (uintptr_t)rule.return_offset * WORD, 0};
    if (rule.saved_fp == FP_AT_BASE || rule.saved_fp == FP_AT_FP)
        slots.fp =
            (rule.saved_fp == FP_AT_BASE ? base : frame->fp) + (uintptr_t)rule.fp_offset * WORD;
    return slots;
}

ALWAYS_INLINE bool load(struct walker *walker, uintptr_t slot, uintptr_t *value)
{
    if (slot % WORD || !readable_word(&walker->readable, slot))
        return false;
    walker->has_left_stack |= slot - walker->readable.stack_low >= walker->readable.stack_size;
    *value = word_at(slot);
    return true;
}

static bool is_on_own_stack(struct readable *readable, uintptr_t address)
{
    return address % WORD == 0 && readable_word(readable, address) &&
           address - readable->stack_low < readable->stack_size;
}

// Gives a frame without CFI the rule of its frame pointer, which also makes the proof depend on
// that.
static enum step follow_chain(struct walker *walker, struct walked_frame *frame, bool *may_descend)
{
    bool is_go = frame->rule.addend == CHAIN_OF_GOROUTINE;
    frame->rule = (union rule){.kind = RULE_FROM_FP,
                               .base_offset = 2,
                               .return_offset = -1,
                               .saved_fp = FP_AT_BASE,
                               .fp_offset = -2};
    if (!is_go)
        return is_on_own_stack(&walker->readable, frame->fp) ? STEP_ONWARD : STEP_ASTRAY;
    *may_descend = is_on_own_stack(&walker->readable, frame->sp) &&
                   !is_on_own_stack(&walker->readable, frame->fp);
    if (frame->fp)
        return STEP_ONWARD;
    frame->rule = (union rule){.kind = RULE_OUTERMOST};
    walker->has_left_stack = walker->read_registers = true;
    return STEP_OUTERMOST;
}

// Any step, with every read checked. Puts the caller's registers into the next entry.
static NOINLINE enum step step_carefully(struct walker *walker, struct walked_frame *frame)
{
    if (frame->rule.kind == RULE_FROM_OTHER)
        registers_resolve_rule(walker, frame);
    bool may_descend = false;
    enum step chained = frame->rule.kind == RULE_UNKNOWN && frame->rule.addend
                            ? follow_chain(walker, frame, &may_descend)
                            : STEP_ONWARD;
    if (chained != STEP_ONWARD)
        return chained;
    union rule rule = frame->rule;
    struct walked_frame *next = frame + 1;
    if (rule.kind > RULE_SIGNAL)
        return rule.kind == RULE_OUTERMOST ? STEP_OUTERMOST : STEP_NO_RULE;
    *next = (struct walked_frame){.sp = anchor_of(frame),
                                  .fp = rule.saved_fp == FP_UNCHANGED ? frame->fp : 0};
    uintptr_t base_slot = slots_of(frame, 0).base;
    if (rule.kind >= RULE_VIA_SP && !load(walker, base_slot, &next->sp))
        return STEP_ASTRAY;
    next->sp += (uintptr_t)rule.addend * WORD;
    struct slots slots = slots_of(frame, next->sp);
    bool is_signal = rule.kind == RULE_SIGNAL; // The handler may be on a stack of its own.
    if ((next->sp <= frame->sp && !is_signal && !may_descend) || next->sp % WORD ||
        !load(walker, slots.pc, &next->pc) || (slots.fp && !load(walker, slots.fp, &next->fp)))
        return STEP_ASTRAY;
    if (!next->pc && !is_signal)
        return STEP_OUTERMOST;
    // Everyone looks one byte before a frame's address, for its call.
    next->pc = without_signature(next->pc) + is_signal;
    return could_be_code(next->pc) ? STEP_ONWARD : STEP_ASTRAY;
}

ALWAYS_INLINE bool step_from(const struct readable *readable, union rule rule, uintptr_t anchor,
                             intptr_t return_offset, struct caller *at)
{
    uintptr_t base = anchor + (uintptr_t)rule.base_offset * WORD;
    uintptr_t pc_slot = base + (uintptr_t)return_offset * WORD;
    uintptr_t fp_slot = base + (uintptr_t)rule.fp_offset * WORD;
    if (UNLIKELY(base <= at->sp || base % WORD ||
                 pc_slot - readable->stack_low >= readable->stack_size ||
                 fp_slot - readable->stack_low >= readable->stack_size))
        return false;
    uintptr_t pc = without_signature(word_at(pc_slot)), saved_fp = word_at(fp_slot);
    if (UNLIKELY(!could_be_code(pc)))
        return false;
    *at = (struct caller){pc, base, rule.saved_fp == FP_AT_BASE ? saved_fp : at->fp};
    return true;
}

// Nearly every step: a plain rule on the thread's own stack. Each step waits for the one before,
// and with the usual rule it waits for only one of the rule's fields.
ALWAYS_INLINE bool step_quickly(const struct readable *readable, union rule rule, struct caller *at)
{
    if (LIKELY(rule_is_usual(rule)))
        return step_from(readable, rule, at->sp, -1, at);
    return rule_is_plain(rule) &&
           step_from(readable, rule, rule.kind == RULE_FROM_FP ? at->fp : at->sp,
                     rule.return_offset, at);
}

ALWAYS_INLINE struct stack_check *add_check(struct stack_check *check, uintptr_t slot)
{
    if (!slot)
        return check;
    *check = (struct stack_check){(const uintptr_t *)slot, word_at(slot)};
    return check + 1;
}

// Adds the checks that prove the caller of `from`, and completes its `frame`.
static NOINLINE void prove_step(struct stack_check *checks, const struct walked_frame *from,
                                struct stack_frame *frame)
{
    union rule rule = from->rule;
    struct slots slots = slots_of(from, from[1].sp);
    bool needs_fp = frame[-1].needs_fp;
    struct stack_check *check = add_check(checks + frame[-1].checks, needs_fp ? slots.fp : 0);
    frame->checks = (uint32_t)(add_check(add_check(check, slots.pc), slots.base) - checks);
    frame->needs_fp = is_based_on_fp(rule) || rule.saved_fp == FP_AT_FP ||
                      (needs_fp && rule.saved_fp == FP_UNCHANGED && rule.kind != RULE_SIGNAL);
}

// Puts the walked frames on top of the first `kept` ones. The entry after them has their base.
ALWAYS_INLINE uint64_t extend(struct walker *walker, size_t kept, size_t walked)
{
    struct stack_frame *frame = &walker->frames[kept];
    struct stack_check *const checks = walker->checks;
    uint64_t hash = frame->hash;
    walker->depth = (uint32_t)(kept + walked);
    walker->reusable = walker->has_left_stack ? 0 : walker->depth;
    for (const struct walked_frame *first = walker->walked, *from = first + walked;
         from-- > first;) {
        uint32_t count = frame->checks;
        bool is_usual = rule_is_usual(from->rule) && !frame->needs_fp;
        hash = hash_combine(hash, from->pc);
        *++frame = (struct stack_frame){from->pc, from->sp, hash, count + 1, false, from->fp};
        const uintptr_t *slot = (const uintptr_t *)from[1].sp - 1;
        if (LIKELY(is_usual))
            checks[count] = (struct stack_check){slot, *slot};
        else
            prove_step(checks, from, frame);
    }
    return hash;
}

static NOINLINE uint64_t replace(struct walker *walker, size_t walked, uint32_t marker,
                                 bool is_provable)
{
    walker->marker = marker;
    walker->frames[0] = (struct stack_frame){.sp = UINTPTR_MAX, .hash = hash_word(marker)};
    for (size_t i = 0; !is_provable && i < walked; i++)
        walker->walked[i].rule = (union rule){.kind = RULE_UNKNOWN};
    uint64_t hash = extend(walker, 0, walked);
    walker->is_provable = is_provable;
    if (!is_provable)
        walker->reusable = 0;
    return hash;
}

static uint64_t end_walk(struct walker *walker, size_t walked, enum step last)
{
    uint32_t marker = last == STEP_ONWARD ? FRAME_OFFSET_TOO_DEEP : FRAME_OFFSET_CUT;
    return replace(walker, walked, last == STEP_OUTERMOST ? 0 : marker,
                   last == STEP_OUTERMOST || last == STEP_NO_RULE);
}

ALWAYS_INLINE const struct stack_check *first_failure(const struct stack_check *check)
{
    for (;; check += 4) {
        if (UNLIKELY(*check[0].slot != check[0].value))
            return check;
        if (UNLIKELY(*check[1].slot != check[1].value))
            return check + 1;
        if (UNLIKELY(*check[2].slot != check[2].value))
            return check + 2;
        if (UNLIKELY(*check[3].slot != check[3].value))
            return check + 3;
    }
}

// The innermost frame of the previous stack whose callers are all unchanged. Doing this first, from
// the root, leaves the walk with one branch that is hard to predict, and not with one per frame.
ALWAYS_INLINE struct stack_frame *confirm_previous(const struct walker *walker)
{
    struct stack_frame *known = walker->frames + walker->reusable;
    struct stack_check *end = walker->checks + known->checks;
    *end = (struct stack_check){&walker->frames->sp, 0}; // It fails, and so ends the loop.
    size_t passed = (size_t)(first_failure(walker->checks) - walker->checks);
    for (known = LESSER(known, walker->frames + passed + 1); known->checks > passed;)
        known--;
    return known;
}

uint64_t walk_stack(struct walker *walker, uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    struct caller at = {without_signature(pc), sp, fp};
    struct stack_frame *const root = walker->frames;
    root->sp = UINTPTR_MAX; // It ends each search, and matches nothing.
    struct stack_frame *known = confirm_previous(walker);
    struct walked_frame *const first = walker->walked, *const last = first + walker->max_depth;
    walker->has_left_stack = walker->read_registers = false;
    for (struct walked_frame *frame = first;;) {
        frame->sp = at.sp;
        if (at.sp >= known->sp) {
            while (known->sp < at.sp)
                known--;
            if (known->pc == at.pc && known->sp == at.sp &&
                (!known->needs_fp || known->fp == at.fp) && LIKELY(known - root <= last - frame))
                return extend(walker, (size_t)(known - root), (size_t)(frame - first));
        }
        union rule rule = rule_at(at.pc);
        *frame = (struct walked_frame){at.pc, at.sp, at.fp, rule};
        if (UNLIKELY(!step_quickly(&walker->readable, rule, &at))) {
            enum step result = step_carefully(walker, frame);
            if (result != STEP_ONWARD)
                return end_walk(walker, (size_t)(frame + 1 - first), result);
            at = (struct caller){frame[1].pc, frame[1].sp, frame[1].fp};
        }
        if (UNLIKELY(++frame == last))
            return end_walk(walker, walker->max_depth, STEP_ONWARD);
    }
}

uint64_t walk_adopt(struct walker *walker, void *const *addresses, size_t count, uint32_t marker)
{
    size_t kept = LESSER(count, walker->max_depth);
    for (size_t i = 0; i < kept; i++) {
        const struct stack_frame *last = &walker->frames[walker->depth - LESSER(i, walker->depth)];
        uintptr_t pc = (uintptr_t)addresses[i];
        walker->walked[i] = (struct walked_frame){.pc = pc, .sp = last->pc == pc ? last->sp : 0};
    }
    return replace(walker, kept, count > kept ? FRAME_OFFSET_TOO_DEEP : marker, false);
}
