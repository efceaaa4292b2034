// A hash map from any 64-bit key to a non-zero 64-bit value: an index plus one, or a pointer.
// A zeroed map is empty. Never for a hook.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/hash.h"

struct map_entry {
    uint64_t key;
    uint64_t value; // 0 marks a vacant entry.
};

struct map {
    struct map_entry *entries;
    size_t count;
    size_t capacity;
};

// The map must not change during the loop.
#define MAP_FOR_EACH(entry, map) \
    for (struct map_entry * (entry) = map_next(map, NULL); (entry); (entry) = map_next(map, entry))

// Returns 0 where the key is absent.
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    if (!map->capacity)
        return 0;
    size_t mask = map->capacity - 1, index = hash_word(key) & mask;
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & mask;
    return map->entries[index].value;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
    return (void *)(uintptr_t)map_get(map, key);
}

static inline uint64_t map_pair_key(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

void map_put(struct map *map, uint64_t key, uint64_t value);
// Returns the value that was removed, or 0.
uint64_t map_remove(struct map *map, uint64_t key);
struct map_entry *map_next(const struct map *map, struct map_entry *previous);
void map_free(struct map *map);

static inline void map_put_pointer(struct map *map, uint64_t key, void *value)
{
    map_put(map, key, (uintptr_t)value);
}
