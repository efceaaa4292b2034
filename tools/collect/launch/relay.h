// Makes holdup stand for the program towards its caller: passes signals on, stops when the program
// is stopped, and learns its exit status. All signals must be blocked.
#pragma once

#include <stdbool.h>

#include "tools/collect/collector.h"
#include "tools/collect/launch/program.h"

struct relay {
    struct collector *collector;
    const struct program *program;
    struct poller_source signals;
    int witness;
    bool asked_to_stop; // By job control, since the last SIGCONT.
    bool interrupted;   // By the terminal.
    bool has_ended;
    bool asked_to_quit; // After the program's end.
    int wait_status;
};

// Takes over the witness.
void relay_start(struct relay *relay, struct collector *collector, const struct program *program,
                 int witness);
void relay_stop(struct relay *relay);
// The program's status as a shell gives it. If Ctrl-C has killed the program, the caller dies of
// it too, since that is what ends a shell's loop.
int relay_exit_status(const struct relay *relay);
