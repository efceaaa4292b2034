// A server under a low RLIMIT_NOFILE budgets for every descriptor it is allowed,
// and keeps allocating, locking and exiting cleanly with none to spare.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/stress/churn.h"

int main(void)
{
    struct rlimit limit = {16, 16};
    int spare = 0, opened = 0;
    for (int fd = 0; fd < 16; fd++)
        spare += fcntl(fd, F_GETFD) == -1;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    churn(5000);
    while (open("/dev/null", O_RDONLY) >= 0)
        opened++;
    CHECK(errno == EMFILE && opened == spare);
    churn(5000);
    puts("ok");
}
