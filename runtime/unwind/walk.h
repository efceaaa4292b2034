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
#include "runtime/unwind/rule.h"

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
    uint64_t hash;   // Of this frame and all outside it.
    uint32_t checks; // How many prove the frames outside it.
    bool needs_fp;   // Whether those frames depend on `fp`.
    uintptr_t fp;
};

struct stack_check {
    const uintptr_t *slot;
    uintptr_t value;
};

struct walked_frame {
    uintptr_t pc, sp, fp;
    union rule rule;
};

struct walker {
    struct stack_frame *frames;  // Outermost first, after one entry that stands for the root.
    struct stack_check *checks;  // With room for one more.
    struct walked_frame *walked; // Innermost first, with room for one more.
    uint32_t depth;
    uint32_t reusable; // The depth, or 0 where the next walk must start from nothing.
    uint32_t max_depth;
    uint32_t marker;     // A FRAME_OFFSET_ value where the stack is not whole, else 0.
    bool is_provable;    // The checks cover all that the stack depends on.
    bool has_left_stack; // Some of them read another stack, which may be gone by the next walk.
    bool read_registers; // So no check of the stack alone proves it.
    struct readable readable;
};

enum { CHECKS_PER_FRAME = 3, FRAME_ADDRESS_BITS = 52 };

// Both leave the stack in `frames`, and return its hash.
uint64_t walk_stack(struct walker *walker, uintptr_t pc, uintptr_t sp, uintptr_t fp);
// From return addresses, innermost first. There is at least one. Those that the last walk also
// found keep their stack pointers.
uint64_t walk_adopt(struct walker *walker, void *const *addresses, size_t count, uint32_t marker);
