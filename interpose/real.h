// The functions that the hooks stand in for: the next definition of each, which may well be
// jemalloc's and not the C library's. They are in place once session_control has been called.
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <threads.h>
#include <unistd.h>

#include "interpose/hook_table.h"
#include "runtime/shared/base/compiler.h"
#include "runtime/shared/base/newer.h"

// Every entry point takes at most six words in registers, so one type can pass them all on.
typedef uintptr_t entry_point(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

#define DECLARE_STANDARD(name) EXPORT __typeof__(name)(name);
#define DECLARE_OLD(name) EXPORT __typeof__(name) old_##name;
#define DECLARE_PROBED(name, kind, result, ...) HIDDEN result hook_##name(__VA_ARGS__);
#define DECLARE_ENTRY(name, signature) HIDDEN entry_point hook_##name;
STANDARD_HOOKS(DECLARE_STANDARD)
OLD_VERSION_HOOKS(DECLARE_OLD)
PROBED_HOOKS(DECLARE_PROBED)
ALLOCATOR_HOOKS(DECLARE_ENTRY)

#define REAL_STANDARD(name) __typeof__(name) *(name);
#define REAL_OLD(name) __typeof__(name) *old_##name;
#define REAL_OPERATOR(name, ...) void *(name);
#define REAL_REBOUND(name, ...) __typeof__(hook_##name) *(name);

struct real_functions {
    STANDARD_HOOKS(REAL_STANDARD)
    OLD_VERSION_HOOKS(REAL_OLD)
    NEW_HOOKS(REAL_OPERATOR)
    DELETE_HOOKS(REAL_OPERATOR)
    PROBED_HOOKS(REAL_REBOUND)
    ALLOCATOR_HOOKS(REAL_REBOUND)
    // Not hooked, but called by the hooks of their allocator.
    size_t (*sallocx)(const void *block, int flags);
    int (*mallctlnametomib)(const char *name, size_t *path, size_t *length);
    bool (*mi_heap_visit_blocks)(void *heap, bool each_block, void *visit, void *context);
    // The allocator has its own strdup, which goes through no other hook.
    bool allocator_duplicates;
};

HIDDEN extern struct real_functions real;

// For `holdup attach`, under the loader's lock: leads the calls of a running process to the hooks,
// and away again. The first is false if some page could not be made writable.
bool hooks_bind(void);
void hooks_unbind(void);

// Its part of hooks_prepare.
void new_hooks_prepare(void);
// For the constructor. In a C program, the hooks of the C++ operators would come before the
// replacements that a plug-in brings. Its blocks are still seen by the hook of malloc.
void new_hooks_withdraw_if_unused(void);
// For the constructor. A library that is loaded with RTLD_DEEPBIND looks in the C library first, so
// that has to name the hooks, or the library's frees would go unseen and look like leaks.
void malloc_hooks_reach_deep_bindings(void);
