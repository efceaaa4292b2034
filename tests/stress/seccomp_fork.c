// A sandboxed server forks its workers under the filter, which allows only what fork, wait and the
// allocator need.
#include "tests/stress/churn.h"
#include "tests/stress/sandbox.h"

int main(void)
{
    churn(1); // The allocator seeds itself with getrandom on first use.
    ALLOW_ONLY(SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_madvise, SYS_futex, SYS_write,
               SYS_exit_group, SYS_clone, SYS_set_robust_list, SYS_wait4);
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        churn(2000);
        if (child == 0)
            exit(0);
        check_success_of(child);
    }
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
}
