// Makes holdup stand for the program towards its caller: passes signals on, stops when the program
// is stopped, and learns its exit status. All signals must be blocked.
#pragma once

#include <stdbool.h>

#include "tools/collect/collector.h"
#include "tools/collect/launch/program.h"
#include "tools/collect/launch/witness.h"

struct relay {
    struct collector *collector;
    struct program *program; // With --follow-daemon, its pid moves on to each successor.
    struct poller_source signals;
    struct witnesses witnesses;
    uint64_t stop_is_asked_until; // By job control. The program may also ignore that.
    bool has_ended;
    bool asked_to_quit; // After the program's end.
    int wait_status;
};

// Takes over the witnesses.
void relay_start(struct relay *relay, struct collector *collector, struct program *program,
                 struct witnesses witnesses);
void relay_stop(struct relay *relay);
// The program's exit status. If a signal has killed it, the caller dies of that too, so that a
// shell or a service manager sees what it would without holdup. PID 1 cannot, and gets a shell's
// status.
int relay_exit_status(const struct relay *relay);
