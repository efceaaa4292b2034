// How a stress case fails. One that passes prints "ok" once, and exits with 0.
#pragma once

#include <err.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(c) ((c) ? (void)0 : (warnx("line %d: %s", __LINE__, #c), _exit(1)))

static inline void check_success_of(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
