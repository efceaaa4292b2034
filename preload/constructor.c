// The steps of starting that a hook may not take. A hook has often begun the recording by now.
#include <errno.h>
#include <stdlib.h>

#include "interpose/fork.h"
#include "interpose/real.h"
#include "runtime/heap/statistics.h"
#include "runtime/recorder.h"
#include "runtime/session/connect.h"
#include "runtime/unwind/libunwind.h"

static void note_exit(int status, void *unused)
{
    (void)unused;
    RECORD_EVENT(session_control(), .type = EVENT_EXIT, .exit = {(uint8_t)status});
    connect_await_leak_check();
    connect_await_end();
}

static void load_unwinder(void)
{
    struct silence before = thread_silence();
    bool is_loaded = libunwind_load();
    thread_unsilence(before);
    struct text text =
        text_of("libunwind.so.8 could not be loaded, so the fast unwinder took the stacks");
    if (!is_loaded)
        RECORD_EVENT(session_control(), .type = EVENT_NOTICE, .notice = {&text});
}

__attribute__((constructor)) static void start_library(void)
{
    int saved_errno = errno;
    session_control();
    connect_share_session();
    new_hooks_withdraw_if_unused();
    struct silence before = thread_silence();
    fork_handlers_install();
    statistics_start();
    on_exit(note_exit, NULL);
    thread_unsilence(before);
    if (session_has_collector()) {
        thread_announce_program();
        malloc_hooks_reach_deep_bindings();
        if (gate.session->settings.use_libunwind)
            load_unwinder();
    }
    errno = saved_errno;
}
