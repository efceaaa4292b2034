// Where the parts of glibc are that loading needs, in another process.
#pragma once

#include "tools/collect/attach/remote.h"
#include "tools/trace/failure.h"

struct glibc {
    struct remote_object library, loader;
    struct remote_object allocator; // The object that serves malloc.
    uint64_t first_link_map;
    uint64_t entry; // ATTACH_ENTRY; 0 while holdup's library is not loaded.

    // The loader's recursive mutexes: around dlopen and dlclose, and around its list of objects.
    uint64_t load_lock, list_lock;
    uint64_t dlopen, bcopy, trylock, unlock;
    struct remote_symbol mutex_lock, barrier_wait, private_lock_wait, syscall;
    // From the thread pointer.
    int64_t errno_offset, dlerror_offset;
    // Instructions: one return from a signal handler, and one system call that then returns.
    uint64_t sigreturn, system_call;
};

// The failure goes on from the program's name.
bool glibc_find(struct glibc *glibc, const struct remote *remote, struct failure *failure);
// Looks whether the object that was loaded last is holdup's library.
void glibc_find_new_entry(struct glibc *glibc, const struct remote *remote);
