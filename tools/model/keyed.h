// Typed arrays whose items can also be found by a 64-bit key. A zeroed one is empty. Items stay in
// the order of their first use, and move as it grows; ARRAY_FOR_EACH visits them.
#pragma once

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/map.h"

#define KEYED(type)       \
    struct {              \
        type *items;      \
        size_t count;     \
        size_t capacity;  \
        struct map index; \
    }

// NULL where the key is absent.
#define KEYED_FIND(table, key)                           \
    ({                                                   \
        uint64_t found_ = map_get(&(table)->index, key); \
        found_ ? &(table)->items[found_ - 1] : NULL;     \
    })

// Adds a zeroed item where the key is absent.
#define KEYED_GET(table, key)                                           \
    ({                                                                  \
        size_t at_ = keyed_place(&(table)->index, key);                 \
        at_ < (table)->count ? &(table)->items[at_] : ARRAY_ADD(table); \
    })

#define KEYED_FREE(table) (map_free(&(table)->index), ARRAY_FREE(table))

static inline size_t keyed_place(struct map *index, uint64_t key)
{
    uint64_t found = map_get(index, key);
    if (found)
        return found - 1;
    map_put(index, key, index->count + 1);
    return index->count - 1;
}
