// Finds the loaded object that holds an address, without the loader's lock. Safe in a hook.
//
// glibc does that itself since 2.35. Before, this walks the loader's list, and so the loader's
// frees must wait for the walks that are under way.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct loaded_object {
    struct link_map *map;
    uintptr_t start, end;
    uintptr_t frame_header; // Of its .eh_frame, or 0.
};

// False for an address in no object.
bool object_find(uintptr_t address, struct loaded_object *found);
// NULL where they are not mapped.
const ElfW(Phdr) * object_program_headers(const struct loaded_object *object, size_t *count);
// For each block that the loader frees. True if it must stay for now; a later call releases it.
bool object_delay_free(void *block, void (*release)(void *));
