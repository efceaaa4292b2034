#include "tools/model/heap/table.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"

enum { FEW_BUCKETS = 1 << 21, MAX_GROUPS = 1 << 26, VACANT_ONE_IN = 8 };

static void spread(struct block_table *table, size_t buckets)
{
    // Not calloc: a fresh page that is read before it is written takes two faults.
    table->buckets = memory_resize(table->buckets, buckets, sizeof *table->buckets);
    memset(table->buckets, 0, buckets * sizeof *table->buckets);
    table->bucket_mask = buckets - 1;
    table->hashed_bits = ~(table->bucket_mask << BLOCK_SPACING_BITS);
    table->dropped_bits = (unsigned)__builtin_clzll(table->bucket_mask);
    for (struct live_block *block = NULL; (block = block_table_next(table, block));) {
        uint32_t *bucket = block_table_bucket(table, block->address);
        block->next = *bucket;
        *bucket = (uint32_t)(block - table->records);
    }
}

static void grow(struct block_table *table)
{
    if (table->group_capacity >= MAX_GROUPS)
        memory_exhausted();
    table->group_capacity = table->group_capacity ? table->group_capacity * 2 : 1;
    size_t records = table->group_capacity * RECORDS_PER_GROUP;
    table->records = memory_resize(table->records, records, sizeof *table->records);
    table->records[0] = (struct live_block){0};
    table->vacant = memory_resize(table->vacant, table->group_capacity, sizeof *table->vacant);
    // Collisions cost mispredicted branches, so buckets are sparse while their size does not
    // matter.
    size_t buckets = GREATER(LESSER(records * 8, FEW_BUCKETS), records * 2);
    if (buckets != table->bucket_mask + 1)
        spread(table, buckets);
}

// Another round over the open groups begins only where it will find enough to be worth its time.
void block_table_make_room(struct block_table *table)
{
    do {
        if (++table->group < table->open_groups)
            continue;
        size_t records = table->open_groups * RECORDS_PER_GROUP;
        if (records - table->count > records / VACANT_ONE_IN) {
            table->group = 0;
            continue;
        }
        if (table->open_groups == table->group_capacity)
            grow(table);
        table->group = table->open_groups++;
        table->vacant[table->group] = UINT64_MAX << !table->group;
    } while (!table->vacant[table->group]);
}

struct live_block *block_table_next(const struct block_table *table, struct live_block *previous)
{
    size_t number = previous ? (size_t)(previous - table->records) + 1 : 1;
    while (number < table->open_groups * RECORDS_PER_GROUP) {
        uint64_t used = ~table->vacant[number / RECORDS_PER_GROUP] >> number % RECORDS_PER_GROUP;
        if (used)
            return &table->records[number + (size_t)__builtin_ctzll(used)];
        number += RECORDS_PER_GROUP - number % RECORDS_PER_GROUP;
    }
    return NULL;
}

void block_table_free(struct block_table *table)
{
    free(table->records);
    free(table->buckets);
    free(table->vacant);
    *table = (struct block_table){0};
}
