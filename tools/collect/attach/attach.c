#include "tools/collect/attach/attach.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/collect/attach/obstacles.h"
#include "tools/collect/attach/steward.h"
#include "tools/collect/clock.h"
#include "tools/collect/control/protocol.h"
#include "tools/collect/control/server.h"
#include "tools/collect/descriptors.h"
#include "tools/collect/entrance.h"
#include "tools/collect/launch/headline.h"
#include "tools/collect/process/procfs.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

#define SEARCH_INTERVAL (SECOND / 4)
#define LONGEST_PAUSE_OF_DRAIN (10 * MILLISECOND)
enum { VIEWER_POLL_US = 2000 };

struct member {
    pid_t pid;
    uint32_t process; // 0 until it is in the recording.
    bool is_outside, is_asked;
};

struct attachment {
    const struct attach_options *how;
    struct collector *collector;
    struct steward steward;
    ARRAY(struct member) members; // The named process first.
    size_t watched;               // The members that are in the recording.
    size_t settled;               // The members that are loaded into, or are known to stay outside.
    uint64_t started_ticks, next_search, deadline, longest_stop;
    size_t loaded;
};

static void add_member(struct attachment *attachment, pid_t pid, bool is_outside)
{
    *ARRAY_ADD(&attachment->members) = (struct member){.pid = pid, .is_outside = is_outside};
}

static bool is_known(const struct attachment *attachment, pid_t pid)
{
    for (size_t i = attachment->settled; i < attachment->members.count; i++)
        if (attachment->members.items[i].pid == pid)
            return true;
    return pid == getpid() || images_has(attachment->collector->images, pid);
}

struct search {
    struct attachment *attachment;
    uint64_t least_ticks;
    bool is_outside;
};

static void add_child(void *context, pid_t entry)
{
    const struct search *search = context;
    struct procfs_status child;
    struct procfs_region region;
    // One that has the region was forked with the hooks, and announces itself.
    if (procfs_status(entry, &child) && !child.dead && !is_known(search->attachment, child.pid) &&
        procfs_start_ticks(entry) >= search->least_ticks &&
        procfs_find_region(entry, search->attachment->collector->session.name, &region) !=
            REGION_MAPPED)
        add_member(search->attachment, child.pid, search->is_outside);
}

static void add_children_of_thread(void *search, pid_t thread)
{
    procfs_list_children(thread, add_child, search);
}

static void add_children(struct search search, pid_t pid)
{
    if (images_has(search.attachment->collector->images, pid) && procfs_entry(pid))
        procfs_list(procfs_entry(pid), add_children_of_thread, &search);
}

// Without the library, nothing tells of a fork.
static void search_outside(struct attachment *attachment)
{
    size_t kept = 1;
    for (size_t i = 1; i < attachment->members.count; i++)
        if (images_has(attachment->collector->images, attachment->members.items[i].pid))
            attachment->members.items[kept++] = attachment->members.items[i];
    attachment->members.count = attachment->watched = attachment->settled = kept;
    for (size_t i = 0; i < kept; i++)
        if (attachment->members.items[i].is_outside)
            add_children((struct search){attachment, attachment->started_ticks, true},
                         attachment->members.items[i].pid);
}

// `reason` goes on from the program's name, and may be empty.
static void notice_outside(struct collector *collector, pid_t pid, bool is_child,
                           const char *reason)
{
    struct procfs_status status;
    if (procfs_status(procfs_entry(pid), &status) && !status.dead)
        notices_add_unseen(&collector->notices, UNSEEN_ALL, status.name,
                           "%s%s%sis watched from outside. That shows threads, sampled waits and "
                           "resident memory, but no heap, and of locks only waits over 100 ms.",
                           is_child ? "(a child process) " : "", reason, *reason ? ". So it " : "");
}

static void take_answer(struct attachment *attachment, struct member *member,
                        const struct visit_result *result)
{
    member->is_outside = !result->is_done;
    attachment->loaded += result->is_done;
    attachment->longest_stop = GREATER(attachment->longest_stop, result->stop_ns);
    if (result->is_done)
        images_inspect(attachment->collector->images, member->process);
    else
        notice_outside(attachment->collector, member->pid, member != attachment->members.items,
                       result->failure.text);
}

