#include "runtime/shared/base/map.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"

enum { FIRST_CAPACITY = 16 };

static struct map_entry *entry_for(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, index = hash_word(key) & mask;
    while (map->entries[index].value && map->entries[index].key != key)
        index = (index + 1) & mask;
    return &map->entries[index];
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    map->entries = memory_zeroed(map->capacity, sizeof *map->entries);
    MAP_FOR_EACH (entry, &old)
        *entry_for(map, entry->key) = *entry;
    free(old.entries);
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (map->count * 2 >= map->capacity)
        grow(map);
    struct map_entry *entry = entry_for(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
}

uint64_t map_remove(struct map *map, uint64_t key)
{
    if (!map->capacity)
        return 0;
    size_t mask = map->capacity - 1, hole = (size_t)(entry_for(map, key) - map->entries);
    uint64_t value = map->entries[hole].value;
    if (!value)
        return 0;
    // Shifting later entries back leaves no tombstones, so a map that churns stays fast.
    for (size_t next = (hole + 1) & mask; map->entries[next].value; next = (next + 1) & mask) {
        size_t home = hash_word(map->entries[next].key) & mask;
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
    return value;
}

struct map_entry *map_next(const struct map *map, struct map_entry *previous)
{
    size_t index = previous ? (size_t)(previous - map->entries) + 1 : 0;
    for (; index < map->capacity; index++)
        if (map->entries[index].value)
            return &map->entries[index];
    return NULL;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
