// Probes for jemalloc by a weak symbol, as libraries do. Where it is there, use_family makes five
// allocations of 7,500 bytes in all, mixing the two families, and leaks the last one of 500.
#include <stdio.h>
#include <stdlib.h>

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void *rallocx(void *block, size_t size, int flags);
WEAK void dallocx(void *block, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);

static void *volatile block;

__attribute__((noinline)) static void use_family(void)
{
    block = mallocx(1000, 0);
    block = rallocx(block, 2000, 0);
    dallocx(block, 0);
    block = malloc(3000);
    sdallocx(block, 3000, 0);
    block = mallocx(1000, 0);
    free(block);
    block = mallocx(500, 0);
}

int main(void)
{
    if (mallocx)
        use_family();
    puts(mallocx ? "jemalloc" : "another allocator");
}
