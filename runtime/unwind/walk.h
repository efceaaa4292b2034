// The fast unwinder. It keeps the thread's previous stack, and walks only until it meets a frame of
// that stack whose callers are provably the same. Safe in a hook.
//
// The proof is a list of checks: every word of the stack that the earlier walk depended on, with
// the value that it had. They are independent loads, so each costs a fraction of a step.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/unwind/readable.h"

// The registers of a hook's caller.
struct caller {
    uintptr_t pc, sp, fp;
};

// Only in an exported function itself, or in what is inlined there.
#define CALLER ((struct caller){CALLER_REGISTERS})
// As three arguments, which travel in registers and so allow a jump in place of a call.
#define CALLER_REGISTERS                                                       \
    (uintptr_t) __builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), \
        *(uintptr_t *)__builtin_frame_address(0)

struct stack_frame {
    uintptr_t pc, sp;
    uintptr_t fp;
    uint64_t hash;   // Of this frame and all outside it.
    uint32_t id;     // The stack that ends here, once its owner has set it.
    uint16_t checks; // How many prove the frames outside it.
    bool needs_fp;   // Whether those frames depend on `fp`.
};

struct stack_check {
    const uintptr_t *slot;
    uintptr_t value;
};

// A frame, with the slots from which its caller's registers were read; 0 for none.
struct walked_frame {
    uintptr_t pc, sp, fp;
    uintptr_t return_slot, base_slot, fp_slot;
    bool uses_fp, keeps_fp;
};

struct walker {
    struct stack_frame *frames; // Outermost first.
    struct stack_check *checks;
    struct walked_frame *walked;
    uint32_t depth;
    uint32_t reusable; // The depth, or 0 where the checks prove nothing.
    uint32_t max_depth;
    uint32_t marker; // A FRAME_OFFSET_ value where the stack is not whole, else 0.
    struct readable readable;
};

enum { CHECKS_PER_FRAME = 3, FRAME_ADDRESS_BITS = 52 };

// Both leave the stack in `frames`, and return its innermost frame.
struct stack_frame *walk_stack(struct walker *walker, uintptr_t pc, uintptr_t sp, uintptr_t fp);
// From return addresses, innermost first. There is at least one.
struct stack_frame *walk_adopt(struct walker *walker, void *const *addresses, size_t count,
                               uint32_t marker);
