// A little of everything that reports show, in known amounts. With an argument, that is the name of
// everything that can be named.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include <holdup.h>

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

__attribute__((noinline)) static void churn(void)
{
    for (int round = 0; round < 1000; round++) {
        block = malloc(100);
        free(block);
    }
}

__attribute__((noinline)) static void leak(void)
{
    for (int round = 0; round < 7; round++)
        block = malloc(3000);
}

__attribute__((noinline)) static void *wait_for_table(void *unused)
{
    holdup_thread_name("waiter");
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
    return unused;
}

__attribute__((noinline)) static void hold_table(void)
{
    pthread_t waiter;
    pthread_mutex_lock(&table_lock);
    pthread_create(&waiter, NULL, wait_for_table, NULL);
    // glibc's mark for a mutex that has a waiter.
    while (__atomic_load_n(&table_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    usleep(20000);
    pthread_mutex_unlock(&table_lock);
    pthread_join(waiter, NULL);
}

__attribute__((noinline)) static void use_name(const char *name)
{
    static char pool[64];
    HOLDUP_ZONE_DYNAMIC(name);
    holdup_thread_name(name);
    holdup_message(name);
    holdup_plot(name, 1.5);
    holdup_sample(name, 5);
    holdup_alloc_named(pool, sizeof pool, name);
    holdup_frame_mark(name);
    usleep(1000);
    holdup_frame_mark(name);
}

int main(int count, char **arguments)
{
    if (count > 1)
        holdup_lock_name(&table_lock, arguments[1]);
    {
        HOLDUP_ZONE("request");
        churn();
        use_name(count > 1 ? arguments[1] : "worker 7");
    }
    leak();
    hold_table();
    return 3;
}
