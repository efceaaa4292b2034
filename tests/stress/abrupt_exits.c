// Processes leave through _exit, _Exit, quick_exit and abort. Each way gives
// an exact status, and none of them runs the atexit handlers.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/stress/churn.h"

static void must_not_run(void)
{
    syscall(SYS_exit_group, 99);
}
static void on_quick_exit(void)
{
    churn(100);
}
static void abort_now(int unused)
{
    (void)unused, abort();
}

static int status_after(void (*leave)(int))
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
        CHECK(atexit(must_not_run) == 0 && at_quick_exit(on_quick_exit) == 0);
        churn(2000);
        leave(5);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

int main(void)
{
    churn(2000);
    CHECK(status_after(_exit) == W_EXITCODE(5, 0));
    CHECK(status_after(_Exit) == W_EXITCODE(5, 0));
    CHECK(status_after(quick_exit) == W_EXITCODE(5, 0));
    CHECK(status_after(abort_now) == W_EXITCODE(0, SIGABRT));
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    _exit(0);
}
