#include "runtime/id_table.h"

#include <string.h>

#include "runtime/pages.h"
#include "runtime/shared/wire/region.h"

// Half as many ids are in use, so one is forgotten long before it is given out again.
enum { MAX_SLOTS = STREAM_ID_LIMIT, GROWTH = 2 };

_Static_assert(MAX_SLOTS / 2 <= 1 << ID_SLOT_INDEX_BITS, "a slot holds any index");

// The entries and the slots share one mapping.
static size_t bytes_for(size_t slots)
{
    return slots / 2 * sizeof(struct id_entry) + slots * sizeof(uint32_t);
}

static void release(struct id_table *table)
{
    if (table->entries && table->entries != table->first_entries)
        pages_unmap(table->entries, bytes_for(table->mask + 1));
}

void id_table_clear(struct id_table *table)
{
    release(table);
    if (table->count)
        memset(table->first_slots, 0, sizeof table->first_slots);
    table->entries = table->first_entries;
    table->entries[0] = (struct id_entry){0};
    table->slots = table->first_slots;
    table->mask = ID_TABLE_FIRST_SLOTS - 1;
    table->count = table->last_followed = 0;
}

static void give_slot(struct id_table *table, uint32_t index)
{
    uint64_t key = table->entries[index].key;
    uint32_t place = (uint32_t)key;
    while (table->slots[place & table->mask])
        place++;
    table->slots[place & table->mask] = id_table_tag(key) | index;
}

bool id_table_make_room(struct id_table *table)
{
    uint32_t slots = table->mask + 1;
    if (table->count + 1 < slots / 2)
        return true;
    slots *= GROWTH;
    struct id_entry *grown = slots <= MAX_SLOTS ? pages_map(bytes_for(slots)) : NULL;
    if (!grown)
        return false;
    memcpy(grown, table->entries, (table->count + 1) * sizeof *grown);
    release(table);
    table->entries = grown;
    table->slots = (uint32_t *)(grown + slots / 2);
    table->mask = slots - 1;
    for (uint32_t index = 1; index <= table->count; index++)
        give_slot(table, index);
    return true;
}

uint32_t id_table_next_id(const struct id_table *table)
{
    return table->last_id % (STREAM_ID_LIMIT - 1) + 1;
}

uint32_t id_table_add(struct id_table *table, uint64_t key)
{
    table->last_id = id_table_next_id(table);
    table->entries[++table->count] = (struct id_entry){.key = key, .id = table->last_id};
    give_slot(table, table->count);
    return table->last_id;
}
