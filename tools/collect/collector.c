#include "tools/collect/collector.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/clock.h"
#include "tools/collect/flight/snapshots.h"
#include "tools/collect/names.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

#define TICK_INTERVAL (10 * MILLISECOND)
#define BUSY_FLUSH_INTERVAL (200 * MILLISECOND)
#define IDLE_FLUSH_INTERVAL SECOND

// A sweep that takes this many events was worth its wake-up.
enum { BUSY_EVENTS = 4000, BUSY_SLEEP_MS = 4, IDLE_SLEEP_MS = 64, SLEEPS_PER_AGE = 25 };

static void take_block(void *context, const struct block *block)
{
    struct collector *collector = context;
    if (block->kind == BLOCK_DEFINITIONS)
        embedder_add_definitions(collector->embedder, block);
    if (collector->recording)
        recording_add(collector->recording, block);
    leak_checks_put(&collector->leak_checks, block);
    viewers_put(&collector->viewers, block);
}

static void take_fork(void *context, uint32_t process, uint32_t parent, uint32_t pid)
{
    const struct collector *collector = context;
    images_forked(collector->images, process, parent, pid);
}

static void observe(void *context, const struct event *event)
{
    struct collector *collector = context;
    leak_checks_observe(&collector->leak_checks, event);
    if (event->type != EVENT_SNAPSHOT_REQUEST)
        images_observe(collector->images, event);
    else if (collector->recording && collector->recording->triggers)
        triggers_fire(collector->recording->triggers, TRIGGER_API, event->time);
}

static bool refresh_code(void *context)
{
    return code_names_refresh(&((struct collector *)context)->code_names);
}

static const char *name_code(void *context, uint32_t process, uint32_t pid, uint64_t address)
{
    return code_names_find(&((struct collector *)context)->code_names, process, pid, address);
}

// Each watched process takes a descriptor.
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static bool create_parts(struct collector *collector, struct failure *failure)
{
    struct collect_options *options = &collector->options;
    struct drain_sink sink = {collector, take_block, take_fork, observe, refresh_code, name_code};
    if (options->flight_bytes && !ring_would_fit(options->flight_bytes))
        return failure_set(failure, "there is no memory for a ring of %s; try a smaller --flight",
                           human_bytes(options->flight_bytes).text);
    if (options->flight_bytes)
        options->drain.block_bytes = ring_block_bytes(options->flight_bytes);
    collector->drain = drain_create(collector->session.region, collector->session.region_size,
                                    &options->drain, &sink);
    collector->embedder = embedder_create();
    collector->poller = poller_create(collector->drain);
    if (!collector->poller)
        return failure_set(failure, "cannot wait for descriptors: %s", strerror(errno));
    collector->notices.quiet = options->quiet;
    collector->jobs = (struct jobs){.poller = collector->poller, .embedder = collector->embedder};
    collector->viewers =
        (struct viewers){.poller = collector->poller, .embedder = collector->embedder};
    collector->setting =
        (struct collect_setting){options,           &collector->session, collector->drain,
                                 collector->poller, &collector->notices, collector->embedder};
    collector->leak_checks.setting = &collector->setting;
    collector->images = images_create(&collector->setting);
    collector->code_names =
        (struct code_names){.images = collector->images, .embedder = collector->embedder};
    return true;
}

struct collector *collector_open(const struct collect_options *options,
                                 const struct session *session, const char *program, pid_t pid,
                                 struct failure *failure)
{
    struct collector *collector = memory_zeroed(1, sizeof *collector);
    collector->options = *options;
    collector->session = *session;
    collector->output = names_expand(options->output, program, pid);
    collector->sleep_ms = BUSY_SLEEP_MS;
    raise_descriptor_limit();
    if (serving_start(&collector->serving, &options->serve, &collector->session, failure))
        collector->prepared = writer_open(collector->output, MAY_OVERWRITE, failure);
    if (!collector->prepared || !create_parts(collector, failure)) {
        collector_close(collector, NULL);
        return NULL;
    }
    collector->base = writer_is_file(collector->prepared) ? string_format("%s", collector->output)
                                                          : names_expand(NULL, program, pid);
    return collector;
}

