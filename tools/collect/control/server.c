#include "tools/collect/control/server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/control/protocol.h"
#include "tools/collect/names.h"
#include "tools/model/model.h"
#include "tools/text/message.h"

// A live view would need more than a few seconds to catch up with a longer file.
enum { MAX_REPLAYED_BYTES = 128 << 20 };

struct task {
    struct collector *collector;
    struct recording *recording;
    int connection;
    int file; // The trace so far, or -1.
    bool has_history;
    struct viewer *viewer;
    bool is_new;   // The recording has just begun, for this feed.
    uint64_t time; // At which the feed was opened.
};

static void refuse(int connection, const char *reason)
{
    control_send_reply(connection, CONTROL_REFUSED, reason);
}

static void grant(int connection, const char *path)
{
    char *absolute = names_absolute(path);
    control_send_reply(connection, CONTROL_GRANTED, absolute);
    free(absolute);
}

static bool is_writing(const struct collector *collector)
{
    return collector->recording && collector->recording->writer;
}

static bool serve_start(struct collector *collector, int connection, const char *output,
                        struct failure *failure)
{
    if (is_writing(collector))
        return failure_set(failure, "it is being recorded already, to %s; run 'holdup stop' first",
                           collector->recording->path);
    if (!collector_start(collector, output[0] ? output : NULL, failure))
        return false;
    grant(connection, collector->recording->path);
    return true;
}

static char *finish_and_reply(void *context)
{
    const struct task *task = context;
    struct failure failure;
    char *path = names_absolute(task->recording->path);
    recording_finish(task->recording);
    if (recording_destroy(task->recording, &failure))
        grant(task->connection, path);
    else
        refuse(task->connection, failure.text);
    free(path);
    return NULL;
}

static bool serve_stop(struct collector *collector, int connection, struct failure *failure)
{
    if (!is_writing(collector))
        return failure_set(failure, "it is in standby already; run 'holdup start' to record");
    struct task task = {.recording = collector_pause(collector), .connection = connection};
    struct job job = {.context = &task,
                      .run = finish_and_reply,
                      .kept = {connection, writer_descriptor(task.recording->writer)},
                      .awaited = true};
    if (jobs_start(&collector->jobs, &job))
        recording_destroy(task.recording, failure);
    else
        finish_and_reply(&task);
    return true;
}

static struct writer *begin_stream(const struct task *task)
{
    char time[sizeof "18446744073709551615"];
    snprintf(time, sizeof time, "%" PRIu64, task->time);
    control_make_patient(task->connection);
    control_send_reply(task->connection,
                       task->has_history ? CONTROL_GRANTED : CONTROL_GRANTED_WITHOUT_HISTORY, time);
    return writer_adopt(task->connection, "the control connection");
}

static char *send_snapshot(void *context)
{
    const struct task *task = context;
    recording_write_snapshot(task->recording, task->file, begin_stream(task));
    return NULL;
}

static bool start_sending(const struct job *job, struct failure *failure)
{
    const struct task *task = job->context;
    bool has_started = jobs_start(&task->collector->jobs, job) ||
                       failure_set(failure, "its collector cannot fork: %s", strerror(errno));
    if (task->file >= 0)
        close(task->file);
    return has_started;
}

static bool serve_snapshot(struct collector *collector, int connection, struct failure *failure)
{
    if (!is_writing(collector))
        return failure_set(failure,
                           "it is in standby, so there is nothing to take; run 'holdup start'");
    struct recording *recording = collector->recording;
    struct task task = {collector, recording, connection, .file = -1, .has_history = true};
    recording_flush(recording);
    recording_settle(recording);
    if (!recording->ring && (task.file = writer_reopen(recording->writer)) < 0)
        return failure_set(failure,
                           "its trace goes to no file that can be read back; use --flight");
    struct job job = {.context = &task, .run = send_snapshot, .kept = {connection, task.file}};
    return start_sending(&job, failure);
}

static void apply_event(void *model, const struct event *event)
{
    model_apply(model, event, 1);
}

static void write_processes(const struct task *task, struct writer *out)
{
    const struct collector *collector = task->collector;
    struct catalog *catalog = catalog_create();
    struct model_filter everything = {.to = UINT64_MAX};
    struct model *model = model_create(catalog, drain_info(collector->drain), &everything);
    images_describe(collector->images, apply_event, model);
    model_advance(model, task->time);
    model_save(model, writer_sink, out);
    model_destroy(model);
    catalog_destroy(catalog);
}

