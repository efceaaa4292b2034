// Turns on jemalloc's background threads, as Redis does. jemalloc creates them under the lock of
// mallctl, and creating a thread allocates.
#include <jemalloc/jemalloc.h>
#include <stdbool.h>
#include <stdio.h>

#include "tests/stress/check.h"

int main(void)
{
    bool enable = true;
    usleep(500000); // So that the allocator's figures are due at the next allocation.
    CHECK(mallctl("background_thread", NULL, NULL, &enable, sizeof enable) == 0);
    puts("ok");
}
