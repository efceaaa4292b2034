// A pool that is built on realloc, and one block of it that cannot grow.
#include <holdup.h>

#include <stdlib.h>

static void *take(void *context, size_t size, size_t alignment)
{
    (void)context, (void)alignment;
    return malloc(size);
}

static void *resize(void *context, void *block, size_t old_size, size_t size)
{
    (void)context, (void)old_size;
    return realloc(block, size);
}

static const struct holdup_allocator pool = {sizeof pool, "pool", NULL, take, resize, NULL};

__attribute__((noinline)) static void *make(void)
{
    return holdup_allocator_alloc(&pool, 100, 1);
}

int main(void)
{
    void *block = make();
    for (int attempt = 0; attempt < 3; attempt++)
        if (holdup_allocator_realloc(&pool, block, 100, (size_t)1 << 60))
            return 1;
    return 0;
}
