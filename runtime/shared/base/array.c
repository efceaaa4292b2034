#include "runtime/shared/base/array.h"

#include <string.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/shared/base/memory.h"

void *array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t size)
{
    if (wanted > *capacity || !items) {
        *capacity = GREATER(wanted, *capacity * 2);
        items = memory_resize(items, *capacity, size);
    }
    if (wanted > *count) {
        memset((char *)items + *count * size, 0, (wanted - *count) * size);
        *count = wanted;
    }
    return items;
}
