// Has an allocator of its own, without reallocarray, which the C library builds on realloc.
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);
// NOLINTEND(bugprone-reserved-identifier)

void *malloc(size_t size)
{
    return __libc_malloc(size);
}

void *realloc(void *block, size_t size)
{
    return __libc_realloc(block, size);
}

void free(void *block)
{
    __libc_free(block);
}

int main(void)
{
    void *volatile block = reallocarray(NULL, 10, 100);
    free(block);
    return 0;
}
