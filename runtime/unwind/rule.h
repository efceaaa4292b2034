// How to get from a frame to its caller's, reduced from DWARF to one word.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The frame's base (DWARF's CFA) is the caller's stack pointer.
enum rule_kind {
    RULE_FROM_SP, // base = sp + base_offset
    RULE_FROM_FP, // base = fp + base_offset
    RULE_VIA_SP,  // base = *(sp + base_offset) + addend, in code that realigns its stack
    RULE_VIA_FP,  // base = *(fp + base_offset) + addend
    RULE_SIGNAL,  // sp points at a ucontext
    RULE_OUTERMOST,
    RULE_UNKNOWN,
    RULE_FROM_OTHER, // base = another register + base_offset; see registers.h
};

// The `addend` of a RULE_UNKNOWN: whether frame pointers may be followed instead.
enum frame_chain {
    CHAIN_NONE,
    CHAIN_ON_STACK,     // Only within the thread's stack, since the register may hold anything.
    CHAIN_OF_GOROUTINE, // Leads from there to another stack, and ends with 0.
};

enum saved_fp {
    FP_UNCHANGED,
    FP_AT_BASE, // At base + fp_offset.
    FP_AT_FP,   // At fp + fp_offset.
    FP_LOST,
};

enum { RULE_BASE_BITS = 23, RULE_SLOT_BITS = 17, RULE_ADDEND_BITS = 2 };

// Offsets are in words.
union rule {
    struct {
        uint64_t kind : 3;
        uint64_t saved_fp : 2;
        uint64_t addend : RULE_ADDEND_BITS;
        int64_t return_offset : RULE_SLOT_BITS;
        int64_t fp_offset : RULE_SLOT_BITS;
        int64_t base_offset : RULE_BASE_BITS;
    };
    uint64_t bits;
};

_Static_assert(sizeof(union rule) == 8, "a rule is cached with one store");

static inline uintptr_t without_signature(uintptr_t return_address)
{
#if defined(__aarch64__)
    return_address &= (UINT64_C(1) << 48) - 1;
#endif
    return return_address;
}

// Nearly all rules of x86-64 code without frame pointers: plain, from sp, and as `call` leaves it.
static inline bool rule_is_usual(union rule rule)
{
    const union rule mask = {.kind = 7, .saved_fp = FP_AT_FP, .return_offset = -1};
    return (rule.bits & mask.bits) == (union rule){.kind = RULE_FROM_SP, .return_offset = -1}.bits;
}

// A base from a register, and a frame pointer that is unchanged or saved beside the base.
static inline bool rule_is_plain(union rule rule)
{
    const union rule unusual = {.kind = (RULE_FROM_SP | RULE_FROM_FP) ^ 7, .saved_fp = FP_AT_FP};
    return !(rule.bits & unusual.bits);
}
