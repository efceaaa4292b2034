#include "tools/report/sysprof/import.h"

#include <byteswap.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/format.h"
#include "tools/model/keyed.h"
#include "tools/report/output/file.h"
#include "tools/report/sysprof/stacks.h"
#include "tools/report/sysprof/timeline.h"
#include "tools/symbols/files/elf_file.h"
#include "tools/text/message.h"

enum { NANOSECONDS = 1000000000, EVENTS_BETWEEN_NAMES = 4096 };

struct process {
    uint32_t id; // 0 until its first event: most processes of a machine have none.
    uint32_t parent_pid;
    const struct text *command;
};

struct importing {
    const char *frame_mark;
    struct dictionary dictionary;
    struct capture_stacks *stacks;
    struct capture_timeline timeline;
    KEYED(struct process) processes;       // By pid.
    KEYED(SysprofCaptureCounter) counters; // By id.
    struct map plots;                      // Their names, by the counter's id.
    ARRAY(struct buffer) names;            // Blocks of symbols.
    uint32_t process_count;
    bool groups_are_threads, has_heap, has_frame_mark;
};

static bool equals(struct text a, struct text b)
{
    return a.length == b.length && memcmp(a.bytes, b.bytes, a.length) == 0;
}

// What belongs to the whole machine has the pid -1, and here 0.
static uint32_t pid_of(const SysprofCaptureFrame *frame)
{
    return (uint32_t)GREATER(frame->pid, 0);
}

// A capture separates the arguments by spaces.
static const struct text *command_of(struct importing *importing, struct text line)
{
    struct buffer words = {0};
    for (size_t index = 0; index <= line.length; index++)
        buffer_append(
            &words, index == line.length || line.bytes[index] == ' ' ? "" : &line.bytes[index], 1);
    const struct text *command =
        capture_timeline_text(&importing->timeline, (struct text){(char *)words.bytes, words.size});
    buffer_free(&words);
    return command;
}

// Definitions may follow their uses, so they get a pass of their own.
static void learn(void *context, const SysprofCaptureFrame *frame)
{
    struct importing *importing = context;
    const SysprofCaptureProcess *process = (const void *)frame;
    const SysprofCaptureFork *fork = (const void *)frame;
    const SysprofCaptureCounterDefine *list = (const void *)frame;
    const SysprofCaptureMetadata *metadata = (const void *)frame;
    capture_stacks_learn(importing->stacks, frame);
    if (frame->type == SYSPROF_CAPTURE_FRAME_PROCESS)
        KEYED_GET(&importing->processes, pid_of(frame))->command =
            command_of(importing, capture_tail(frame, process->cmdline));
    else if (frame->type == SYSPROF_CAPTURE_FRAME_FORK && fork->child_pid != frame->pid)
        KEYED_GET(&importing->processes, (uint32_t)fork->child_pid)->parent_pid = pid_of(frame);
    else if (frame->type == SYSPROF_CAPTURE_FRAME_METADATA)
        importing->groups_are_threads |=
            equals(CAPTURE_TEXT(metadata->id), text_of(CAPTURE_GROUPS_ARE_THREADS));
    else if (frame->type == SYSPROF_CAPTURE_FRAME_CTRDEF)
        for (unsigned index = 0; index < list->n_counters; index++)
            *KEYED_GET(&importing->counters, list->counters[index].id) = list->counters[index];
}

// An event of the frame's process at its time, for the caller to fill in.
static struct event event_of(struct importing *importing, const SysprofCaptureFrame *frame,
                             enum event_type type, int32_t tid)
{
    uint32_t pid = pid_of(frame);
    struct process *process = KEYED_GET(&importing->processes, pid);
    if (!process->id) {
        const struct text *command =
            process->command ?: command_of(importing, text_of(pid ? "[unknown]" : "[machine]"));
        process->id = ++importing->process_count;
        capture_timeline_add(
            &importing->timeline,
            (struct event){
                .process = process->id,
                .type = EVENT_PROCESS_START,
                ORIGIN_LATE,
                .process_start = {pid, process->parent_pid, 0,
                                  dictionary_name(&importing->dictionary, text_of(command->bytes)),
                                  command}});
    }
    return (struct event){(uint64_t)frame->time, process->id, tid > 0 ? (uint32_t)tid : pid,
                          .type = type};
}

static void add_mark(struct importing *importing, const SysprofCaptureMark *mark)
{
    struct event event = event_of(importing, &mark->frame, EVENT_ZONE_BEGIN, 0);
    struct text name = CAPTURE_TEXT(mark->name), group = CAPTURE_TEXT(mark->group);
    struct text message = capture_tail(&mark->frame, mark->message);
    bool ends_frame = importing->frame_mark && equals(name, text_of(importing->frame_mark));
    importing->has_frame_mark |= ends_frame;
    *ARRAY_ADD(&importing->timeline.marks) = (struct capture_mark){
        .start = event.time,
        .end = event.time + (uint64_t)GREATER(mark->duration, 0),
        .process = event.process,
        .pid = event.thread,
        .group = importing->groups_are_threads ? dictionary_name(&importing->dictionary, group) : 0,
        .location = dictionary_location(&importing->dictionary,
                                        (struct text[]){name, group, text_of("")}, 0, 0),
        .frame_set = ends_frame ? dictionary_name(&importing->dictionary, name) : 0,
        .message = message.length ? capture_timeline_text(&importing->timeline, message) : NULL,
        .group_name = importing->groups_are_threads
                          ? capture_timeline_text(&importing->timeline, group)
                          : NULL,
    };
}

