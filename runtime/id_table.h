// One stream's ids for the stacks, names and locations that it has defined, by 64-bit key.
// It is only a cache: what it forgets is defined again. Safe in a hook.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/compiler.h"

enum { ID_TABLE_FIRST_SIZE = 256 };

// Packed, because an interpreter's table outgrows the caches.
struct __attribute__((packed, aligned(4))) id_entry {
    uint64_t key;
    uint32_t id; // 0 marks a vacant entry.
};

struct id_table {
    struct id_entry *entries;
    uint32_t mask, count;
    uint32_t last_id;
    struct id_entry first_entries[ID_TABLE_FIRST_SIZE];
};

// Also makes a zeroed table usable. Ids carry on, so one that is in use stays good.
void id_table_clear(struct id_table *table);
// False if the table is at its limit, and has to be cleared first.
bool id_table_make_room(struct id_table *table);
uint32_t id_table_next_id(const struct id_table *table);
// Gives the key the next id.
uint32_t id_table_add(struct id_table *table, uint64_t key);

// The key is a good hash already.
ALWAYS_INLINE struct id_entry *id_table_entry(const struct id_table *table, uint64_t key)
{
    uint32_t index = (uint32_t)key & table->mask;
    while (UNLIKELY(table->entries[index].key != key) && table->entries[index].id)
        index = (index + 1) & table->mask;
    return &table->entries[index];
}
