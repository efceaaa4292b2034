// A daemon forks twice, calls setsid, leaves its directory, closes every
// descriptor and drops root. It then works on and exits normally.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/stress/churn.h"

static void become_daemon(void)
{
    CHECK(setsid() > 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child > 0)
        _exit(0);
    alarm(5); // Outside the caller's process group, nothing else would end a hang.
    CHECK(chdir("/") == 0);
    umask(077);
    closefrom(0);
    CHECK(open("/dev/null", O_RDWR) == 0 && dup(0) == 1 && dup(0) == 2);
    if (geteuid() == 0) // EINVAL: a user namespace that does not map the id.
        CHECK((setgid(65534) == 0 && setuid(65534) == 0) || errno == EINVAL);
}

int main(void)
{
    int status;
    churn(2000);
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    pid_t child = fork();
    if (child == 0) {
        become_daemon();
        churn(5000);
        CHECK(open("/dev/null", O_RDONLY) == 3);
        exit(9);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    CHECK(wait(&status) > 0 && status == W_EXITCODE(9, 0));
    puts("ok");
}
