// A sandboxed service starts its threads under the filter. They contend for a mutex, and end.
#include "tests/stress/churn.h"
#include "tests/stress/sandbox.h"

static void *work(void *arg)
{
    churn(5000);
    return arg;
}

int main(void)
{
    pthread_t threads[4];
    churn(1); // The allocator seeds itself with getrandom on first use.
    ALLOW_ONLY(SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_madvise, SYS_futex, SYS_write,
               SYS_exit_group, SYS_clone3, SYS_clone, SYS_mprotect, SYS_rt_sigaction,
               SYS_rt_sigprocmask, SYS_set_robust_list, SYS_rseq, SYS_exit);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
}
