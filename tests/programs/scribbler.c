// Works for a while, and then overwrites parts of holdup's shared region, as a wild pointer would.
// Usage: scribbler SEED
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "tests/stress/churn.h"

static size_t find_region(unsigned char **start)
{
    char line[1024];
    uintptr_t low = 0, high = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && !low && fgets(line, sizeof line, maps))
        if (strstr(line, "/memfd:") && strstr(line, "rw-s"))
            CHECK(sscanf(line, "%lx-%lx", &low, &high) == 2);
    CHECK(low && fclose(maps) == 0);
    *start = (unsigned char *)low;
    return high - low;
}

int main(int argc, char **argv)
{
    unsigned char *region;
    size_t size = find_region(&region);
    CHECK(argc == 2);
    unsigned seed = atoi(argv[1]);
    srandom(seed);
    churn(20000);
    // The region's bookkeeping is at its start, so each round keeps to a smaller part of it.
    for (size_t part = size; part >= 256; part /= 2) {
        for (int i = 0; i < 2000; i++)
            region[random() % part] = seed % 2 ? random() : 0xff;
        usleep(5000);
    }
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    _exit(0);
}
