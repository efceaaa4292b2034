// The functions that the hooks stand in for: the next definition of each, which may well be
// jemalloc's and not the C library's. They are in place once session_control has been called.
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <threads.h>
#include <unistd.h>

#include "runtime/shared/base/compiler.h"

// clang-format off
#define REAL_FUNCTIONS(EACH) \
    EACH(malloc) EACH(free) EACH(calloc) EACH(realloc) EACH(reallocarray) EACH(posix_memalign) \
    EACH(aligned_alloc) EACH(memalign) EACH(valloc) EACH(pvalloc) EACH(strdup) EACH(strndup) \
    EACH(mmap) EACH(munmap) EACH(mremap) \
    EACH(pthread_mutex_lock) EACH(pthread_mutex_trylock) EACH(pthread_mutex_unlock) \
    EACH(pthread_mutex_timedlock) EACH(pthread_mutex_clocklock) \
    EACH(pthread_mutex_init) EACH(pthread_mutex_destroy) \
    EACH(pthread_rwlock_rdlock) EACH(pthread_rwlock_tryrdlock) EACH(pthread_rwlock_timedrdlock) \
    EACH(pthread_rwlock_clockrdlock) EACH(pthread_rwlock_wrlock) EACH(pthread_rwlock_trywrlock) \
    EACH(pthread_rwlock_timedwrlock) EACH(pthread_rwlock_clockwrlock) EACH(pthread_rwlock_unlock) \
    EACH(pthread_rwlock_init) EACH(pthread_rwlock_destroy) \
    EACH(pthread_cond_wait) EACH(pthread_cond_timedwait) EACH(pthread_cond_clockwait) \
    EACH(mtx_lock) EACH(mtx_trylock) EACH(mtx_timedlock) EACH(mtx_unlock) EACH(mtx_init) \
    EACH(mtx_destroy) EACH(cnd_wait) EACH(cnd_timedwait) \
    EACH(execve) EACH(execv) EACH(execvpe) EACH(execvp) EACH(fexecve) EACH(execveat) \
    EACH(posix_spawn) EACH(posix_spawnp) EACH(popen) \
    EACH(_Fork) EACH(dlclose) EACH(pthread_setname_np)
// clang-format on

#define REAL_DECLARE(name) __typeof__(name) *(name);

struct real_functions {
    REAL_FUNCTIONS(REAL_DECLARE)
    // For programs that were linked before glibc 2.3.2 changed the condition variable.
    __typeof__(pthread_cond_wait) *old_cond_wait;
    __typeof__(pthread_cond_timedwait) *old_cond_timedwait;
    // The allocator has its own strdup, which goes through no other hook.
    bool allocator_duplicates;
};

HIDDEN extern struct real_functions real;

// The other files' parts of hooks_prepare.
void new_hooks_prepare(void);

// Hooks pidfd_spawn where the C library has it, so that a program which probes for it is not
// misled.
void spawn_hooks_install(void);
void frame_hooks_install(void);
// For the constructor. In a C program, the hooks of the C++ operators would come before the
// replacements that a plug-in brings. Its blocks are still seen by the hook of malloc.
void new_hooks_withdraw_if_unused(void);
// For the constructor. A library that is loaded with RTLD_DEEPBIND looks in the C library first, so
// that has to name the hooks, or the library's frees would go unseen and look like leaks.
void malloc_hooks_reach_deep_bindings(void);
