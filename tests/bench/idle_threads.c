// Prints the resident memory that each thread adds which has allocated, locked and gone to sleep.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { THREADS = 1000, ROUNDS = 200 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_idle;

static long resident_kib(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1)
        exit(1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE) / 1024;
}

static void *work_then_sleep(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&lock);
        void *volatile block = malloc(100);
        free(block);
        pthread_mutex_unlock(&lock);
    }
    pthread_barrier_wait(&all_idle);
    pause();
    return arg;
}

int main(void)
{
    long before = resident_kib();
    pthread_barrier_init(&all_idle, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, work_then_sleep, NULL) != 0)
            return 1;
    }
    pthread_barrier_wait(&all_idle);
    printf("kib_per_thread %.1f\n", (double)(resident_kib() - before) / THREADS);
}
