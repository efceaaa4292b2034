// An allocator that is linked into the executable, under the name ENTRY_POINT.
#include <stddef.h>

#ifndef ENTRY_POINT
#define ENTRY_POINT je_malloc
#endif

__attribute__((noinline)) void *ENTRY_POINT(size_t size)
{
    static _Alignas(16) char arena[1 << 20];
    static size_t used;
    if (size > sizeof arena - used)
        return NULL;
    void *block = arena + used;
    used += (size + 15) / 16 * 16;
    return block;
}

int main(void)
{
    void *volatile block = ENTRY_POINT(100);
    return !block;
}