static void create_recording(struct collector *collector, struct writer *writer, char *path)
{
    collector->recording = recording_create(&collector->setting, writer, path);
    leak_checks_begin(&collector->leak_checks);
    collector->recording->crashes = images_tally(collector->images).crashes;
    images_resume(collector->images);
}

void collector_begin(struct collector *collector)
{
    struct failure unused;
    serving_begin(&collector->serving, &collector->setting);
    // A pipe would take its closing for the end, so only a file is given back until it is needed.
    if (!collector->options.drain.standby) {
        create_recording(collector, collector->prepared, string_format("%s", collector->output));
        collector->output_is_used = true;
    } else if (writer_is_file(collector->prepared)) {
        writer_close(collector->prepared, &unused);
    } else {
        return;
    }
    collector->prepared = NULL;
}

void collector_resume(struct collector *collector, struct writer *writer, char *path)
{
    struct failure unused;
    if (collector->recording)
        recording_destroy(collector_pause(collector), &unused);
    drain_resume(collector->drain);
    create_recording(collector, writer, path);
}

static struct writer *open_own_output(struct collector *collector, char **path,
                                      struct failure *failure)
{
    if (collector->output_is_used)
        return names_open_numbered(collector->base, 2, NULL, path, failure);
    struct writer *writer = collector->prepared
                                ? collector->prepared
                                : writer_open(collector->output, MAY_OVERWRITE, failure);
    collector->prepared = NULL;
    collector->output_is_used = writer;
    *path = writer ? string_format("%s", collector->output) : NULL;
    return writer;
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat file, other;
    return stat(path, &file) == 0 && stat(other_path, &other) == 0 && file.st_dev == other.st_dev &&
           file.st_ino == other.st_ino;
}

bool collector_start(struct collector *collector, const char *output, struct failure *failure)
{
    char *path = NULL;
    struct writer *writer = output ? writer_open(output, NEVER_OVERWRITE, failure)
                                   : open_own_output(collector, &path, failure);
    if (writer && output && is_same_file(output, collector->output))
        collector->output_is_used = true;
    if (writer)
        collector_resume(collector, writer, output ? string_format("%s", output) : path);
    return writer;
}

struct recording *collector_pause(struct collector *collector)
{
    struct recording *recording = collector->recording;
    images_pause(collector->images);
    // What the last events have triggered is not lost for coming last.
    if (recording->triggers) {
        recording_flush(recording);
        snapshots_take_due(recording, &collector->jobs, collector->images, collector->base);
    }
    notices_note(&collector->notices, collector->drain);
    drain_pause(collector->drain);
    leak_checks_end(&collector->leak_checks);
    viewers_end(&collector->viewers);
    collector->recording = NULL;
    return recording;
}

uint32_t collector_name_awaited_exit(struct collector *collector)
{
    uint32_t process = images_init(collector->images);
    if (!process && collector->options.may_be_killed && collector->recording &&
        collector->recording->ring && !drain_expects_fork(collector->drain))
        process = images_sole(collector->images);
    drain_await_exit_of(collector->drain, process);
    return process;
}

static void flush_if_due(struct collector *collector, uint64_t now)
{
    struct recording *recording = collector->recording;
    bool is_awaited = drain_totals(collector->drain)->events != recording->flushed_events ||
                      recording->triggers || viewers_exist(&collector->viewers);
    uint64_t time = recording_time(recording);
    // Early flushes let the frames of a short run be named while it lasts.
    uint64_t interval = LESSER(TICK_INTERVAL + time / 2, BUSY_FLUSH_INTERVAL);
    if (now < recording->last_flush + (is_awaited ? interval : IDLE_FLUSH_INTERVAL))
        return;
    recording_flush(recording);
    if (recording->triggers)
        triggers_tick(recording->triggers, time);
}

// Without anywhere to put events, the program should not pay for them.
static void stop_if_pointless(struct collector *collector)
{
    struct failure failure;
    const struct writer *writer = collector->recording->writer;
    if (writer ? !writer_error(writer) : viewers_exist(&collector->viewers))
        return;
    if (!recording_destroy(collector_pause(collector), &failure))
        message_print("%s. The trace is incomplete, and the program carries on unrecorded.",
                      failure.text);
}

