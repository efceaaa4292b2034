// Something for the live view to watch, until its stdin ends: one large block, a site that churns,
// a site that grows, and a thread that waits for a lock which another never gives up.
#include <holdup.h>

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t stuck_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;

#define ALLOCATING(function, size)                       \
    static __attribute__((noinline)) void function(void) \
    {                                                    \
        block = malloc(size);                            \
    }

ALLOCATING(keep_large, 64 << 20)
ALLOCATING(churn, 24)
ALLOCATING(grow, 1000)

static __attribute__((noinline)) void hoard(void)
{
    pthread_mutex_lock(&stuck_lock);
    block = NULL;
}

static void *starve(void *unused)
{
    holdup_thread_name("star\033[31mved");
    pthread_mutex_lock(&stuck_lock);
    return unused;
}

// With "wait", it waits for a line before it does anything. With "old", it first churns for long.
int main(int count, char **arguments)
{
    pthread_t thread;
    const char *option = count > 1 ? arguments[1] : "";
    for (int round = 0; strcmp(option, "old") == 0 && round < 50000000; round++) {
        churn();
        free(block);
    }
    printf("%d\n", getpid());
    fflush(stdout);
    if (strcmp(option, "wait") == 0 && getchar() == EOF)
        return 1;
    holdup_thread_name("hoarder");
    keep_large();
    hoard();
    pthread_create(&thread, NULL, starve, NULL);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 10) == 0) {
        grow();
        for (int round = 0; round < 50; round++) {
            churn();
            free(block);
        }
    }
    return 0;
}
