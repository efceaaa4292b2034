// Pool threads take turns at a large request. Each frees its rows but keeps a receipt that lies
// above them, so its arena stays as large as it ever was. Without the receipt, glibc trims it.
// Expect: -- => fragmentation MALLOC_ARENA_MAX keep_receipt
// Expect: --mode light -- => fragmentation MALLOC_ARENA_MAX
// Expect: -- tidy => not fragmentation
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 7, ROWS = 3000, ROW_BYTES = 4000 };

static sem_t is_served;
static void *volatile receipt;

__attribute__((noinline)) static void keep_receipt(void)
{
    receipt = malloc(1500);
}

static void *serve(void *is_tidy)
{
    char *volatile rows[ROWS];
    for (int i = 0; i < ROWS; i++)
        memset(rows[i] = malloc(ROW_BYTES), 1, ROW_BYTES);
    if (!is_tidy)
        keep_receipt();
    for (int i = 0; i < ROWS; i++)
        free(rows[i]);
    sem_post(&is_served);
    pause();
    return NULL;
}

int main(int count, char **arguments)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, serve, count > 1 ? arguments[1] : NULL);
        sem_wait(&is_served);
    }
    usleep(800000);
    return 0;
}
