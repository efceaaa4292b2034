// Keeps many blocks of the size that the argument gives. With 0 it leaks them over time instead,
// so that live bytes never grow.
// Expect: -- 8 => allocator_overhead add_item jemalloc
// Expect: -- 64 => not allocator_overhead fragmentation
// Expect: -- 0 => steady_growth add_item
#include <stdlib.h>
#include <unistd.h>

static void *volatile item;

__attribute__((noinline, noclone)) static void add_item(size_t size)
{
    item = malloc(size);
    if (size)
        *(volatile char *)item = 1;
}

int main(int count, char **arguments)
{
    size_t size = strtoul(arguments[count - 1], NULL, 10);
    for (int round = 0; round < 200; round++) {
        for (int i = 0; i < (size ? 3000 : 200); i++)
            add_item(size);
        if (!size)
            usleep(6000);
    }
    usleep(size ? 400000 : 0);
    return 0;
}
