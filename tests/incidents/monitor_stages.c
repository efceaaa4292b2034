// A reader runs ahead of a busy worker until it has no buffer left. Each change of the count is
// signalled from one function, the taking too, which does not make that a pool in short supply.
// Expect: -- => not stall
#include <pthread.h>
#include <time.h>

#define FRAME __attribute__((noipa)) static

enum { BUFFERS = 2, BLOCKS = 30 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int filled;

FRAME void await_other_than(int count)
{
    pthread_mutex_lock(&lock);
    while (filled == count)
        pthread_cond_wait(&changed, &lock);
}

FRAME void change_by(int difference)
{
    filled += difference;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void *work(void *unused)
{
    for (int block = 0; block < BLOCKS; block++) {
        for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 100;)
            continue;
        await_other_than(0);
        change_by(-1);
    }
    return unused;
}

int main(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, work, NULL);
    for (int block = 0; block < BLOCKS; block++) {
        await_other_than(BUFFERS);
        change_by(1);
    }
    return pthread_join(worker, NULL);
}
