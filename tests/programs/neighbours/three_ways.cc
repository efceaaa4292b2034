// Allocates the same 200,000 blocks of 100 bytes in three ways.
#include <cstdlib>
#include <new>

enum { BLOCKS = 200000, SIZE = 100 };

static void *volatile block;

extern "C" __attribute__((noinline)) void by_malloc()
{
    for (int index = 0; index < BLOCKS; index++)
        free(block = malloc(SIZE));
}

extern "C" __attribute__((noinline)) void by_calloc()
{
    for (int index = 0; index < BLOCKS; index++)
        free(block = calloc(1, SIZE));
}

extern "C" __attribute__((noinline)) void by_new()
{
    for (int index = 0; index < BLOCKS; index++)
        operator delete(block = operator new(SIZE));
}

int main()
{
    by_malloc();
    by_calloc();
    by_new();
}
