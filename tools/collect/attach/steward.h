// The process that does all tracing for `holdup attach`.
//
// A process of its own, for two reasons. The collector must not wait for a thread that will not
// stop. And where holdup is killed, this one ends its visit in good order, and detaches.
#pragma once

#include "tools/collect/attach/visit.h"
#include "tools/collect/session.h"

#define STEWARD_NAME "attach-steward"

struct steward {
    pid_t pid;
    int socket;
};

// Forks, so it comes before the collector has threads or descriptors.
bool steward_start(struct steward *steward, const struct session *session, bool despite_seccomp,
                   struct failure *failure);
// One at a time. `process` is the number that the recording has given it.
void steward_ask_to_load(const struct steward *steward, pid_t pid, uint32_t process,
                         bool is_one_of_many);
// Never waits. False while there is no answer.
bool steward_take_answer(const struct steward *steward, struct visit_result *result);
// Has it detach from all that it has loaded into, and from their children. False if it is still at
// it.
bool steward_dismiss(const struct steward *steward);
