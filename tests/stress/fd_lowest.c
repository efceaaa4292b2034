// Redirection code closes a descriptor and counts on open to return that same,
// lowest number, even while another thread allocates and locks.
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/stress/churn.h"

static atomic_int done;

static void *load(void *arg)
{
    churn(30000);
    done = 1;
    return arg;
}

int main(void)
{
    pthread_t thread;
    close(STDIN_FILENO);
    CHECK(pthread_create(&thread, NULL, load, NULL) == 0);
    do {
        churn(1);
        CHECK(open("/dev/null", O_RDONLY) == STDIN_FILENO);
        CHECK(close(STDIN_FILENO) == 0);
    } while (!done);
    CHECK(pthread_join(thread, NULL) == 0);
    puts("ok");
}
