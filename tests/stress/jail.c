// A sandbox takes namespaces of its own and an empty root, as far as the system allows. Its first
// child is then process 1, and has neither /proc nor the network.
#include <sched.h>
#include <stdio.h>

#include "tests/stress/churn.h"

static void enter_jail(void)
{
    char root[] = "/tmp/holdup-jail.XXXXXX";
    CHECK(mkdtemp(root) && chdir(root) == 0 && rmdir(root) == 0);
    int user = geteuid() == 0 ? 0 : CLONE_NEWUSER;
    if (unshare(user | CLONE_NEWPID | CLONE_NEWNET) == 0)
        CHECK(chroot(".") == 0);
}

int main(void)
{
    churn(1000);
    enter_jail();
    pid_t child = fork();
    churn(3000);
    if (child == 0)
        exit(0);
    check_success_of(child);
    puts("ok");
}
