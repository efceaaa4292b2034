#include "interpose/fork.h"

#include "interpose/real.h"
#include "runtime/thread.h"

static void before_fork(void)
{
    // The child tells from this whether the C library knows its pid.
    this_thread.tid = thread_tid(pthread_self());
    session_expect_fork();
}

static void in_child(void)
{
    session_notice_fork();
    session_control();
}

static void begin_handlers(void)
{
    before_fork();
    this_thread.is_forking = true;
}

static void end_handlers(void)
{
    this_thread.is_forking = false;
}

static void end_handlers_in_child(void)
{
    in_child();
    end_handlers();
}

// The allocator has set its handlers by now, so these run outside them.
void fork_handlers_install(void)
{
    pthread_atfork(begin_handlers, end_handlers, end_handlers_in_child);
}

// The fork for signal handlers, which runs no fork handlers. Its child may well return into a hook.
pid_t _Fork(void) // NOLINT(bugprone-reserved-identifier)
{
    before_fork();
    pid_t child = real._Fork();
    if (child == 0)
        in_child();
    return child;
}
