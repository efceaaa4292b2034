// A program replaces only the basic operator new and delete. The standard
// makes the array and nothrow forms forward to those replacements.
#include <new>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/check.h"

static int created, destroyed;
static void *volatile block;

[[gnu::noinline]] void *operator new(size_t size)
{
    char *raw = static_cast<char *>(malloc(size + 16));
    if (!raw)
        throw std::bad_alloc();
    created++;
    return raw + 16;
}

[[gnu::noinline]] void operator delete(void *pointer) noexcept
{
    if (pointer) {
        destroyed++;
        free(static_cast<char *>(pointer) - 16);
    }
}

void operator delete(void *pointer, size_t) noexcept
{
    operator delete(pointer);
}

int main()
{
    CHECK(created == 0);
    for (int i = 1; i <= 1000; i++) {
        block = operator new[](4000);
        operator delete[](block);
        block = operator new(4000, std::nothrow);
        operator delete(block, std::nothrow);
        CHECK(created == 2 * i && destroyed == 2 * i);
    }
    puts("ok");
}