static void ask_to_load(struct attachment *attachment, struct member *member)
{
    member->process = member->process ?: drain_reserve_process(attachment->collector->drain);
    member->is_asked = true;
    if (!member->is_outside)
        steward_ask_to_load(&attachment->steward, member->pid, member->process,
                            member != attachment->members.items);
}

// Loading takes its turn, and may be slow. Until then, each member is watched from outside.
static void watch_new_members(struct attachment *attachment)
{
    uint64_t until = clock_now() + LONGEST_PAUSE_OF_DRAIN;
    while (attachment->watched < attachment->members.count &&
           (attachment->watched <= attachment->settled || clock_now() < until)) {
        struct member *member = &attachment->members.items[attachment->watched++];
        member->process = member->process ?: drain_reserve_process(attachment->collector->drain);
        images_attach(attachment->collector->images, member->process, member->pid);
        if (attachment->how->children)
            add_children((struct search){attachment, 0, attachment->how->outside}, member->pid);
    }
}

// False while the steward is at work.
static bool settle_next(struct attachment *attachment)
{
    struct visit_result result;
    struct member *member = &attachment->members.items[attachment->settled];
    bool has_ended = member->process && !images_has(attachment->collector->images, member->pid);
    member->is_outside |= has_ended && !member->is_asked;
    if (!member->is_asked)
        ask_to_load(attachment, member);
    // Meanwhile, since opening perf events can take tens of milliseconds.
    watch_new_members(attachment);
    member = &attachment->members.items[attachment->settled];
    if (!member->is_outside) {
        if (!steward_take_answer(&attachment->steward, &result))
            return false;
        take_answer(attachment, member, &result);
    }
    attachment->settled++;
    // It may have forked until the hooks were in place.
    if (attachment->how->children)
        add_children((struct search){attachment, 0, attachment->how->outside}, member->pid);
    return true;
}

static void tell_of_start(const struct attachment *attachment)
{
    const struct collect_options *options = &attachment->collector->options;
    pid_t pid = attachment->members.items[0].pid;
    size_t others = attachment->members.count - 1;
    if (options->quiet)
        return;
    char *text =
        string_format(attachment->loaded ? "attached to process %d" : "watching process %d", pid);
    if (others)
        string_append(&text, " and %zu more", others);
    if (attachment->loaded)
        string_append(&text, "; one thread%s was stopped, for %s%s", others ? " of each" : "",
                      others ? "at most " : "", human_time(attachment->longest_stop).text);
    else
        string_append(&text, " from outside");
    message_print("%s%s", text, attachment->how->duration_ns ? "" : ". Ctrl-C ends the recording");
    free(text);
    headline_print_control(options, pid);
}

static void follow_members(struct attachment *attachment, uint64_t now)
{
    while (attachment->settled < attachment->members.count)
        if (!settle_next(attachment))
            return;
    if (!attachment->next_search) {
        tell_of_start(attachment);
        attachment->deadline =
            attachment->how->duration_ns ? now + attachment->how->duration_ns : UINT64_MAX;
    }
    if (now < attachment->next_search)
        return;
    attachment->next_search = now + SEARCH_INTERVAL;
    if (attachment->collector->options.drain.follow_forks)
        search_outside(attachment);
}

static sigset_t quitting_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}

static void record(struct attachment *attachment, pid_t pid)
{
    struct collector *collector = attachment->collector;
    sigset_t signals = quitting_signals();
    uint64_t duration = attachment->how->duration_ns;
    // For a process that never stops for the steward.
    attachment->deadline = duration ? clock_now() + duration + 10 * SECOND : UINT64_MAX;
    attachment->started_ticks = procfs_start_ticks(procfs_entry(getpid()));
    add_member(attachment, pid, attachment->how->outside);
    do {
        follow_members(attachment, clock_now());
        if (attachment->settled < attachment->members.count)
            collector->sleep_ms = 1;
        collector_step(collector);
    } while (images_has(collector->images, pid) && clock_now() < attachment->deadline &&
             sigtimedwait(&signals, NULL, &(struct timespec){0}) < 0);
    ARRAY_FREE(&attachment->members);
}

