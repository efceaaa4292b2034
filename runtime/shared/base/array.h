// Typed, growable arrays. A zeroed one is empty; growing moves the items. Never for a hook.
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

// Extends the array to at least `wanted` items. New items are zeroed.
#define ARRAY_EXTEND(array, wanted)                                                               \
    ((array)->items = array_extend((array)->items, &(array)->count, &(array)->capacity, (wanted), \
                                   sizeof(__typeof__(*(array)->items))))

// Appends a zeroed item and returns its address.
#define ARRAY_ADD(array) \
    (ARRAY_EXTEND(array, (array)->count + 1), &(array)->items[(array)->count - 1])

#define ARRAY_FOR_EACH(item, array)                            \
    for (__typeof__(*(array)->items) *(item) = (array)->items; \
         (item) && (item) < (array)->items + (array)->count; (item)++)

#define ARRAY_SORT(array, compare)                                                             \
    ((array)->count                                                                            \
         ? qsort((array)->items, (array)->count, sizeof(__typeof__(*(array)->items)), compare) \
         : (void)0)

#define ARRAY_FREE(array) \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

void *array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));
