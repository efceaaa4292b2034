// Runs the plug-in that early_loader.c has loaded. With OWN_MALLOC it replaces malloc too.
#include <stdio.h>
#include <stdlib.h>

#include "tests/stress/check.h"

extern int (*early_function)(void);

#ifdef OWN_MALLOC
void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
    return __libc_malloc(size);
}
#endif

int main(void)
{
    CHECK(early_function());
    puts("ok");
}
