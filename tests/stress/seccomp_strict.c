// A sandboxed decoder allows itself only the system calls that its allocator,
// its locks and its output need. Any other call kills the process.
#include <unistd.h>

#include "tests/stress/churn.h"
#include "tests/stress/sandbox.h"

int main(void)
{
    churn(1); // The allocator seeds itself with getrandom on first use.
    ALLOW_ONLY(SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_madvise, SYS_futex, SYS_write,
               SYS_exit_group);
    churn(20000);
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
}
