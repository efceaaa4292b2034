#include "tools/collect/launch/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/collect/clock.h"
#include "tools/collect/descriptors.h"

#define WITNESS_NAME "signal-witness"
// A supervisor signals the members of a cgroup one by one.
#define SIGNAL_DELAY (20 * MILLISECOND)
#define ANSWER_PATIENCE (500 * MILLISECOND)

enum { SWEEP_INTERVAL_MS = 4 };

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

static int open_channel(int *far_end)
{
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    *far_end = ends[1];
    return ends[0];
}

// A grandchild, so that the program is holdup's only child for whoever looks for it.
static void fork_witness(int channel, bool leaves_group)
{
    if (fork() != 0)
        return;
    if (leaves_group)
        setpgid(0, 0);
    descriptors_keep_only(&channel, 1);
    answer_questions(channel);
    _exit(0);
}

struct witnesses witnesses_start(char *const *command)
{
    int inside, outside;
    struct witnesses witnesses = {open_channel(&inside), open_channel(&outside)};
    pid_t parent = fork();
    if (parent == 0) {
        take_another_name(command);
        fork_witness(inside, false);
        fork_witness(outside, true);
        _exit(0);
    }
    if (parent > 0)
        waitpid(parent, NULL, 0);
    close(inside);
    close(outside);
    return witnesses;
}

void witnesses_stop(struct witnesses witnesses)
{
    close(witnesses.in_group);
    close(witnesses.outside_group);
}

bool witness_has_seen(int witness, int signal, pid_t sender, struct drain *drain)
{
    static unsigned questions;
    struct question question = {.number = ++questions, .signal = signal, .sender = sender};
    if (send(witness, &question, sizeof question, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return false;
    for (uint64_t deadline = clock_now() + ANSWER_PATIENCE; clock_now() < deadline;) {
        if (poll(&(struct pollfd){.fd = witness, .events = POLLIN}, 1, SWEEP_INTERVAL_MS) <= 0)
            drain_sweep(drain);
        else if (recv(witness, &question, sizeof question, 0) != sizeof question)
            return false;
        else if (question.number == questions)
            return question.seen;
    }
    return false;
}
