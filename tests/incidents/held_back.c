// Sleeps that lie deep within work hold it back, and whoever waits for that work. The same sleeps
// in a thread's own loop are a timer, and a writer that waits for a busy flusher is only faster.
// Expect: -- retry => stall store_row limit
// Expect: -- timer => none
// Expect: -- heartbeat => none
// Expect: -- throttled => stall await_room flush_table take_token
// Expect: -- busy => not stall
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/select.h>
#include <time.h>

#define FRAME __attribute__((noipa)) static
#define NO_TAIL_CALL __asm__ volatile("")

enum { LAYERS = 7, TABLES = 10, PAUSE_NS = 80000000 };

static sem_t full, room, never;
static atomic_bool is_throttled;

FRAME void descend(int layers, void (*step)(void)) // NOLINT(misc-no-recursion)
{
    if (layers)
        descend(layers - 1, step);
    else
        step();
    NO_TAIL_CALL;
}

FRAME void store_row(void)
{
    for (int attempt = 0; attempt < TABLES; attempt++)
        select(0, NULL, NULL, NULL, &(struct timeval){0, PAUSE_NS / 1000});
}

FRAME void take_token(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + PAUSE_NS) / 1000000000;
    deadline.tv_nsec = (deadline.tv_nsec + PAUSE_NS) % 1000000000;
    sem_timedwait(&never, &deadline);
    NO_TAIL_CALL;
}

FRAME void compress(void)
{
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 40;)
        continue;
}

FRAME void flush_table(void)
{
    descend(LAYERS, is_throttled ? take_token : compress);
    sem_post(&room);
    NO_TAIL_CALL;
}

static void *flush(void *unused)
{
    for (int table = 0; table < TABLES && sem_wait(&full) == 0; table++)
        flush_table();
    return unused;
}

FRAME void await_room(void)
{
    sem_post(&full);
    sem_wait(&room);
    NO_TAIL_CALL;
}

// A timer of a framework, far down, which hands a job to the main thread at each tick.
static void *beat(void *unused)
{
    for (int table = 0; table < TABLES; table++) {
        descend(LAYERS, take_token);
        sem_post(&room);
    }
    descend(LAYERS, store_row);
    return unused;
}

int main(int count, char **words)
{
    const char *scenario = words[count - 1];
    if (strcmp(scenario, "retry") == 0 || strcmp(scenario, "timer") == 0) {
        descend(strcmp(scenario, "retry") == 0 ? LAYERS : 0, store_row);
        return 0;
    }
    pthread_t flusher;
    is_throttled = strcmp(scenario, "throttled") == 0;
    sem_init(&full, 0, 0);
    sem_init(&room, 0, 0);
    sem_init(&never, 0, 0);
    pthread_create(&flusher, NULL, strcmp(scenario, "heartbeat") == 0 ? beat : flush, NULL);
    for (int table = 0; table < TABLES; table++)
        descend(LAYERS, await_room);
    return pthread_join(flusher, NULL);
}
