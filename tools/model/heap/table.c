#include "tools/model/heap/table.h"

#include <stdlib.h>

#include "runtime/base/memory.h"

enum { FIRST_CAPACITY = 16 };

void block_table_grow(struct block_table *table)
{
    struct block_table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    table->slots = memory_zeroed(table->capacity, sizeof *table->slots);
    // A checkpoint lists blocks in the order of a large table. Hashed alike, they would pile up in
    // the smaller tables that loading it passes through.
    table->seed = hash_word(table->capacity);
    for (struct live_block *block = NULL; (block = block_table_next(&old, block));)
        *block_table_slot(table, block->address) = *block;
    free(old.slots);
}

struct live_block *block_table_next(const struct block_table *table, struct live_block *previous)
{
    size_t index = previous ? (size_t)(previous - table->slots) + 1 : 0;
    for (; index < table->capacity; index++)
        if (table->slots[index].used)
            return &table->slots[index];
    return NULL;
}

void block_table_free(struct block_table *table)
{
    free(table->slots);
    *table = (struct block_table){0};
}
