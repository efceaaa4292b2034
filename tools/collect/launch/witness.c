#include "tools/collect/launch/witness.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/collect/clock.h"
#include "tools/collect/descriptors.h"

#define WITNESS_NAME "signal-witness"
// A supervisor signals the members of a cgroup one by one.
#define SIGNAL_DELAY (20 * MILLISECOND)

enum { ANSWER_PATIENCE_US = 500000 };

struct question {
    unsigned number;
    int signal;
    pid_t sender;
    int seen;
};

// Whoever signals holdup by its name must not hit the witness, or the program would miss it.
static void take_another_name(char *const *command)
{
    while (command[1])
        command++;
    size_t size = (size_t)(*command + strlen(*command) - program_invocation_name);
    memset(program_invocation_name, 0, size);
    snprintf(program_invocation_name, size + 1, "%s", WITNESS_NAME);
    prctl(PR_SET_NAME, WITNESS_NAME);
}

static bool take_signal(int signal, pid_t sender)
{
    sigset_t wanted;
    siginfo_t info;
    sigemptyset(&wanted);
    sigaddset(&wanted, signal);
    while (sigtimedwait(&wanted, &info, &(struct timespec){.tv_nsec = SIGNAL_DELAY}) == signal)
        if (info.si_pid == sender)
            return true;
    return false;
}

static void answer_questions(int channel)
{
    struct question question;
    while (recv(channel, &question, sizeof question, 0) == sizeof question) {
        question.seen = take_signal(question.signal, question.sender);
        send(channel, &question, sizeof question, MSG_NOSIGNAL);
    }
}

int witness_start(char *const *command)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    // A grandchild, so that the program is holdup's only child for whoever looks for it.
    if (fork() == 0) {
        take_another_name(command);
        if (fork() == 0) {
            descriptors_keep_only(&ends[1], 1);
            answer_questions(ends[1]);
        }
        _exit(0);
    }
    close(ends[1]);
    struct timeval patience = {.tv_usec = ANSWER_PATIENCE_US};
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return ends[0];
}

bool witness_has_seen(int witness, int signal, pid_t sender)
{
    static unsigned questions;
    struct question question = {.number = ++questions, .signal = signal, .sender = sender};
    if (send(witness, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return false;
    while (recv(witness, &question, sizeof question, 0) == sizeof question)
        if (question.number == questions)
            return question.seen;
    return false;
}
