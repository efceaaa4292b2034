#include "tools/report/sysprof/export.h"

#include <errno.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/annotations/supplied.h"
#include "tools/model/locks/locks.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"
#include "tools/report/export/counters.h"
#include "tools/report/output/file.h"
#include "tools/report/report.h"
#include "tools/report/stack.h"
#include "tools/report/sysprof/capture.h"
#include "tools/text/command_line.h"
#include "tools/text/escape.h"
#include "tools/text/message.h"

// A frame's length has 16 bits, and the writer's table of names must hold one.
enum {
    BUFFER_BYTES = 1 << 20,
    MAX_MESSAGE_BYTES = 4096,
    MAX_NAME_BYTES = 1024,
    NANOSECONDS = 1000000000
};
enum { NO_CPU = -1, LOG_LEVEL_MESSAGE = 1 << 5 };

struct exporting {
    struct analysis *analysis;
    const struct chrome_settings *settings;
    SysprofCaptureWriter *writer;
    int error;
    struct map counters;  // Their ids, by process, name and type.
    struct map addresses; // Made up, by the label that they stand for.
    char *texts[3];
    struct buffer command;
};

static void check(struct exporting *exporting, bool is_written)
{
    if (!is_written && !exporting->error)
        exporting->error = errno ?: EIO;
}

static int64_t clock_of(const struct exporting *exporting, uint64_t time)
{
    return (int64_t)(exporting->analysis->model->info.start_monotonic_ns + time);
}

// The viewer wants UTF-8, so this cuts between characters. The result lasts until the room is
// reused.
static const char *fit(char **room, struct text text, size_t size)
{
    free(*room);
    *room = escape_copy((struct text){text.bytes, LESSER(text.length, 2 * size)});
    size_t length = strnlen(*room, size - 1);
    while (length && ((*room)[length] & 0xc0) == 0x80)
        length--;
    (*room)[length] = '\0';
    return *room;
}

static void add_mark(struct exporting *exporting, const struct model_thread *thread,
                     const char *group, const char *name, struct text message, uint64_t start,
                     uint64_t end)
{
    const SysprofCaptureMark *mark = NULL;
    char *own = string_format("%u %s", thread->tid, thread->name ?: "thread");
    check(exporting,
          sysprof_capture_writer_add_mark(
              exporting->writer, clock_of(exporting, start), NO_CPU, (int32_t)thread->process->pid,
              end - start, fit(&exporting->texts[0], text_of(group ?: own), sizeof mark->group),
              fit(&exporting->texts[1], text_of(name), sizeof mark->name),
              fit(&exporting->texts[2], message, MAX_MESSAGE_BYTES)));
    free(own);
}

static void on_zone(void *context, const struct zone_instance *zone)
{
    struct exporting *exporting = context;
    struct analysis *analysis = exporting->analysis;
    const char *name = zones_name_text(analysis->catalog, zone->name);
    char *fiber = zone->fiber ? string_format("fiber %" PRIu64, zone->fiber) : NULL;
    if (report_matches(&analysis->options, name) ||
        (zone->stack && stack_matches(analysis, zone->stack)))
        add_mark(exporting, zone->thread, fiber, name, zone->text, zone->start, zone->end);
    free(fiber);
}

static void on_frame(void *context, const struct frame_instance *frame)
{
    struct exporting *exporting = context;
    const char *set = frames_set_name(exporting->analysis->catalog, frame->set);
    if (report_matches(&exporting->analysis->options, set))
        add_mark(exporting, frame->thread, "frames", frame->set ? set : "frame", text_of(""),
                 frame->start, frame->end);
}

static void add_lock_span(struct exporting *exporting, const char *verb,
                          const struct lock_span *span)
{
    struct analysis *analysis = exporting->analysis;
    const char *lock = chrome_lock_name(exporting->settings, span);
    if (!span->counted ||
        !(report_matches(&analysis->options, lock) || stack_matches(analysis, span->stack)))
        return;
    char *name = string_format("%s %s", verb, lock);
    char *message = string_format("%s at %s", name, stack_site(analysis, span->stack));
    if (span->blame_count && span->blames->stack)
        string_append(&message, ", %s by thread %u at %s", span->site ? "woken" : "held",
                      span->blames->tid, stack_site(analysis, span->blames->stack));
    add_mark(exporting, span->thread, NULL, name, text_of(message), span->start, span->end);
    free(name);
    free(message);
}

