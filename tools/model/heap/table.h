// The live blocks of one process and pool, by address, at 24 bytes a slot. A zeroed table is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/base/compiler.h"
#include "runtime/base/hash.h"

// 16 TiB, 2.3 years and 67 million stacks.
#define LIVE_MAX_SIZE ((UINT64_C(1) << 44) - 1)
#define LIVE_TIME_MASK ((UINT64_C(1) << 56) - 1)
enum { LIVE_CELL_LOW_BITS = 20, LIVE_MAX_CELLS = 1 << 26 };

struct live_block {
    uint64_t address;
    union {
        struct {
            uint64_t size : 44, cell_low : LIVE_CELL_LOW_BITS;
            uint64_t time : 56, cell_high : 6, flagged : 1, used : 1;
        };
        uint64_t words[2];
    };
};

_Static_assert(sizeof(struct live_block) == 24, "memory grows with this");

struct block_table {
    struct live_block *slots;
    size_t count, capacity, count_limit;
    uint64_t seed;
};

static inline struct live_block live_block(uint64_t address, uint64_t size, uint32_t cell,
                                           uint64_t time)
{
    // Field by field, compilers assemble this in memory, and the load of it then stalls.
    uint64_t high = UINT64_C(1) << 7 | cell >> LIVE_CELL_LOW_BITS;
    return (struct live_block){
        .address = address,
        .words = {LESSER(size, LIVE_MAX_SIZE) | (uint64_t)cell << 44,
                  (time & LIVE_TIME_MASK) | high << 56},
    };
}

static inline uint32_t live_block_cell(const struct live_block *block)
{
    return (uint32_t)block->cell_high << LIVE_CELL_LOW_BITS | (uint32_t)block->cell_low;
}

static inline uint64_t live_block_age(const struct live_block *block, uint64_t now)
{
    return (now - block->time) & LIVE_TIME_MASK;
}

// For memory where look-ups land all over, so that small pages would cost a TLB miss each.
void prefer_huge_pages(void *bytes, size_t size);

void block_table_grow(struct block_table *table);
// The first block for NULL, and NULL after the last.
struct live_block *block_table_next(const struct block_table *table, struct live_block *previous);
void block_table_free(struct block_table *table);

static inline size_t block_table_home(const struct block_table *table, uint64_t address)
{
    return hash_combine(table->seed, address) & (table->capacity - 1);
}

// The address's slot, or the vacant one where it belongs. The table must have slots.
static inline struct live_block *block_table_slot(const struct block_table *table, uint64_t address)
{
    size_t index = block_table_home(table, address);
    while (table->slots[index].used && table->slots[index].address != address)
        index = (index + 1) & (table->capacity - 1);
    return &table->slots[index];
}

static inline struct live_block *block_table_find(const struct block_table *table, uint64_t address)
{
    struct live_block *slot = table->count ? block_table_slot(table, address) : NULL;
    return slot && slot->used ? slot : NULL;
}

// Like block_table_slot, with room made. Whoever fills a vacant slot adds one to the count.
static inline struct live_block *block_table_reserve(struct block_table *table, uint64_t address)
{
    if (table->count >= table->count_limit)
        block_table_grow(table);
    return block_table_slot(table, address);
}

// Shifting later blocks back leaves no tombstones, so a heap that churns stays fast.
static inline void block_table_remove(struct block_table *table, struct live_block *slot)
{
    size_t mask = table->capacity - 1, hole = (size_t)(slot - table->slots);
    for (size_t next = (hole + 1) & mask; table->slots[next].used; next = (next + 1) & mask) {
        size_t home = block_table_home(table, table->slots[next].address);
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            table->slots[hole] = table->slots[next];
            hole = next;
        }
    }
    table->slots[hole] = (struct live_block){0};
    table->count--;
}
