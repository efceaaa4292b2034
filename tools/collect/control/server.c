#include "tools/collect/control/server.h"

#include <errno.h>
#include <fcntl.h>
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

static void refuse_for_errno(int connection)
{
    char *reason = string_format("its collector cannot fork: %s", strerror(errno));
    refuse(connection, reason);
    free(reason);
}

static bool is_writing(const struct collector *collector)
{
    return collector->recording && collector->recording->writer;
}

static void serve_start(struct collector *collector, int connection, const char *output)
{
    struct failure failure;
    if (is_writing(collector)) {
        failure_set(&failure, "it is being recorded already, to %s; run 'holdup stop' first",
                    collector->recording->path);
        refuse(connection, failure.text);
    } else if (collector_start(collector, output[0] ? output : NULL, &failure)) {
        grant(connection, collector->recording->path);
    } else {
        refuse(connection, failure.text);
    }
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

static void serve_stop(struct collector *collector, int connection)
{
    if (!is_writing(collector)) {
        refuse(connection, "it is in standby already; run 'holdup start' to record");
        return;
    }
    struct failure unused;
    struct task task = {.recording = collector_pause(collector), .connection = connection};
    struct job job = {.context = &task,
                      .run = finish_and_reply,
                      .kept = {connection, writer_descriptor(task.recording->writer)},
                      .awaited = true};
    if (jobs_start(&collector->jobs, &job))
        recording_destroy(task.recording, &unused);
    else
        finish_and_reply(&task);
}

static struct writer *begin_stream(const struct task *task)
{
    control_make_patient(task->connection);
    control_send_reply(task->connection,
                       task->has_history ? CONTROL_GRANTED : CONTROL_GRANTED_WITHOUT_HISTORY, "");
    return writer_adopt(task->connection, "the control connection");
}

static char *send_snapshot(void *context)
{
    const struct task *task = context;
    recording_write_snapshot(task->recording, task->file, begin_stream(task));
    return NULL;
}

static void serve_snapshot(struct collector *collector, int connection)
{
    if (!is_writing(collector)) {
        refuse(connection, "it is in standby, so there is nothing to take; run 'holdup start'");
        return;
    }
    struct recording *recording = collector->recording;
    struct task task = {collector, recording, connection, -1, true};
    collector_flush(collector);
    recording_settle(recording);
    if (!recording->ring && (task.file = writer_reopen(recording->writer)) < 0) {
        refuse(connection, "its trace goes to no file that can be read back; use --flight");
        return;
    }
    struct job job = {.context = &task, .run = send_snapshot, .kept = {connection, task.file}};
    if (!jobs_start(&collector->jobs, &job))
        refuse_for_errno(connection);
    if (task.file >= 0)
        close(task.file);
}

static void apply_event(void *model, const struct event *event)
{
    model_apply(model, event, 1);
}

static void write_processes(const struct collector *collector, struct writer *out)
{
    struct catalog *catalog = catalog_create();
    struct model_filter everything = {.to = UINT64_MAX};
    struct model *model = model_create(catalog, drain_info(collector->drain), &everything);
    images_describe(collector->images, apply_event, model);
    model_advance(model, collector_trace_time(collector));
    model_save(model, writer_sink, out);
    model_destroy(model);
    catalog_destroy(catalog);
}

// Lasts until its job is done.
struct feed_task {
    struct task task;
    struct viewer *viewer;
    bool is_new; // The recording has just begun, for this feed.
};

static char *send_history(void *context)
{
    const struct feed_task *feed = context;
    const struct task *task = &feed->task;
    struct writer *out = begin_stream(task);
    if (task->has_history && !feed->is_new) {
        recording_write_history(task->recording, task->file, out);
        return NULL;
    }
    recording_write_start(task->recording, out);
    if (!feed->is_new)
        write_processes(task->collector, out);
    return NULL;
}

static void release_viewer(void *context)
{
    struct feed_task *feed = context;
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

static void serve_feed(struct collector *collector, int connection)
{
    int copy = fcntl(connection, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) {
        refuse(connection, "its collector has run out of descriptors");
        return;
    }
    struct feed_task *feed = memory_zeroed(1, sizeof *feed);
    feed->is_new = !collector->recording;
    if (feed->is_new)
        collector_resume(collector, NULL, NULL);
    else
        collector_flush(collector);
    feed->task = (struct task){collector, collector->recording, connection, -1, feed->is_new};
    find_history(&feed->task);
    feed->viewer = viewers_add(&collector->viewers, copy);
    int file = feed->task.file;
    struct job job = {feed, send_history, release_viewer, {connection, file}, false};
    if (!jobs_start(&collector->jobs, &job)) {
        refuse_for_errno(connection);
        release_viewer(feed);
    }
    if (file >= 0)
        close(file);
}

static void serve(void *context, int connection, const struct ucred *peer)
{
    (void)peer;
    struct collector *collector = context;
    struct control_request request;
    if (recv(connection, &request, sizeof request, 0) != sizeof request ||
        request.version != CONTROL_VERSION || request.kind > CONTROL_FEED) {
        refuse(connection, "its collector is another version of holdup; use that one");
        return;
    }
    // The client has given up, as it does when the collector was stopped for long.
    if (listener_peer_has_left(connection))
        return;
    request.output[sizeof request.output - 1] = '\0';
    if (request.kind == CONTROL_START)
        serve_start(collector, connection, request.output);
    else if (request.kind == CONTROL_STOP)
        serve_stop(collector, connection);
    else if (jobs_are_many(&collector->jobs))
        refuse(connection, "its collector is busy with other snapshots; try again soon");
    else if (request.kind == CONTROL_SNAPSHOT)
        serve_snapshot(collector, connection);
    else
        serve_feed(collector, connection);
}

static bool admits(void *context, int connection, const struct ucred *peer)
{
    (void)context;
    bool is_owner = listener_peer_is_owner(peer);
    if (!is_owner)
        refuse(connection, "no permission: only the recording's owner and root may control it");
    return is_owner;
}

struct listener *server_listen(struct collector *collector, struct failure *failure)
{
    return listener_create(collector->poller, collector->session.name, CONTROL_SUFFIX, SOCK_STREAM,
                           (struct listener_handler){collector, admits, serve}, failure);
}
