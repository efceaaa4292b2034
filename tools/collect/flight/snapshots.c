#include "tools/collect/flight/snapshots.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tools/collect/names.h"
#include "tools/text/message.h"

struct snapshot {
    const struct recording *recording;
    const char *base, *label;
    unsigned number;
    bool quiet;
};

static char *write_snapshot(void *context)
{
    const struct snapshot *snapshot = context;
    struct failure failure;
    char *path = NULL;
    struct writer *writer =
        names_open_numbered(snapshot->base, snapshot->number, snapshot->label, &path, &failure);
    if (writer) {
        writer_commit(writer);
        writer_mark_finishing(writer);
        recording_write_snapshot(snapshot->recording, -1, writer);
    }
    char *message = NULL;
    if (!writer || !writer_close(writer, &failure))
        message = string_format("a snapshot failed: %s", failure.text);
    else if (!snapshot->quiet)
        message = string_format("the %s trigger wrote %s", snapshot->label, path);
    free(path);
    return message;
}

// The death of the last process needs no snapshot: the output is about to be one.
static void check_crashes(struct collector *collector)
{
    struct images_tally tally = images_tally(collector->images);
    if (tally.crashes > collector->recording->crashes && tally.alive)
        triggers_fire(collector->recording->triggers, TRIGGER_CRASH,
                      collector_trace_time(collector));
    collector->recording->crashes = tally.crashes;
}

static void tell_of_cap(struct collector *collector)
{
    struct recording *recording = collector->recording;
    if (recording->cap_is_told || !triggers_are_exhausted(recording->triggers))
        return;
    recording->cap_is_told = true;
    notices_add_once(collector->drain, "Triggers have reached --max-snapshots, and write no more.");
}

void snapshots_take_due(struct collector *collector)
{
    struct recording *recording = collector->recording;
    if (!recording->triggers)
        return;
    check_crashes(collector);
    tell_of_cap(collector);
    struct snapshot snapshot = {.recording = recording,
                                .quiet = collector->options.quiet,
                                .base = writer_is_file(recording->writer) ? recording->path
                                                                          : collector->base};
    while (!jobs_are_many(&collector->jobs) &&
           (snapshot.label = triggers_take(recording->triggers))) {
        snapshot.number = ++recording->snapshots;
        if (strcmp(snapshot.label, "wait") == 0)
            drain_note(collector->drain,
                       &(struct event){.type = EVENT_WAIT_TRIGGER,
                                       .wait_trigger = {collector->options.triggers.wait_ns}});
        collector_flush(collector);
        struct job job = {
            .context = &snapshot, .run = write_snapshot, .kept = {-1, -1}, .awaited = true};
        if (!jobs_start(&collector->jobs, &job))
            notices_add(&collector->notices, "A snapshot failed: cannot fork: %s.",
                        strerror(errno));
    }
}