static void add_log(struct importing *importing, const SysprofCaptureLog *log)
{
    struct event event = event_of(importing, &log->frame, EVENT_MESSAGE, 0);
    struct text domain = CAPTURE_TEXT(log->domain),
                message = capture_tail(&log->frame, log->message);
    char *text = string_format("%.*s%s%.*s", (int)domain.length, domain.bytes,
                               domain.length ? ": " : "", (int)message.length, message.bytes);
    event.message.text = capture_timeline_text(&importing->timeline, text_of(text));
    capture_timeline_add(&importing->timeline, event);
    free(text);
}

// With its category where another category has a counter of that name.
static uint32_t name_plot(struct importing *importing, const SysprofCaptureCounter *counter)
{
    struct text name = CAPTURE_TEXT(counter->name), category = CAPTURE_TEXT(counter->category);
    bool is_alone = name.length;
    ARRAY_FOR_EACH (other, &importing->counters)
        is_alone &= !equals(CAPTURE_TEXT(other->name), name) ||
                    equals(CAPTURE_TEXT(other->category), category);
    char *text = string_format("%.*s%s%.*s", is_alone ? 0 : (int)category.length, category.bytes,
                               is_alone ? "" : "/", (int)name.length, name.bytes);
    uint32_t id = dictionary_name(&importing->dictionary, text_of(text));
    free(text);
    map_put(&importing->plots, counter->id, id);
    return id;
}

static void add_points(struct importing *importing, const SysprofCaptureCounterSet *set)
{
    enum { GROUP = COUNT_OF(set->values->ids) };
    for (unsigned index = 0; index < set->n_values * (unsigned)GROUP; index++) {
        const SysprofCaptureCounterValues *values = &set->values[index / GROUP];
        uint32_t id = values->ids[index % GROUP];
        const SysprofCaptureCounter *counter = id ? KEYED_FIND(&importing->counters, id) : NULL;
        if (!counter)
            continue;
        bool is_real = counter->type == SYSPROF_CAPTURE_COUNTER_DOUBLE;
        struct event event =
            event_of(importing, &set->frame, is_real ? EVENT_PLOT_REAL : EVENT_PLOT_INTEGER, 0);
        // Both events have the same layout, as do both kinds of value.
        event.plot_integer.name = map_get(&importing->plots, id) ?: name_plot(importing, counter);
        event.plot_integer.value = values->values[index % GROUP].v64;
        capture_timeline_add(&importing->timeline, event);
    }
}

static void add_sample(struct importing *importing, const SysprofCaptureSample *sample)
{
    struct event event = event_of(importing, &sample->frame, EVENT_SAMPLE, sample->tid);
    event.sample.stack =
        capture_stack(importing->stacks, &sample->frame, sample->addrs, sample->n_addrs);
    event.sample.kind = dictionary_name(&importing->dictionary, text_of("cpu"));
    event.sample.weight = 1;
    capture_timeline_add(&importing->timeline, event);
}

static void add_allocation(struct importing *importing, const SysprofCaptureAllocation *block)
{
    struct event event = event_of(importing, &block->frame,
                                  block->alloc_size > 0 ? EVENT_ALLOC : EVENT_FREE, block->tid);
    if (event.type == EVENT_ALLOC) {
        event.alloc.stack =
            capture_stack(importing->stacks, &block->frame, block->addrs, block->n_addrs);
        event.alloc.size = (uint64_t)block->alloc_size;
        event.alloc.address = block->alloc_addr;
    } else {
        event.free.address = block->alloc_addr;
    }
    importing->has_heap = true;
    if (block->alloc_addr)
        capture_timeline_add(&importing->timeline, event);
}

static void convert(void *context, const SysprofCaptureFrame *frame)
{
    struct importing *importing = context;
    if (frame->type == SYSPROF_CAPTURE_FRAME_MARK)
        add_mark(importing, (const void *)frame);
    else if (frame->type == SYSPROF_CAPTURE_FRAME_LOG)
        add_log(importing, (const void *)frame);
    else if (frame->type == SYSPROF_CAPTURE_FRAME_CTRSET)
        add_points(importing, (const void *)frame);
    else if (frame->type == SYSPROF_CAPTURE_FRAME_SAMPLE)
        add_sample(importing, (const void *)frame);
    else if (frame->type == SYSPROF_CAPTURE_FRAME_ALLOCATION)
        add_allocation(importing, (const void *)frame);
    // A block has a limit on its size.
    if (importing->timeline.events.count / EVENTS_BETWEEN_NAMES > importing->names.count)
        *ARRAY_ADD(&importing->names) = capture_stacks_take_names(importing->stacks);
}

