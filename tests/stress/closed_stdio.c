// A launcher starts a program with descriptors 0 to 2 closed. The program finds them still free.
#include <fcntl.h>

#include "tests/stress/churn.h"

enum { SAVED_STDOUT = 20 };

int main(int argc, char **argv)
{
    churn(1000);
    if (argc == 1) {
        CHECK(dup2(STDOUT_FILENO, SAVED_STDOUT) == SAVED_STDOUT && close_range(0, 2, 0) == 0);
        CHECK(execl("/proc/self/exe", argv[0], "closed", NULL) != -1);
    }
    for (int expected = 0; expected < 5; expected++)
        CHECK(open("/dev/null", O_RDWR) == expected);
    CHECK(write(SAVED_STDOUT, "ok\n", 3) == 3);
}
