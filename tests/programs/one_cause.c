// Faults with several symptoms. "table": each entry takes a value, a key and a node, while a log
// grows by itself. "crowd": workers on one CPU are preempted within a lock. "trickle": a little
// growth beside much waiting.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static

enum { ENTRIES = 1000, WORKERS = 16, ROUNDS = 30000, LOCKED_ROUNDS = 300000 };

static void *volatile kept;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_done;

FRAME void add_value(void)
{
    kept = malloc(2000);
}

FRAME void add_key(void)
{
    kept = malloc(100);
}

FRAME void add_node(void)
{
    kept = malloc(50);
}

FRAME void add_line(size_t bytes)
{
    kept = malloc(bytes);
}

static void fill_table(void)
{
    for (int entry = 0; entry < ENTRIES; entry++) {
        add_value();
        add_key();
        add_node();
        if (entry % 5 < 3)
            add_line(200);
        usleep(400);
    }
}

FRAME void compute(int rounds)
{
    for (volatile int round = 0; round < rounds; round++)
        continue;
}

// Two of the workers share the lock.
FRAME void *work(void *takes_lock)
{
    while (!is_done) {
        compute(ROUNDS);
        if (takes_lock) {
            pthread_mutex_lock(&lock);
            compute(LOCKED_ROUNDS);
            pthread_mutex_unlock(&lock);
        }
    }
    return NULL;
}

static void crowd(void)
{
    pthread_t threads[WORKERS];
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, work, i < 2 ? &lock : NULL);
    sleep(1);
    is_done = 1;
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
}

FRAME void *hold_briefly(void *unused)
{
    pthread_mutex_lock(&lock);
    usleep(300000);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void trickle(void)
{
    pthread_t first, second;
    pthread_create(&first, NULL, hold_briefly, NULL);
    pthread_create(&second, NULL, hold_briefly, NULL);
    for (int line = 0; line < ENTRIES; line++) {
        add_line(8);
        usleep(400);
    }
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

int main(int count, char **words)
{
    if (strcmp(words[count - 1], "table") == 0)
        fill_table();
    else if (strcmp(words[count - 1], "crowd") == 0)
        crowd();
    else
        trickle();
    return 0;
}
