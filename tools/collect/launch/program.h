// Starts the program in two steps, so that its pid is known and the output proved before it runs.
// It gets the signal mask, the dispositions, the limits and the descriptors that holdup was given.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "tools/trace/failure.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

struct program {
    char *const *command;
    pid_t pid;
    int channel;
    sigset_t mask;
    struct sigaction child_action;
};

// Blocks every signal in the caller, and remembers how they were.
void program_prepare(struct program *program, char *const *command);
bool program_fork(struct program *program, const char *session, struct failure *failure);
// Lets it exec. Returns 0, or the exit status for a command that cannot run.
int program_release(struct program *program, struct failure *failure);
// Ends it before it has run.
void program_cancel(struct program *program);