static void on_wait(void *context, const struct lock_span *span)
{
    add_lock_span(context, "wait for", span);
}

static void on_condition_wait(void *context, const struct lock_span *span)
{
    add_lock_span(context, "condition of", span);
}

static void on_object_wait(void *context, const struct lock_span *span)
{
    add_lock_span(context, "wait on", span);
}

static void on_counter(void *context, const struct counter_point *point)
{
    struct exporting *exporting = context;
    int32_t pid = (int32_t)point->process->pid;
    int64_t time = clock_of(exporting, point->time);
    // A plot may mix integers and reals, but a counter has one type.
    bool is_integer = point->value.is_integer && strcmp(point->group, "plot") != 0;
    SysprofCaptureCounterValue value = {.v64 = point->value.integer};
    if (!is_integer)
        value.vdbl = point->value.real;
    uint64_t key =
        hash_bytes(map_pair_key(point->process->pid, is_integer), point->name, strlen(point->name));
    unsigned id = (unsigned)map_get(&exporting->counters, key);
    if (!id) {
        id = sysprof_capture_writer_request_counter(exporting->writer, 1);
        map_put(&exporting->counters, key, id);
        SysprofCaptureCounter counter = {.id = id,
                                         .type = is_integer ? SYSPROF_CAPTURE_COUNTER_INT64
                                                            : SYSPROF_CAPTURE_COUNTER_DOUBLE,
                                         .value = value};
        snprintf(counter.category, sizeof counter.category, "%s", point->group);
        snprintf(counter.name, sizeof counter.name, "%s",
                 fit(exporting->texts, text_of(point->name), sizeof counter.name));
        snprintf(counter.description, sizeof counter.description, "Process %d", pid);
        check(exporting, sysprof_capture_writer_define_counters(exporting->writer, time, NO_CPU,
                                                                pid, &counter, 1));
    }
    check(exporting, sysprof_capture_writer_set_counters(exporting->writer, time, NO_CPU, pid, &id,
                                                         &value, 1));
}

static void on_message(void *context, struct model_thread *thread, const struct event *event)
{
    struct exporting *exporting = context;
    if (model_counts(exporting->analysis->model, thread) &&
        report_matches_text(&exporting->analysis->options, *event->message.text))
        check(exporting, sysprof_capture_writer_add_log(
                             exporting->writer, clock_of(exporting, event->time), NO_CPU,
                             (int32_t)thread->process->pid, LOG_LEVEL_MESSAGE, "",
                             fit(exporting->texts, *event->message.text, MAX_MESSAGE_BYTES)));
}

// Every frame goes by its name, as generated code does, so the viewer needs no binaries.
static SysprofCaptureAddress address_of(struct exporting *exporting, const char *label)
{
    uint64_t address = map_get(&exporting->addresses, (uintptr_t)label);
    if (!address) {
        address = sysprof_capture_writer_add_jitmap(
            exporting->writer, fit(exporting->texts, text_of(label), MAX_NAME_BYTES));
        check(exporting, address);
        map_put(&exporting->addresses, (uintptr_t)label, address ?: SYSPROF_CAPTURE_JITMAP_MARK);
    }
    return address;
}

static void add_sample(struct exporting *exporting, const struct model_thread *thread,
                       uint32_t stack, int64_t time)
{
    struct analysis *analysis = exporting->analysis;
    if (!thread->selected || !thread->in_zone ||
        !supplied_in_window(analysis->model, (uint64_t)time) || !stack_matches(analysis, stack))
        return;
    const struct symbol_stack *frames = stack_resolve(analysis, stack);
    SysprofCaptureAddress addresses[MAX_STACK_DEPTH];
    size_t count = LESSER(frames->frames.count, COUNT_OF(addresses));
    for (size_t index = 0; index < count; index++)
        addresses[index] = address_of(exporting, frames->frames.items[index]->label);
    check(exporting, sysprof_capture_writer_add_sample(
                         exporting->writer, time, NO_CPU, (int32_t)thread->process->pid,
                         (int32_t)thread->tid, addresses, (unsigned)count));
}

static void on_sample(void *context, struct model_thread *thread, const struct event *event)
{
    struct exporting *exporting = context;
    struct model *model = exporting->analysis->model;
    if (event->type == EVENT_SAMPLE)
        add_sample(exporting,
                   event->sample.tid
                       ? model_thread(model, thread->process->id, (uint32_t)event->sample.tid)
                       : thread,
                   (uint32_t)event->sample.stack,
                   (int64_t)supplied_time(model, event, event->sample.clock_ns));
    else if (event->detail == COUNTER_CPU)
        add_sample(exporting, thread, (uint32_t)event->thread_sample.stack,
                   clock_of(exporting, event->time));
}

