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
    struct stack_frame *frames; // Outermost first, after one entry that stands for the root.
    struct stack_check *checks;
    struct walked_frame *walked; // Innermost first, with room for one more.
    uint32_t depth;
    uint32_t reusable; // The depth, or 0 where the checks prove nothing.
    uint32_t max_depth;
    uint32_t marker; // A FRAME_OFFSET_ value where the stack is not whole, else 0.
    struct readable readable;
};

enum { CHECKS_PER_FRAME = 3, FRAME_ADDRESS_BITS = 52 };

// Both leave the stack in `frames`, and return its hash.
uint64_t walk_stack(struct walker *walker, uintptr_t pc, uintptr_t sp, uintptr_t fp);
// From return addresses, innermost first. There is at least one.
uint64_t walk_adopt(struct walker *walker, void *const *addresses, size_t count, uint32_t marker);

// How many checks are left when one fails; 0 if none does. Going outward and stopping there, it
// reads only what a walk would read.
ALWAYS_INLINE size_t walk_failing_check(const struct stack_check *checks, size_t count)
{
    const struct stack_check *check = checks + count;
    for (; check >= checks + 2; check -= 2) {
        if (UNLIKELY(*check[-1].slot != check[-1].value))
            return (size_t)(check - checks);
        if (UNLIKELY(*check[-2].slot != check[-2].value))
            return (size_t)(check - checks) - 1;
    }
    return check > checks && *checks->slot != checks->value;
}