static void adjust_sleep(struct collector *collector, uint64_t events, bool has_backlog)
{
    // A short run has few chances for samples.
    uint64_t age_ms =
        (clock_now() - drain_info(collector->drain)->start_monotonic_ns) / MILLISECOND;
    uint64_t longest = LESSER(BUSY_SLEEP_MS + age_ms / SLEEPS_PER_AGE, IDLE_SLEEP_MS);
    if (events >= BUSY_EVENTS || has_backlog)
        collector->sleep_ms = BUSY_SLEEP_MS;
    else
        collector->sleep_ms = (unsigned)LESSER(collector->sleep_ms * UINT64_C(2), longest);
}

// A sweep visits every thread's stream, so samples do not wait for one, nor bring one about.
static void sleep_between_samples(struct collector *collector)
{
    uint64_t now = clock_now(), end = now + collector->sleep_ms * MILLISECOND;
    for (bool has_rung = false;; now = clock_now()) {
        uint64_t due = LESSER(images_sample(collector->images, now), end);
        if (has_rung || now >= end || poller_has_rung(collector->poller))
            return;
        has_rung =
            drain_wait(collector->drain, (unsigned)((due - now + MILLISECOND - 1) / MILLISECOND));
    }
}

void collector_step(struct collector *collector)
{
    sleep_between_samples(collector);
    uint64_t events = drain_sweep(collector->drain);
    poller_dispatch(collector->poller);

    uint64_t now = clock_now();
    if (now >= collector->last_tick + TICK_INTERVAL) {
        collector->last_tick = now;
        images_tick(collector->images, now, collector->recording);
        listener_tick(collector->entrance, now);
        listener_tick(collector->control, now);
    }
    if (collector->recording) {
        leak_checks_serve_exits(&collector->leak_checks, collector->recording);
        flush_if_due(collector, now);
        snapshots_take_due(collector->recording, &collector->jobs, collector->images,
                           collector->base);
        stop_if_pointless(collector);
    }
    adjust_sleep(collector, events, viewers_send(&collector->viewers));
}

bool collector_is_idle(struct collector *collector)
{
    return !images_are_left(collector->images) && !drain_expects_fork(collector->drain) &&
           !listener_is_busy(collector->entrance);
}

pid_t collector_fork(struct collector *collector)
{
    drain_disown(collector->drain);
    pid_t pid = fork();
    if (pid > 0)
        return pid;
    drain_adopt(collector->drain);
    if (pid == 0) {
        poller_after_fork(collector->poller);
        embedder_after_fork(collector->embedder);
    }
    return pid;
}

static void finish_recording(struct collector *collector, struct collector_result *result)
{
    struct recording *recording = collector->recording;
    if (recording->writer)
        writer_mark_finishing(recording->writer);
    result->duration = recording_time(recording);
    collector_pause(collector);
    result->totals = *drain_totals(collector->drain);
    recording_finish(recording);
    jobs_finish(&collector->jobs);
    if (recording->writer) {
        result->is_file = writer_is_file(recording->writer);
        result->size = writer_size(recording->writer);
        result->path = recording->path;
        recording->path = NULL;
    }
    result->whole = recording_destroy(recording, &result->failure);
}

void collector_close(struct collector *collector, struct collector_result *result)
{
    struct collector_result own = {.whole = true};
    listener_destroy(collector->entrance);
    listener_destroy(collector->control);
    if (collector->recording)
        finish_recording(collector, &own);
    jobs_finish(&collector->jobs);
    if (collector->prepared)
        writer_close(collector->prepared, &(struct failure){0});
    serving_stop(&collector->serving);
    code_names_free(&collector->code_names);
    if (collector->images)
        images_destroy(collector->images);
    if (collector->poller)
        poller_destroy(collector->poller);
    if (collector->drain) {
        drain_destroy(collector->drain);
        embedder_destroy(collector->embedder);
    }
    notices_free(&collector->notices);
    session_destroy(&collector->session);
    free(collector->output);
    free(collector->base);
    free(collector);
    if (result)
        *result = own;
    else
        free(own.path);
}
