// Runs a command, and writes to a file the CPU seconds that it used without its children. For
// `holdup record`, that is the collector's time.
//
// Usage: own_cpu FILE COMMAND [ARGUMENT...]
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        errx(2, "usage: own_cpu FILE COMMAND [ARGUMENT...]");
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    // The clock can be read for as long as the child is not reaped.
    siginfo_t ending;
    clockid_t clock;
    struct timespec used;
    if (child < 0 || waitid(P_PID, child, &ending, WEXITED | WNOWAIT) != 0 ||
        clock_getcpuclockid(child, &clock) != 0 || clock_gettime(clock, &used) != 0)
        err(1, "cannot time %s", argv[2]);
    FILE *file = fopen(argv[1], "w");
    if (!file || fprintf(file, "%ld.%09ld\n", used.tv_sec, used.tv_nsec) < 0 || fclose(file) != 0)
        err(1, "%s", argv[1]);
    waitpid(child, NULL, 0); // So that its time is passed on to the parent.
    return ending.si_code == CLD_EXITED ? ending.si_status : 128 + ending.si_status;
}
