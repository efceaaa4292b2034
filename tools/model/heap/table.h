// The live blocks of one process and pool, by address. A zeroed table is empty.
//
// Programs use neighbouring addresses close together in time, and tend to free blocks in the order
// of their allocation. The table keeps both kinds of locality: neighbours have neighbouring
// buckets, and new blocks take the vacant records in order. Buckets chain their blocks, since runs
// of neighbours would pile up under open addressing.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/shared/base/hash.h"

// 16 TiB, so that sums do not overflow.
#define LIVE_MAX_SIZE ((UINT64_C(1) << 44) - 1)

enum { BLOCK_SPACING_BITS = 4, RECORDS_PER_GROUP = 64 };

struct live_block {
    uint64_t address, time;
    union {
        struct {
            uint64_t selected : 1; // Passed the filters, and so is counted in a site.
            uint64_t flagged : 1;
            uint64_t size : 62;
        };
        // Field by field, compilers assemble the word in memory, and the next load of it stalls.
        uint64_t size_and_flags;
    };
    uint32_t origin; // The index of its site if it is selected, else its stack.
    uint32_t next;   // In its bucket.
};

_Static_assert(sizeof(struct live_block) == 32, "memory grows with this");

// Record 0 is never used, and so ends a chain.
struct block_table {
    struct live_block *records;
    uint32_t *buckets;
    uint64_t bucket_mask, hashed_bits;
    unsigned dropped_bits;
    uint64_t *vacant; // A word for each group of records, and a bit for each record.
    size_t count;
    size_t group;                       // Where new blocks go just now.
    size_t open_groups, group_capacity; // Memory after the open ones has not been touched.
};

static inline struct live_block live_block(uint64_t address, uint64_t time, uint64_t size,
                                           bool selected, uint32_t origin)
{
    return (struct live_block){address, time,
                               .size_and_flags = LESSER(size, LIVE_MAX_SIZE) << 2 | selected,
                               .origin = origin};
}

static inline uint64_t live_block_age(const struct live_block *block, uint64_t now)
{
    return now - block->time;
}

// Moves on to a group with a vacant record.
void block_table_make_room(struct block_table *table);
// The first block for NULL, and NULL after the last.
struct live_block *block_table_next(const struct block_table *table, struct live_block *previous);
void block_table_free(struct block_table *table);

// Only the bits of the address that do not choose the bucket are hashed, to shift it.
static inline uint32_t *block_table_bucket(const struct block_table *table, uint64_t address)
{
    uint64_t shift = hash_top(address & table->hashed_bits, table->dropped_bits);
    return &table->buckets[((address >> BLOCK_SPACING_BITS) + shift) & table->bucket_mask];
}

// The link to the address's record, or the 0 that ends its chain. The table must have buckets.
static inline uint32_t *block_table_link(const struct block_table *table, uint64_t address)
{
    uint32_t *link = block_table_bucket(table, address);
    while (*link && table->records[*link].address != address)
        link = &table->records[*link].next;
    return link;
}

static inline struct live_block *block_table_find(const struct block_table *table, uint64_t address)
{
    uint32_t number = table->records ? *block_table_link(table, address) : 0;
    return number ? &table->records[number] : NULL;
}

static inline bool block_table_has_room(const struct block_table *table)
{
    return table->vacant && table->vacant[table->group];
}

// Like block_table_link, with room made for block_table_add.
static inline uint32_t *block_table_reserve(struct block_table *table, uint64_t address)
{
    if (!block_table_has_room(table))
        block_table_make_room(table);
    return block_table_link(table, address);
}

// At the end of a chain.
static inline struct live_block *block_table_add(struct block_table *table, uint32_t *link,
                                                 const struct live_block *block)
{
    uint64_t vacant = table->vacant[table->group];
    size_t number = table->group * RECORDS_PER_GROUP + (size_t)__builtin_ctzll(vacant);
    table->vacant[table->group] = vacant & (vacant - 1);
    table->count++;
    *link = (uint32_t)number;
    struct live_block *record = &table->records[number];
    record->address = block->address;
    record->time = block->time;
    record->size_and_flags = block->size_and_flags;
    record->origin = block->origin;
    record->next = 0;
    return record;
}

// The record keeps what it says of the block until the next one is added.
static inline const struct live_block *block_table_remove(struct block_table *table, uint32_t *link)
{
    uint32_t number = *link;
    *link = table->records[number].next;
    table->vacant[number / RECORDS_PER_GROUP] |= UINT64_C(1) << number % RECORDS_PER_GROUP;
    table->count--;
    return &table->records[number];
}