static void add_descriptions(struct exporting *exporting)
{
    struct analysis *analysis = exporting->analysis;
    int64_t start = clock_of(exporting, analysis->from);
    ARRAY_FOR_EACH (process, &analysis->model->processes)
        if ((*process)->selected)
            check(exporting, sysprof_capture_writer_add_process(
                                 exporting->writer, start, NO_CPU, (int32_t)(*process)->pid,
                                 fit(exporting->texts,
                                     command_line_of((*process)->command, &exporting->command),
                                     MAX_MESSAGE_BYTES)));
    check(exporting, sysprof_capture_writer_add_metadata(exporting->writer, start, NO_CPU, -1,
                                                         CAPTURE_GROUPS_ARE_THREADS, "", 0));
    analysis_warnings(analysis);
    ARRAY_FOR_EACH (warning, &analysis->warnings)
        check(exporting, sysprof_capture_writer_add_log(
                             exporting->writer, start, NO_CPU, -1, LOG_LEVEL_MESSAGE, "holdup",
                             fit(exporting->texts, text_of(*warning), MAX_MESSAGE_BYTES)));
}

// The library stamps the header with the time of writing; the viewer needs that of the events.
static void copy_out(const struct exporting *exporting, int descriptor, FILE *out)
{
    const struct analysis *analysis = exporting->analysis;
    union {
        SysprofCaptureFileHeader header;
        char bytes[BUFSIZ];
    } piece;
    ssize_t size = pread(descriptor, &piece, sizeof piece, 0);
    struct tm parts;
    time_t seconds =
        (time_t)((analysis->model->info.start_realtime_ns + analysis->from) / NANOSECONDS);
    strftime(piece.header.capture_time, sizeof piece.header.capture_time, "%FT%TZ",
             gmtime_r(&seconds, &parts));
    piece.header.time = clock_of(exporting, analysis->from);
    piece.header.end_time = clock_of(exporting, analysis->to);
    for (off_t place = 0; size > 0; size = pread(descriptor, &piece, sizeof piece, place += size))
        fwrite(&piece, 1, (size_t)size, out);
    if (size < 0)
        message_fail("cannot read a temporary file: %s", strerror(errno));
}

void sysprof_export(FILE *out, struct analysis *analysis, const struct chrome_settings *settings)
{
    int descriptor = output_file_temporary();
    struct exporting exporting = {
        analysis, settings,
        .writer = sysprof_capture_writer_new_from_fd(dup(descriptor), BUFFER_BYTES)};
    if (!exporting.writer)
        message_fail("cannot write a temporary file: %s", strerror(errno));
    struct model *model = analysis->model;
    struct locks *locks = model_attach(model, &locks_part);
    locks_ignore_order(locks);
    bool has_waits = model->info.recorded & RECORD_WAITS;
    locks_observe(locks,
                  (struct lock_observer){.wait = on_wait,
                                         .condition_wait = has_waits ? NULL : on_condition_wait,
                                         .context = &exporting,
                                         .object_wait = on_object_wait});
    struct counters counters = {analysis, on_counter, .context = &exporting};
    counters_observe(&counters);
    zones_observe(model_attach(model, &zones_part),
                  &(struct zone_observer){&exporting, .ended = on_zone});
    frames_observe(model_attach(model, &frames_part),
                   &(struct frame_observer){&exporting, .ended = on_frame});
    model_subscribe(model, EVENT_MESSAGE, on_message, &exporting);
    model_subscribe(model, EVENT_THREAD_SAMPLE, on_sample, &exporting);
    model_subscribe_late(model, EVENT_SAMPLE, on_sample, &exporting);
    analysis_run(analysis);
    counters_finish(&counters);
    add_descriptions(&exporting);
    check(&exporting, sysprof_capture_writer_flush(exporting.writer));
    sysprof_capture_writer_unref(exporting.writer);
    if (exporting.error)
        message_fail("cannot write a temporary file: %s", strerror(exporting.error));
    copy_out(&exporting, descriptor, out);
    close(descriptor);
    map_free(&exporting.counters);
    map_free(&exporting.addresses);
    for (size_t index = 0; index < COUNT_OF(exporting.texts); index++)
        free(exporting.texts[index]);
    buffer_free(&exporting.command);
}
