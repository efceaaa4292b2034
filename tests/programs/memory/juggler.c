// Threads keep moving blocks between tables, registers and realloc, and lose none. It prints its
// pid, and ends with its input.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 3, SLOTS = 64 };

static void *juggle(void *unused)
{
    void *volatile *table = calloc(SLOTS, sizeof *table);
    for (size_t turn = 0; table; turn++) {
        void *held = table[turn % SLOTS];
        table[turn % SLOTS] = NULL;
        if (turn % 16 == 0)
            usleep(100);
        table = realloc((void *)table, (SLOTS + turn % 7 * 300) * sizeof *table);
        table[turn % SLOTS] = malloc(40 + turn % 100);
        free(held);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&thread, NULL, juggle, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    return getchar() != EOF;
}