static void write_block(struct writer *writer, enum block_kind kind, struct buffer body)
{
    writer_put(writer, &(struct block){.kind = kind, .bytes = body.bytes, .size = body.size});
    buffer_free(&body);
}

static void write_trace(struct importing *importing, const SysprofCaptureFileHeader *header,
                        uint64_t start, struct writer *writer)
{
    char date[sizeof header->capture_time + 1] = "";
    struct tm parts = {0};
    bool has_date = strptime(memcpy(date, header->capture_time, sizeof header->capture_time),
                             "%Y-%m-%dT%H:%M:%S", &parts);
    struct recording_info info = {
        .recorded = RECORD_API | (importing->has_heap ? RECORD_HEAP : 0),
        .max_depth = MAX_STACK_DEPTH,
        // Rounded up, so that a program that was built in the same second counts as older.
        .start_realtime_ns = has_date ? ((uint64_t)timegm(&parts) + 1) * NANOSECONDS - 1 : 0,
        .start_monotonic_ns = LESSER(start, capture_timeline_finish(&importing->timeline)),
    };
    struct buffer body = {0};
    format_put_info(&body, &info);
    write_block(writer, BLOCK_INFO, body);
    dictionary_emit_new(&importing->dictionary, writer_sink, writer);
    capture_timeline_write(&importing->timeline, info.start_monotonic_ns, writer);
    *ARRAY_ADD(&importing->names) = capture_stacks_take_names(importing->stacks);
    ARRAY_FOR_EACH (names, &importing->names)
        write_block(writer, BLOCK_SYMBOLS, *names);
    write_block(writer, BLOCK_END, (struct buffer){0});
}

static void free_importing(struct importing *importing)
{
    capture_stacks_destroy(importing->stacks);
    dictionary_free(&importing->dictionary);
    KEYED_FREE(&importing->processes);
    KEYED_FREE(&importing->counters);
    map_free(&importing->plots);
    ARRAY_FREE(&importing->names);
}

static void import(struct imported *result, const char *path,
                   const SysprofCaptureFileHeader *header, uint64_t size, const char *frame_mark)
{
    if (size < sizeof *header)
        message_fail("%s: the Sysprof capture is cut off within its header", path);
    if (header->magic != SYSPROF_CAPTURE_MAGIC || !header->little_endian)
        message_fail("%s: the Sysprof capture is damaged, or from a big-endian machine", path);
    SysprofCaptureReader *reader = sysprof_capture_reader_new(path);
    if (!reader)
        message_fail("%s: cannot read the Sysprof capture: %s", path, strerror(errno));
    struct importing importing = {.frame_mark = frame_mark};
    importing.stacks = capture_stacks_create(&importing.dictionary);
    capture_walk(reader, learn, &importing);
    capture_stacks_prepare(importing.stacks);
    uint64_t end = capture_walk(reader, convert, &importing);
    sysprof_capture_reader_unref(reader);
    if (end < size)
        snprintf(result->damage, sizeof result->damage,
                 "The capture is cut off or damaged after byte %" PRIu64 " of %" PRIu64
                 "; later events and symbols are missing.",
                 end, size);
    else if (!header->end_time)
        snprintf(result->damage, sizeof result->damage,
                 "The capture was never finished; later events and symbols may be missing.");
    if (frame_mark && !importing.has_frame_mark)
        message_fail("%s has no mark named '%s'; 'holdup zones' lists them", path, frame_mark);

    int descriptor = output_file_temporary();
    struct writer *writer = writer_adopt(dup(descriptor), "a temporary file");
    struct failure failure;
    write_trace(&importing, header, (uint64_t)GREATER(header->time, 0), writer);
    if (!writer_close(writer, &failure))
        message_fail("%s", failure.text);
    snprintf(result->trace, sizeof result->trace, "/proc/self/fd/%d", descriptor);
    free_importing(&importing);
}

const struct imported *sysprof_import(const char *path, const char *frame_mark)
{
    static struct map known;
    struct stat status;
    SysprofCaptureFileHeader header = {0};
    int descriptor = open_regular_file(path, &status);
    if (descriptor < 0)
        return NULL;
    bool is_read = pread(descriptor, &header, sizeof header, 0) > 0;
    close(descriptor);
    if (!is_read ||
        (header.magic != SYSPROF_CAPTURE_MAGIC && header.magic != bswap_32(SYSPROF_CAPTURE_MAGIC)))
        return NULL;
    uint64_t key = hash_combine(hash_word(status.st_dev), status.st_ino);
    struct imported *result = map_get_pointer(&known, key);
    if (!result) {
        result = memory_zeroed(1, sizeof *result);
        map_put_pointer(&known, key, result);
        import(result, path, &header, (uint64_t)status.st_size, frame_mark);
    }
    return result;
}
