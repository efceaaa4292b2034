// Each process forks and exits at once, twenty times over, so every child works as an orphan.
#include <stdio.h>

#include "tests/stress/churn.h"

int main(void)
{
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    if (fork() == 0) {
        for (int generation = 0; generation < 20; generation++) {
            if (fork() != 0)
                _exit(0);
            churn(100);
        }
        _exit(write(ends[1], "", 1) != 1);
    }
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 0);
    puts("ok");
}
