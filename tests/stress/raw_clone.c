// Container runtimes make children with the clone system call and with _Fork. Neither runs the
// atfork handlers, and parent and child go on allocating at the same time.
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "tests/stress/churn.h"

static pid_t raw_clone(void)
{
    return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static void work_beside_child(pid_t (*make_child)(void))
{
    pid_t child = make_child();
    churn(3000);
    if (child == 0)
        _exit(0);
    check_success_of(child);
}

int main(void)
{
    churn(1000);
    work_beside_child(raw_clone);
    work_beside_child(_Fork);
    puts("ok");
}
