// Starts short-lived children one after another, as a shell script or a forking server does.
//
// Usage: children fork|exec COUNT
// Prints the wall-clock microseconds for each, from the fork until it has been waited for.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char **argv)
{
    int count = argc == 3 ? atoi(argv[2]) : 0, status;
    if (count < 1) {
        fputs("usage: children fork|exec COUNT\n", stderr);
        return 2;
    }
    double start = now_us();
    for (int i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0 && strcmp(argv[1], "exec") == 0)
            exit(execl("/bin/true", "true", NULL));
        if (child == 0)
            exit(0);
        if (waitpid(child, &status, 0) != child || status != 0)
            return 1;
    }
    printf("us_per_child %.1f\n", (now_us() - start) / count);
}
