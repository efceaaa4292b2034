// Requests take 0.2 ms under a lock, which a flush keeps for 50 ms, twice in three seconds. Its
// unlock is a tail call, and it is called through a pointer. With an argument, the lock is behind
// wrappers.
// Expect: -- => long_hold flush_table
// Expect: --mode light -- => long_hold flush_table
// Expect: --mode light -- wrapped => long_hold flush_wrapped
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT_APART __attribute__((noinline))

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_over;

static KEPT_APART void lock_table(void)
{
    if (pthread_mutex_lock(&table_lock))
        abort();
}

static KEPT_APART void unlock_table(void)
{
    if (pthread_mutex_unlock(&table_lock))
        abort();
}

static KEPT_APART void flush_table(void)
{
    pthread_mutex_lock(&table_lock);
    usleep(50000);
    pthread_mutex_unlock(&table_lock);
}

static KEPT_APART void flush_wrapped(void)
{
    lock_table();
    usleep(50000);
    unlock_table();
}

static void *serve(void *unused)
{
    while (!is_over) {
        pthread_mutex_lock(&table_lock);
        pthread_mutex_unlock(&table_lock);
        usleep(200);
    }
    return unused;
}

int main(int count, char **arguments)
{
    void (*volatile flush)(void) = count > 1 && arguments[1] ? flush_wrapped : flush_table;
    pthread_t server;
    pthread_create(&server, NULL, serve, NULL);
    for (int i = 0; i < 2; i++) {
        usleep(1500000);
        flush();
    }
    is_over = 1;
    return pthread_join(server, NULL);
}
