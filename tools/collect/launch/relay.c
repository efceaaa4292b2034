#include "tools/collect/launch/relay.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/collect/clock.h"

// A program may tidy up before it stops itself.
#define STOP_PATIENCE (2 * SECOND)

enum { SIGNALED_STATUS_BASE = 128 };

static void take_default_action(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

static bool owns_terminal(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (terminal < 0)
        return false;
    bool owns = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return owns;
}

static bool is_pending(int number)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, number);
}

static bool is_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool is_stop_pending(void)
{
    return is_pending(SIGTSTP) || is_pending(SIGTTIN) || is_pending(SIGTTOU);
}

// A stop and SIGCONT discard each other, also in the witness, which then seems not to have seen it.
static bool is_overtaken(int number)
{
    return is_stop(number) ? is_pending(SIGCONT) : number == SIGCONT && is_stop_pending();
}

// Only for job control: whoever stops the program by its pid will not wake holdup again.
static void follow_stop(struct relay *relay, int number)
{
    if (clock_now() >= relay->stop_is_asked_until && (number == SIGSTOP || !owns_terminal()))
        return;
    if (relay->collector->recording)
        recording_flush(relay->collector->recording);
    // Raising a stop would discard it.
    if (!is_pending(SIGCONT))
        take_default_action(number == SIGSTOP ? SIGTSTP : number);
}

// Any child, because as PID 1 holdup inherits the orphans.
static void reap_children(struct relay *relay)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        bool is_program = pid == relay->program->pid && !relay->has_ended;
        if (WIFSTOPPED(status)) {
            if (is_program)
                follow_stop(relay, WSTOPSIG(status));
            continue;
        }
        images_reaped(relay->collector->images, pid, status,
                      is_program ? relay->program->command : NULL);
        pid_t daemon = is_program && status == 0 && relay->collector->options.follows_daemon
                           ? images_own_child(relay->collector->images)
                           : 0;
        if (daemon) {
            relay->program->pid = daemon;
        } else if (is_program) {
            relay->has_ended = true;
            relay->wait_status = status;
        }
    }
}

static bool has_reached_program(const struct relay *relay, int number, pid_t sender)
{
    struct drain *drain = relay->collector->drain;
    if (!witness_has_seen(relay->witnesses.in_group, number, sender, drain))
        return false;
    return getpgid(relay->program->pid) == getpgrp() ||
           witness_has_seen(relay->witnesses.outside_group, number, sender, drain);
}

static void pass_on(const struct relay *relay, const struct signalfd_siginfo *info)
{
    pid_t program = relay->program->pid, sender = (pid_t)info->ssi_pid;
    int number = (int)info->ssi_signo;
    // holdup's own failed writes and used-up limits are not the program's.
    if (sender == getpid() || (info->ssi_code == SI_KERNEL && number == SIGXCPU))
        return;
    if (has_reached_program(relay, number, sender) || sender == program || is_overtaken(number))
        return;
    if (info->ssi_code == SI_QUEUE)
        sigqueue(program, number, (union sigval){.sival_ptr = (void *)(uintptr_t)info->ssi_ptr});
    else
        kill(program, number);
    if (is_stop(number) && is_overtaken(number))
        kill(program, SIGCONT);
}

static void handle_signal(struct relay *relay, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (is_stop(number) || number == SIGCONT)
        relay->stop_is_asked_until = number == SIGCONT ? 0 : clock_now() + STOP_PATIENCE;
    if (relay->has_ended)
        relay->asked_to_quit |= number == SIGINT || number == SIGTERM || number == SIGHUP;
    else if (number != SIGCHLD)
        pass_on(relay, info);
}

// One at a time: the poller comes back for more, but lets the drain have its turn.
static void handle_signals(void *context)
{
    struct relay *relay = context;
    struct signalfd_siginfo info;
    if (read(relay->signals.descriptor, &info, sizeof info) == sizeof info)
        handle_signal(relay, &info);
    // SIGCHLD is read before the signal that has stopped the child.
    if (!is_stop_pending())
        reap_children(relay);
}

void relay_start(struct relay *relay, struct collector *collector, struct program *program,
                 struct witnesses witnesses)
{
    sigset_t all;
    sigfillset(&all);
    *relay = (struct relay){
        .collector = collector,
        .program = program,
        .signals = {signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK), handle_signals, relay},
        .witnesses = witnesses,
    };
    poller_add(collector->poller, &relay->signals);
}

void relay_stop(struct relay *relay)
{
    poller_close(relay->collector->poller, &relay->signals);
    witnesses_stop(relay->witnesses);
}

int relay_exit_status(const struct relay *relay)
{
    if (WIFEXITED(relay->wait_status))
        return WEXITSTATUS(relay->wait_status);
    // A core of holdup's would replace the program's, or pass for it.
    prctl(PR_SET_DUMPABLE, 0);
    take_default_action(WTERMSIG(relay->wait_status));
    return SIGNALED_STATUS_BASE + WTERMSIG(relay->wait_status);
}