static char *send_history(void *context)
{
    const struct task *task = context;
    struct writer *out = begin_stream(task);
    if (task->has_history && !task->is_new) {
        recording_write_history(task->recording, task->file, out);
        return NULL;
    }
    recording_write_start(task->recording, out);
    if (!task->is_new)
        write_processes(task, out);
    return NULL;
}

static void release_viewer(void *context)
{
    struct task *feed = context;
    viewer_release(feed->viewer);
    free(feed);
}

static void find_history(struct task *task)
{
    struct recording *recording = task->recording;
    recording_settle(recording);
    if (recording->ring) {
        task->has_history = !ring_has_stopped(recording->ring);
    } else if (recording->writer && writer_size(recording->writer) <= MAX_REPLAYED_BYTES) {
        task->file = writer_reopen(recording->writer);
        task->has_history = task->file >= 0;
    }
}

static bool serve_feed(struct collector *collector, int connection, enum control_kind kind,
                       struct failure *failure)
{
    if (kind == CONTROL_FEED_PASSIVE && !is_writing(collector)) {
        control_send_reply(connection, CONTROL_IN_STANDBY, "");
        return true;
    }
    if (kind == CONTROL_FEED_FROM_NOW && !collector->recording)
        return failure_set(failure, "it is in standby");
    int copy = fcntl(connection, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return failure_set(failure, "its collector has run out of descriptors");
    bool is_new = !collector->recording;
    if (is_new)
        collector_resume(collector, NULL, NULL);
    uint64_t time = recording_time(collector->recording);
    if (!is_new)
        recording_flush(collector->recording);
    struct task *feed = memory_zeroed(1, sizeof *feed);
    *feed = (struct task){collector,  collector->recording,
                          connection, -1,
                          is_new,     viewers_add(&collector->viewers, copy),
                          is_new,     time};
    if (kind != CONTROL_FEED_FROM_NOW)
        find_history(feed);
    struct job job = {feed, send_history, release_viewer, {connection, feed->file}, false};
    if (start_sending(&job, failure))
        return true;
    release_viewer(feed);
    return false;
}

static bool serve_leak_check(struct collector *collector, int connection, const char *pid,
                             struct failure *failure)
{
    if (!is_writing(collector))
        return failure_set(failure,
                           "it is in standby, so its blocks are unknown; run 'holdup start'");
    if (!leak_checks_run(&collector->leak_checks, collector->recording,
                         (pid_t)strtol(pid, NULL, 10), failure))
        return false;
    control_send_reply(connection, CONTROL_GRANTED, "");
    return true;
}

static bool answer(struct collector *collector, int connection, struct failure *failure)
{
    struct control_request request;
    if (recv(connection, &request, sizeof request, 0) != sizeof request ||
        request.version != CONTROL_VERSION || request.kind >= CONTROL_KINDS)
        return failure_set(failure, "its collector is another version of holdup; use that one");
    // The client has given up, as it does when the collector was stopped for long.
    if (listener_peer_has_left(connection))
        return true;
    request.output[sizeof request.output - 1] = '\0';
    if (request.kind == CONTROL_START)
        return serve_start(collector, connection, request.output, failure);
    if (request.kind == CONTROL_LEAK_CHECK)
        return serve_leak_check(collector, connection, request.output, failure);
    if (request.kind == CONTROL_STOP)
        return serve_stop(collector, connection, failure);
    if (jobs_are_many(&collector->jobs))
        return failure_set(failure, "its collector is busy with other snapshots; try again soon");
    return request.kind == CONTROL_SNAPSHOT
               ? serve_snapshot(collector, connection, failure)
               : serve_feed(collector, connection, request.kind, failure);
}

static void serve(void *collector, int connection, const struct ucred *peer)
{
    (void)peer;
    struct failure failure;
    if (!answer(collector, connection, &failure))
        refuse(connection, failure.text);
}

static bool admits(void *context, int connection, const struct ucred *peer)
{
    (void)context;
    bool is_owner = listener_peer_is_owner(peer);
    if (!is_owner)
        refuse(connection, "no permission: only the recording's owner and root may control it");
    return is_owner;
}

struct listener *server_listen(struct collector *collector, const char *name,
                               struct failure *failure)
{
    return listener_create(collector->poller, name, CONTROL_SUFFIX, SOCK_STREAM,
                           (struct listener_handler){collector, admits, serve}, failure);
}
