// Leaves 1 GiB in 10 million blocks for a leak check: a table of chains, of which one in a hundred
// is lost. It prints the time at which it exits.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BLOCKS = 10000000, BLOCK_BYTES = 108, CHAINS = 1000000 };

static void *volatile chains[CHAINS];

int main(void)
{
    for (unsigned long i = 0; i < BLOCKS; i++) {
        void **block = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
        *block = chains[i * 7919 % CHAINS];
        chains[i * 7919 % CHAINS] = block;
    }
    for (int i = 0; i < CHAINS; i += 100)
        chains[i] = NULL;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%ld.%09ld\n", now.tv_sec, now.tv_nsec);
    return 0;
}
