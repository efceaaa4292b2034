// One stream's ids for the stacks, names and locations that it has defined, by 64-bit key.
// It is only a cache: what it forgets is defined again. Safe in a hook.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/compiler.h"

enum { ID_TABLE_FIRST_SLOTS = 256, ID_SLOT_INDEX_BITS = 20 };

struct id_entry {
    uint64_t key;
    uint64_t id : 64 - 2 * ID_SLOT_INDEX_BITS;
    // The last two entries that id_table_follow found after this one.
    uint64_t successor : ID_SLOT_INDEX_BITS, runner_up : ID_SLOT_INDEX_BITS;
};

struct id_table {
    // In the order of their definition, after one of zeros. There are half as many as slots.
    struct id_entry *entries;
    uint32_t *slots; // An entry's index, below some bits of its key; 0 where vacant.
    uint32_t mask, count;
    uint32_t last_id, last_followed;
    struct id_entry first_entries[ID_TABLE_FIRST_SLOTS / 2];
    uint32_t first_slots[ID_TABLE_FIRST_SLOTS];
};

// Also makes a zeroed table usable. Ids carry on, so one that is in use stays good.
void id_table_clear(struct id_table *table);
// False if the table is at its limit, and has to be cleared first.
bool id_table_make_room(struct id_table *table);
uint32_t id_table_next_id(const struct id_table *table);
// Gives the key the next id.
uint32_t id_table_add(struct id_table *table, uint64_t key);

ALWAYS_INLINE uint32_t id_table_tag(uint64_t key)
{
    return (uint32_t)(key >> 32) >> ID_SLOT_INDEX_BITS << ID_SLOT_INDEX_BITS;
}

// The index of the key's entry, or 0. The key is a good hash already.
ALWAYS_INLINE uint32_t id_table_search(const struct id_table *table, uint64_t key)
{
    for (uint32_t place = (uint32_t)key;; place++) {
        uint32_t slot = table->slots[place & table->mask], index = slot ^ id_table_tag(key);
        if (LIKELY(!(index >> ID_SLOT_INDEX_BITS) && table->entries[index].key == key))
            return index;
        if (!slot)
            return 0;
    }
}

// The key's id, or 0.
ALWAYS_INLINE uint32_t id_table_find(const struct id_table *table, uint64_t key)
{
    return table->entries[id_table_search(table, key)].id;
}

// The same, for a thread's stacks in turn. An interpreter's outgrow the caches, but they tend to
// come in the order in which they came before, which is also their order in memory.
ALWAYS_INLINE uint32_t id_table_follow(struct id_table *table, uint64_t key)
{
    struct id_entry *last = &table->entries[table->last_followed];
    uint32_t index = last->successor;
    if (table->entries[index].key != key) {
        uint32_t other = last->runner_up;
        last->runner_up = index;
        last->successor = index =
            table->entries[other].key == key ? other : id_table_search(table, key);
    }
    const struct id_entry *found = &table->entries[table->last_followed = index];
    __builtin_prefetch(&table->entries[found->successor]);
    __builtin_prefetch(&table->entries[found->runner_up]);
    return found->id;
}
