// A service for --serve. It prints its pid, and then does what each line of its stdin begins with,
// and echoes the line when that is done.
#include <holdup.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP static __attribute__((noinline)) void

enum { BLOCKS = 1000, BLOCK_BYTES = 1000, ZONE_NAMES = 300, WORKERS = 2500, CHURNS = 1000000 };
enum { SPIN_NS = 500000000 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t waiter;
static void *volatile blocks[BLOCKS], *volatile last;

STEP keep_blocks(void)
{
    for (int index = 0; index < BLOCKS; index++)
        blocks[index] = malloc(BLOCK_BYTES);
}

STEP free_blocks(void)
{
    for (int index = 0; index < BLOCKS; index++)
        free(blocks[index]);
}

STEP churn(void)
{
    for (int round = 0; round < CHURNS; round++) {
        last = malloc(24);
        free(last);
    }
}

STEP spin(void)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int round = 0; round < CHURNS; round++)
            last = NULL;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < SPIN_NS);
}

static void *want_table(void *unused)
{
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
    return unused;
}

STEP hold_table(void)
{
    pthread_mutex_lock(&table_lock);
    pthread_create(&waiter, NULL, want_table, NULL);
    last = NULL;
}

STEP release_table(void)
{
    pthread_mutex_unlock(&table_lock);
    pthread_join(waiter, NULL);
}

STEP time_out(void)
{
    static sem_t never;
    struct timespec limit;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    sem_timedwait(&never, &limit);
}

STEP await_work(void)
{
    time_out();
    last = NULL;
}

STEP await_answer(void)
{
    HOLDUP_ZONE("request");
    time_out();
}

STEP mark_zones(void)
{
    for (int index = 0; index < ZONE_NAMES; index++) {
        char name[32];
        snprintf(name, sizeof name, "a\"b\\c\n\xff} %d", index);
        HOLDUP_ZONE_DYNAMIC(name);
        HOLDUP_FRAME_MARK();
    }
}

// More than the collector keeps for a reader that has stopped, even when it is compressed.
STEP make_noise(void)
{
    static char noise[4000];
    for (int round = 0; round < 25000; round++) {
        if (getrandom(noise, sizeof noise, 0) > 0)
            holdup_message_sized(noise, sizeof noise);
    }
}

STEP fork_workers(void)
{
    for (int index = 0; index < WORKERS; index++) {
        if (fork() == 0) {
            last = malloc(1 << 20);
            _exit(0);
        }
        wait(NULL);
    }
}

int main(void)
{
    static void (*const steps[128])(void) = {
        ['k'] = keep_blocks,   ['f'] = free_blocks,  ['c'] = churn,        ['h'] = hold_table,
        ['r'] = release_table, ['z'] = mark_zones,   ['w'] = fork_workers, ['s'] = spin,
        ['i'] = await_work,    ['p'] = await_answer, ['n'] = make_noise};
    char line[64];
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", getpid());
    while (fgets(line, sizeof line, stdin)) {
        steps[line[0] & 127]();
        fputs(line, stdout);
    }
    return 0;
}
