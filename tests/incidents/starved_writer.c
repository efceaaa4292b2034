// Readers overlap on an rwlock, so the writer gets no turn for a second. With an argument the lock
// prefers writers.
// Expect: -- => writer_starvation publish_prices quote
// Expect: --mode light -- => writer_starvation publish_prices
// Expect: -- cured => not writer_starvation
#include <pthread.h>
#include <unistd.h>

enum { READERS = 6 };

static pthread_rwlock_t prices_lock = PTHREAD_RWLOCK_INITIALIZER;
static _Atomic int is_closed;

static void *quote(void *unused)
{
    while (!is_closed) {
        pthread_rwlock_rdlock(&prices_lock);
        usleep(4000);
        pthread_rwlock_unlock(&prices_lock);
    }
    return unused;
}

static void *publish_prices(void *unused)
{
    pthread_rwlock_wrlock(&prices_lock);
    pthread_rwlock_unlock(&prices_lock);
    return unused;
}

int main(int count, char **arguments)
{
    pthread_t threads[READERS + 1];
    (void)arguments;
    if (count > 1)
        prices_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    for (int i = 0; i <= READERS; i++) {
        pthread_create(&threads[i], NULL, i < READERS ? quote : publish_prices, NULL);
        usleep(10700);
    }
    sleep(1);
    is_closed = 1;
    for (int i = 0; i <= READERS; i++)
        pthread_join(threads[i], NULL);
}
