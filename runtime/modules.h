// The loaded objects that stacks have passed through, shared by all threads without a lock.
// Safe in a hook, but for modules_start.
#pragma once

#include <link.h>
#include <stdbool.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/unwind/cfi.h"

struct link_map;

struct module {
    uint32_t id; // Its place in the table, from 1. Used again once the object is unloaded.
    uintptr_t start, end, bias;
    struct cfi_tables tables;
    const struct link_map *object;
    bool is_python;
    enum frame_chain chain; // Of its code that has no CFI.
    const char *directory;  // Empty unless the path is relative.
    // Copies, since another thread may unload the object while one announces it.
    size_t build_id_size;
    char build_id[64];
    char path[1024];
};

struct code_range {
    uintptr_t start, size;
};

// The dynamic loader's and this library's, once modules_start has run.
HIDDEN extern struct code_range loader_code, library_code;

static inline bool code_range_holds(struct code_range range, uintptr_t address)
{
    return address - range.start < range.size;
}

// The extent of the object that holds the address; empty if none does.
struct code_range code_range_around(const void *address);

// Before the first recording. Notes the objects that are loaded by now.
bool modules_start(void);

// Under the loader's lock, after a time in which no hook ran.
void modules_refresh(void);
// NULL for an address in no object.
const struct module *modules_find(uintptr_t address);
// The next module after `previous`, or the first after NULL.
const struct module *modules_next(const struct module *previous);

// The module whose link map is this block; the loader frees that just after the unmapping.
const struct module *modules_of_link_map(const void *block);
bool module_is_loaded(const struct module *module);
void module_forget(const struct module *module);
