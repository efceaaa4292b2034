// The CPython in this process, which is noticed when its module is first announced. Safe in a hook.
#pragma once

#include "runtime/modules.h"
#include "runtime/shared/base/hash.h"
#include "runtime/shared/python/reader.h"

enum { CODE_GENERATION_BITS = 12 };

struct interpreter {
    _Atomic bool is_known; // Set last.
    struct python_layout layout;
    struct code_range code; // Of its module.
    uintptr_t code_type;
    void *(*thread_state)(void);
    int (*is_finalizing)(void);
    // Another code object may get a dead one's address, so each death counts one of these up.
    uint32_t generations[1 << CODE_GENERATION_BITS];
};

HIDDEN extern struct interpreter interpreter;

ALWAYS_INLINE uint32_t *interpreter_generation(uintptr_t code)
{
    return &interpreter.generations[code / 16 % (1 << CODE_GENERATION_BITS)];
}

// The calling thread's PyThreadState, or 0. Finalizing frees those of threads that still run.
ALWAYS_INLINE uintptr_t interpreter_thread(void)
{
    return UNLIKELY(interpreter.is_known) && !interpreter.is_finalizing()
               ? (uintptr_t)interpreter.thread_state()
               : 0;
}

struct thread_state;

// Both are for a module that has `is_python`.
void interpreter_notice(struct thread_state *thread, const struct module *module);
void interpreter_forget(const struct module *module);

// The interposer supplies this. It runs once the interpreter is known.
void hooks_install_in_python(const struct link_map *object);
