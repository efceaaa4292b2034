// Sandbox launchers must be single-threaded: they count their threads, and the
// kernel answers EINVAL to unshare(CLONE_NEWUSER) if there is a second one.
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/stress/churn.h"

int main(void)
{
    struct stat tasks;
    churn(5000);
    // Other errors only mean that the system forbids user namespaces.
    if (access("/proc/self/ns/user", F_OK) == 0)
        CHECK(unshare(CLONE_NEWUSER) == 0 || errno != EINVAL);
    churn(5000);
    CHECK(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 2 + 1);
    CHECK(__libc_single_threaded);
    puts("ok");
}
