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
    else if (!snapshot->recording->setting.options->quiet)
        message = string_format("the %s trigger wrote %s", snapshot->label, path);
    free(path);
    return message;
}

// The death of the last process needs no snapshot: the output is about to be one.
static void check_crashes(struct recording *recording, struct images_tally tally)
{
    if (tally.crashes > recording->crashes && tally.alive)
        triggers_fire(recording->triggers, TRIGGER_CRASH, recording_time(recording));
    recording->crashes = tally.crashes;
}

void snapshots_take_due(struct recording *recording, struct jobs *jobs, const struct images *images,
                        const char *base)
{
    const struct collect_setting *setting = &recording->setting;
    if (!recording->triggers)
        return;
    check_crashes(recording, images_tally(images));
    if (!recording->cap_is_told && triggers_are_exhausted(recording->triggers)) {
        recording->cap_is_told = true;
        notices_add_once(setting->drain,
                         "Triggers have reached --max-snapshots, and write no more.");
    }
    struct snapshot snapshot = {.recording = recording,
                                .base = writer_is_file(recording->writer) ? recording->path : base};
    while (!jobs_are_many(jobs) && (snapshot.label = triggers_take(recording->triggers))) {
        snapshot.number = ++recording->snapshots;
        if (strcmp(snapshot.label, "wait") == 0)
            drain_note(setting->drain,
                       &(struct event){.type = EVENT_WAIT_TRIGGER,
                                       .wait_trigger = {setting->options->triggers.wait_ns}});
        recording_flush(recording);
        struct job job = {
            .context = &snapshot, .run = write_snapshot, .kept = {-1, -1}, .awaited = true};
        if (!jobs_start(jobs, &job))
            notices_add(setting->notices, "A snapshot failed: cannot fork: %s.", strerror(errno));
    }
}
