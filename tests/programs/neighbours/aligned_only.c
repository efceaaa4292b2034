// An allocator that has aligned_alloc and no posix_memalign, and refuses blocks that are not its
// own.
#include <stdlib.h>
#include <string.h>

enum { HEADER = 16 };

static _Alignas(4096) char heap[16 << 20];
static size_t used;

void *aligned_alloc(size_t alignment, size_t size)
{
    size_t start = (used + HEADER + alignment - 1) & -alignment;
    used = start + size;
    memcpy(heap + start - sizeof size, &size, sizeof size);
    return heap + start;
}

void *malloc(size_t size)
{
    return aligned_alloc(HEADER, size);
}

void *calloc(size_t count, size_t size)
{
    return aligned_alloc(HEADER, count * size);
}

void *realloc(void *block, size_t size)
{
    size_t old_size = block ? ((size_t *)block)[-1] : 0;
    void *moved = aligned_alloc(HEADER, size);
    return block ? memcpy(moved, block, old_size < size ? old_size : size) : moved;
}

void free(void *block)
{
    if (block && (size_t)((char *)block - heap) >= sizeof heap)
        abort();
}
