// A supervisor reaps with wait and waitpid(-1) until ECHILD.
// It must meet exactly the children that it started, and no others.
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/stress/churn.h"

int main(void)
{
    pid_t children[8], child;
    int status, reaped = 0;
    churn(2000);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    for (int i = 0; i < 8; i++) {
        CHECK((children[i] = fork()) >= 0);
        if (children[i] == 0) {
            churn(2000);
            exit(i);
        }
    }
    while ((child = wait(&status)) > 0) {
        CHECK(WIFEXITED(status) && WEXITSTATUS(status) < 8);
        CHECK(children[WEXITSTATUS(status)] == child);
        reaped++;
    }
    CHECK(errno == ECHILD && reaped == 8);
    puts("ok");
}
