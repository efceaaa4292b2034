// A worker that writes no files sets RLIMIT_FSIZE to zero. From then until it
// is gone, any write to a regular file would kill it with SIGXFSZ.
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/stress/churn.h"

int main(void)
{
    struct rlimit saved, none;
    CHECK(getrlimit(RLIMIT_FSIZE, &saved) == 0);
    none = (struct rlimit){0, saved.rlim_max};
    CHECK(setrlimit(RLIMIT_FSIZE, &none) == 0);
    churn(20000);
    usleep(50000);
    CHECK(setrlimit(RLIMIT_FSIZE, &saved) == 0); // Standard output may be a file.
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    CHECK(setrlimit(RLIMIT_FSIZE, &none) == 0);
}
