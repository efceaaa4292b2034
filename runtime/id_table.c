#include "runtime/id_table.h"

#include <string.h>

#include "runtime/pages.h"
#include "runtime/shared/wire/region.h"

// Half of it is used, so an id is forgotten long before it is given out again.
enum { MAX_SIZE = STREAM_ID_LIMIT, GROWTH = 2 };

static void release(struct id_table *table, struct id_entry *entries, uint32_t mask)
{
    if (entries && entries != table->first_entries)
        pages_unmap(entries, (mask + 1) * sizeof *entries);
}

void id_table_clear(struct id_table *table)
{
    release(table, table->entries, table->mask);
    if (table->count)
        memset(table->first_entries, 0, sizeof table->first_entries);
    table->entries = table->first_entries;
    table->mask = ID_TABLE_FIRST_SIZE - 1;
    table->count = 0;
}

bool id_table_make_room(struct id_table *table)
{
    uint32_t size = table->mask + 1;
    if (table->count < size / 2)
        return true;
    struct id_entry *old = table->entries;
    struct id_entry *grown =
        size < MAX_SIZE ? pages_map((size_t)size * GROWTH * sizeof *grown) : NULL;
    if (!grown)
        return false;
    table->entries = grown;
    table->mask = size * GROWTH - 1;
    for (uint32_t i = 0; i < size; i++)
        if (old[i].id)
            *id_table_entry(table, old[i].key) = old[i];
    release(table, old, size - 1);
    return true;
}

uint32_t id_table_next_id(const struct id_table *table)
{
    return table->last_id % (STREAM_ID_LIMIT - 1) + 1;
}

uint32_t id_table_add(struct id_table *table, uint64_t key)
{
    table->last_id = id_table_next_id(table);
    table->count++;
    *id_table_entry(table, key) = (struct id_entry){key, table->last_id};
    return table->last_id;
}
