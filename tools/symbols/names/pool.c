#include "tools/symbols/names/pool.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"

const char *name_pool_add(struct name_pool *pool, struct text text)
{
    size_t length = text.length ? strnlen(text.bytes, text.length) : 0;
    if (!length)
        return NULL;
    uint64_t key = hash_bytes(0, text.bytes, length);
    for (const char *known; (known = map_get_pointer(&pool->strings, key)); key++)
        if (strncmp(known, text.bytes, length) == 0 && !known[length])
            return known;
    char *copy = memory_copy_text(text.bytes, length);
    map_put_pointer(&pool->strings, key, copy);
    return copy;
}

const char *name_pool_format(struct name_pool *pool, const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (length < 0)
        memory_exhausted();
    const char *name = name_pool_add(pool, text_of(string));
    free(string);
    return name;
}

void name_pool_free(struct name_pool *pool)
{
    MAP_FOR_EACH (entry, &pool->strings)
        free((void *)(uintptr_t)entry->value);
    map_free(&pool->strings);
}
