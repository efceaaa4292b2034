// Unwinds another process's thread, from a copy of its stack or from the stack itself.
#pragma once

#include "tools/collect/sampling/space.h"

// By their DWARF numbers. Of the others, only those that frames are commonly based on are followed.
#if defined(__x86_64__)
enum { REGISTER_FP = 6, REGISTER_SP = 7, REGISTER_COUNT = 17 };
#define FOLLOWED_REGISTERS \
    {                      \
        REGISTER_FP, 3, 12 \
    }
#else
enum { REGISTER_FP = 29, REGISTER_SP = 31, REGISTER_COUNT = 32 };
#define FOLLOWED_REGISTERS \
    {                      \
        REGISTER_FP, 19    \
    }
#endif

struct registers {
    uint64_t pc;
    uint64_t known; // A bit for each value.
    uint64_t values[REGISTER_COUNT];
};

struct stopped_thread {
    struct registers registers;
    struct text stack; // From the stack pointer up. Without one, the thread must be asleep.
};

// Return addresses, innermost first. An interrupted instruction counts as a call of length 1.
struct backtrace {
    uint64_t addresses[MAX_STACK_DEPTH];
    uint64_t stack_pointers[MAX_STACK_DEPTH];
    size_t depth;
    uint32_t marker; // A FRAME_OFFSET_ value where it is not whole, else 0.
};

void unwind(struct space *space, const struct stopped_thread *thread, struct backtrace *out);
struct interpreted_stack;

// Its id in the trace, without holdup's own frames. Each interpreted frame, of which there may be
// none, goes inside the native one that runs it.
uint32_t backtrace_stack(const struct backtrace *backtrace,
                         const struct interpreted_stack *interpreted, const struct space *space);
