#include "tools/model/heap/table.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "runtime/base/memory.h"

enum { FIRST_CAPACITY = 16, SMALL_CAPACITY = 1 << 19, HUGE_PAGE_BYTES = 2 << 20 };

void prefer_huge_pages(void *bytes, size_t size)
{
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE_BYTES;
    if (size >= skipped + HUGE_PAGE_BYTES)
        madvise((char *)bytes + skipped, (size - skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES,
                MADV_HUGEPAGE);
}

void block_table_grow(struct block_table *table)
{
    struct block_table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    // Collisions cost mispredicted branches, so a table is sparse while its size does not matter.
    table->count_limit = table->capacity / 8 * (table->capacity <= SMALL_CAPACITY ? 2 : 5);
    table->slots = memory_zeroed(table->capacity, sizeof *table->slots);
    prefer_huge_pages(table->slots, table->capacity * sizeof *table->slots);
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
