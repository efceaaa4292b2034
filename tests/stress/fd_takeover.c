// Servers and shells close the descriptors they did not open and dup2 their own
// files onto low and high numbers. Only they may read, write or close those.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/stress/churn.h"

int main(void)
{
    struct rlimit limit;
    struct stat info;
    churn(2000);
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    int top = limit.rlim_cur < 65536 ? limit.rlim_cur : 65536;
    if (close_range(3, ~0U, 0) != 0)
        closefrom(3);
    CHECK(memfd_create("journal", 0) == 3);
    CHECK(write(3, "journal", 7) == 7 && lseek(3, 0, SEEK_SET) == 0);
    for (int fd = 4; fd < top; fd++)
        if (fd < 1100 || fd >= top - 100)
            CHECK(dup2(3, fd) == fd);
    churn(20000);
    usleep(100000);
    CHECK(fstat(3, &info) == 0 && info.st_size == 7);
    CHECK(lseek(3, 0, SEEK_CUR) == 0);
    for (int fd = 3; fd < top; fd++)
        if (fd < 1100 || fd >= top - 100)
            CHECK(close(fd) == 0);
    puts("ok");
}
