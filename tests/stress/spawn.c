// Build tools run commands through vfork, posix_spawn, system and popen, and
// rely on the exact exit status and the exact output of each command.
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/stress/check.h"

static int status_of(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int run_vfork(const char *path, char **argv)
{
    pid_t child = vfork();
    if (child == 0) {
        execv(path, argv);
        _exit(127);
    }
    return status_of(child);
}

int main(void)
{
    char *argv[] = {"sh", "-c", "exit 3", NULL};
    for (int i = 0; i < 3; i++) {
        pid_t child;
        CHECK(run_vfork("/bin/sh", argv) == 3);
        CHECK(run_vfork("/dev/null/missing", argv) == 127);
        CHECK(posix_spawn(&child, "/bin/sh", NULL, NULL, argv, environ) == 0);
        CHECK(status_of(child) == 3);
        CHECK(system("exit 4") == W_EXITCODE(4, 0));

        char *output = calloc(1, 1 << 16);
        FILE *stream = popen("/bin/echo hello 2>&1", "r");
        CHECK(output && stream && fread(output, 1, (1 << 16) - 1, stream) > 0);
        CHECK(pclose(stream) == 0 && strcmp(output, "hello\n") == 0);
        free(output);
    }
    puts("ok");
}
