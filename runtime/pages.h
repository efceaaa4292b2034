// The library's own memory, straight from the kernel. Safe in a hook.
#pragma once

#include <stddef.h>
#include <sys/mman.h>

#include "runtime/shared/base/system_call.h"

// On x86-64 pages that can be written can be read, so PROT_WRITE alone only marks them for the
// collector. Elsewhere an emulator may hold the program to it.
#ifdef __x86_64__
#define OWN_PROTECTION PROT_WRITE
#else
#define OWN_PROTECTION (PROT_READ | PROT_WRITE)
#endif

// Zeroed, and resident only once touched. NULL on failure.
static inline void *pages_map(size_t size)
{
    long address = SYSTEM_CALL(SYS_mmap, NULL, size, OWN_PROTECTION,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

// Puts zeroed pages in the place of whatever is mapped there.
static inline void pages_replace(void *address, size_t size)
{
    SYSTEM_CALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

static inline void pages_unmap(void *address, size_t size)
{
    SYSTEM_CALL(SYS_munmap, address, size);
}

// For a table that is touched here and there. Only when a recording starts, never in a hook.
static inline void *pages_map_sparse(size_t size)
{
    void *address = pages_map(size);
    if (address)
        SYSTEM_CALL(SYS_madvise, address, size, MADV_NOHUGEPAGE);
    return address;
}
