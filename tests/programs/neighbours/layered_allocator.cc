// An allocator whose operator new and calloc call its own malloc, as jemalloc 5.2's new does.
#include <cstddef>
#include <cstring>

extern "C" {
void *__libc_malloc(size_t size); // NOLINT(bugprone-reserved-identifier)
void free(void *block) noexcept;

void *malloc(size_t size) noexcept
{
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) noexcept
{
    void *block = malloc(count * size);
    return block ? memset(block, 0, count * size) : block;
}
}

void *operator new(size_t size)
{
    return malloc(size);
}

void operator delete(void *block) noexcept
{
    free(block);
}
