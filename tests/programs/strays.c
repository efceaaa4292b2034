// Processes that a collector can easily lose sight of. The argument names the kind.
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/stress/check.h"

enum { SANDBOXES = 8, BLOCKS = 100 };

static void *volatile block;

static __attribute__((noinline)) void keep_blocks(void)
{
    for (int i = 0; i < BLOCKS; i++)
        block = malloc(100);
}

static void run_sandbox(int start, int number)
{
    char nothing;
    CHECK(read(start, &nothing, 1) == 0 && unshare(CLONE_NEWPID) == 0);
    pid_t child = fork();
    if (child) {
        check_success_of(child);
    } else if (number % 2) {
        usleep(100000);
        keep_blocks();
    }
    _exit(0);
}

// They start at once, each has the pid 1, and half of them end before anybody can look for them.
static void run_sandboxes(void)
{
    int start[2], status;
    CHECK(pipe(start) == 0);
    for (int number = 0; number < SANDBOXES; number++)
        if (fork() == 0) {
            close(start[1]);
            run_sandbox(start[0], number);
        }
    close(start[1]);
    while (wait(&status) > 0)
        CHECK(status == 0);
}

static void *outlive_main(void *main_thread)
{
    CHECK(pthread_join(*(pthread_t *)main_thread, NULL) == 0);
    keep_blocks();
    dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
    getchar();
    return NULL;
}

int main(int count, char **arguments)
{
    static pthread_t main_thread, other;
    CHECK(count >= 2);
    if (strcmp(arguments[1], "sandboxes") == 0) {
        run_sandboxes();
    } else if (strcmp(arguments[1], "popen") == 0) {
        CHECK(popen(arguments[2], "w")); // NOLINT(cert-env33-c)
    } else if (strcmp(arguments[1], "headless") == 0) {
        main_thread = pthread_self();
        CHECK(pthread_create(&other, NULL, outlive_main, &main_thread) == 0);
        pthread_exit(NULL);
    } else {
        keep_blocks();
    }
}