// Changes to watching from outside where it is plain that nothing can be loaded.
static bool may_attach(pid_t pid, struct attach_options *how, struct failure *obstacle,
                       struct failure *failure)
{
    if (!obstacles_allow_watching(pid, failure))
        return false;
    if (how->outside)
        return true;
    if (control_is_loaded(pid))
        return failure_set(
            failure,
            "process %d is being recorded already; use 'holdup top %d' or 'holdup snapshot %d'",
            pid, pid, pid);
    struct visit_result look = visit_process(&(struct visit_request){
        .pid = pid, .despite_seccomp = how->despite_seccomp, .only_looks = true});
    // Its children may be other programs.
    how->outside = !look.is_done && !how->children;
    *obstacle = look.failure;
    return how->outside || obstacles_allow_tracing(pid, failure);
}

static struct collector *open_for(struct attachment *attachment, struct collect_options options,
                                  pid_t pid, struct failure *failure)
{
    struct session session;
    struct procfs_status status;
    const struct attach_options *how = attachment->how;
    options.is_attached = true;
    if (how->outside) {
        options.drain.mode = MODE_LIGHT;
        options.drain.recorded &= ~(unsigned)(RECORD_HEAP | RECORD_MMAP);
    }
    if (!session_create(&session, options.region_bytes, failure) ||
        (!how->outside &&
         !steward_start(&attachment->steward, &session, how->despite_seccomp, failure))) {
        session_destroy(&session);
        return NULL;
    }
    procfs_status(procfs_entry(pid), &status);
    return entrance_open(&options, &session, status.name, pid, failure);
}

int attach_command(const struct collect_options *options, const struct attach_options *asked,
                   pid_t pid)
{
    struct attach_options how = *asked;
    struct attachment attachment = {.how = &how};
    struct failure failure, obstacle = {0};
    struct collector_result result;
    sigset_t signals = quitting_signals();
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    descriptors_fill_standard();
    if (!may_attach(pid, &how, &obstacle, &failure) ||
        !(attachment.collector = open_for(&attachment, *options, pid, &failure))) {
        message_print("%s", failure.text);
        return STATUS_RECORDER_FAILED;
    }
    sigprocmask(SIG_BLOCK, &signals, NULL);
    struct collect_options used = attachment.collector->options;
    // Of two that look on from outside, control commands reach the first.
    struct listener *by_pid =
        server_listen(attachment.collector, control_name_of_outside(pid).text, &failure);
    collector_begin(attachment.collector);
    if (how.outside)
        notice_outside(attachment.collector, pid, false, obstacle.text);
    record(&attachment, pid);
    listener_destroy(by_pid);
    collector_close(attachment.collector, &result);
    if (!how.outside && !steward_dismiss(&attachment.steward))
        message_print(
            "process %d goes on trying to detach; until then, the hooks only pass calls on",
            attachment.steward.pid);
    if (!attachment.loaded)
        used.drain.recorded = 0;
    headline_print(&result, &used, 0);
    free(result.path);
    return result.whole ? 0 : STATUS_RECORDER_FAILED;
}

void attach_for_viewer(const struct collect_options *options, pid_t pid)
{
    struct failure failure;
    if (control_can_reach(pid))
        return;
    if (!obstacles_allow_watching(pid, &failure))
        message_fail("%s", failure.text);
    pid_t collector = fork();
    if (collector == 0) {
        struct collect_options own = *options;
        own.output = "/dev/null";
        own.quiet = own.drain.standby = true;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        descriptors_silence(STDOUT_FILENO);
        descriptors_silence(STDERR_FILENO);
        _exit(attach_command(&own, &(struct attach_options){.outside = true}, pid));
    }
    while (collector > 0 && !control_can_reach(pid) && waitpid(collector, NULL, WNOHANG) == 0)
        usleep(VIEWER_POLL_US);
}
