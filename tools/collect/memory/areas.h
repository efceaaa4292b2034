// A watched process's address space, cut up by whom each part belongs to. It takes the kernel's
// list of mappings and the hooks' events, and reads none of the process's memory.
#pragma once

#include "tools/collect/sources/source.h"

enum area_kind {
    AREA_HEAP,      // The allocator's.
    AREA_MAPPING,   // The program's own.
    AREA_STACK,     // Of a thread, with its thread-local storage.
    AREA_FILE,      // Code and globals, and files whose mapping no hook saw.
    AREA_UNCLAIMED, // Anonymous, and mapped by the C library or by a bare system call.
    AREA_RECORDER,  // holdup's own.
    AREA_KINDS,
};

struct area {
    uint64_t start, end;
    uint64_t file, offset; // See struct procfs_map.
    enum area_kind kind;
    uint32_t stack; // Of AREA_MAPPING, as are the map_flags.
    unsigned flags;
    bool is_shared, is_writable;
};

struct areas {
    ARRAY(struct area) list; // By address, and only what is accessible.
    uint64_t stacks;
    uint64_t arenas; // Of glibc's, beside its first. A full one counts again.
};

// What /proc/PID/pagemap says of a page.
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)
#define PAGE_IS_SWAPPED (UINT64_C(1) << 62)
#define PAGE_IS_OF_FILE (UINT64_C(1) << 61) // Or of shared memory.
#define PAGE_IS_EXCLUSIVE (UINT64_C(1) << 56)

enum { PAGEMAP_BATCH = 2048 };

// The list is empty where the process is gone, or may not be looked at.
struct areas areas_list(const struct watched *watched);
// Reads the entries of the pages from `start`, at most up to `end`. Returns how many; 0 on failure.
size_t areas_read_pagemap(int pagemap, uint64_t start, uint64_t end,
                          uint64_t entries[PAGEMAP_BATCH]);
