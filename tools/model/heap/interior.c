#include "tools/model/heap/interior.h"

enum { BLOCK_ALIGNMENT = 8, LEVEL_BITS = 6 };

// Blocks of at least 2^level bytes do not overlap, so at most one starts in each such stretch.
static uint64_t key_of(unsigned level, uint64_t stretch)
{
    return stretch << LEVEL_BITS | level;
}

static unsigned level_of(const struct live_block *block)
{
    return 63 - (unsigned)__builtin_clzll(block->size);
}

void interior_add(struct interior_index *index, const struct live_block *block)
{
    unsigned level = level_of(block);
    index->levels |= UINT64_C(1) << level;
    if (block->address)
        map_put(&index->starts, key_of(level, block->address >> level), block->address);
}

void interior_remove(struct interior_index *index, const struct live_block *block)
{
    unsigned level = level_of(block);
    uint64_t key = key_of(level, block->address >> level);
    if (map_get(&index->starts, key) == block->address)
        map_remove(&index->starts, key);
}

static bool holds(const struct live_block *block, uint64_t address)
{
    return block && address - block->address < block->size;
}

static struct live_block *find_small(const struct block_table *table, uint64_t address)
{
    uint64_t first = address - address % BLOCK_ALIGNMENT;
    for (uint64_t back = 0; back <= INTERIOR_LARGE_BYTES && back <= first;
         back += BLOCK_ALIGNMENT) {
        struct live_block *block = block_table_find(table, first - back);
        if (block)
            return block;
    }
    return NULL;
}

static struct live_block *find_large(const struct interior_index *index,
                                     const struct block_table *table, uint64_t address)
{
    for (uint64_t levels = index->levels; levels; levels &= levels - 1) {
        unsigned level = (unsigned)__builtin_ctzll(levels);
        for (unsigned back = 0; back <= 2; back++) {
            uint64_t start = map_get(&index->starts, key_of(level, (address >> level) - back));
            struct live_block *block = start ? block_table_find(table, start) : NULL;
            if (holds(block, address))
                return block;
        }
    }
    return NULL;
}

struct live_block *interior_find(struct interior_index *index, const struct block_table *table,
                                 uint64_t address)
{
    struct live_block *block = find_small(table, address);
    if (holds(block, address))
        return block;
    if (!index->built) {
        index->built = true;
        for (struct live_block *each = NULL; (each = block_table_next(table, each));)
            if (interior_wants(index, each->size))
                interior_add(index, each);
    }
    return find_large(index, table, address);
}
