// Forks again and again while another thread renames a lock. Each child uses the named lock, and
// names one of its own.
#include <holdup.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "tests/stress/check.h"

enum { CHILDREN = 40 };

static pthread_mutex_t inherited = PTHREAD_MUTEX_INITIALIZER, own = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_begun, is_forking, is_done;

static void *rename_while_forking(void *unused)
{
    while (!is_done) {
        has_begun = is_forking;
        if (has_begun)
            holdup_lock_name(&inherited, "inherited");
        else
            sched_yield();
    }
    return unused;
}

static void use(pthread_mutex_t *lock)
{
    CHECK(pthread_mutex_lock(lock) == 0 && pthread_mutex_unlock(lock) == 0);
}

int main(void)
{
    pthread_t thread;
    holdup_lock_name(&inherited, "inherited");
    CHECK(pthread_create(&thread, NULL, rename_while_forking, NULL) == 0);
    for (int index = 0; index < CHILDREN; index++) {
        for (is_forking = true; !has_begun;)
            sched_yield();
        pid_t child = fork();
        is_forking = false;
        if (child == 0) {
            holdup_lock_name(&own, "own");
            use(&inherited);
            use(&own);
            _exit(0);
        }
        check_success_of(child);
    }
    is_done = true;
    return pthread_join(thread, NULL);
}
