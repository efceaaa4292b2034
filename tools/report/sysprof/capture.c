#include "tools/report/sysprof/capture.h"

#include <string.h>

// No clock gets this far, and sums of two such times do not overflow.
static const int64_t latest_time = INT64_MAX / 4;

static bool is_time(int64_t time)
{
    return time >= 0 && time <= latest_time;
}

static const void *read_mark(SysprofCaptureReader *reader)
{
    const SysprofCaptureMark *mark = sysprof_capture_reader_read_mark(reader);
    return mark && mark->duration <= latest_time ? mark : NULL;
}

// Sets `*frame` only for the types that reports use.
static bool read_frame(SysprofCaptureReader *reader, const SysprofCaptureFrame *head,
                       const void **frame)
{
    bool is_timed = is_time(head->time);
    switch (head->type) {
    case SYSPROF_CAPTURE_FRAME_SAMPLE:
        return is_timed && (*frame = sysprof_capture_reader_read_sample(reader));
    case SYSPROF_CAPTURE_FRAME_ALLOCATION:
        return is_timed && (*frame = sysprof_capture_reader_read_allocation(reader));
    case SYSPROF_CAPTURE_FRAME_MARK:
        return is_timed && (*frame = read_mark(reader));
    case SYSPROF_CAPTURE_FRAME_LOG:
        return is_timed && (*frame = sysprof_capture_reader_read_log(reader));
    case SYSPROF_CAPTURE_FRAME_CTRSET:
        return is_timed && (*frame = sysprof_capture_reader_read_counter_set(reader));
    case SYSPROF_CAPTURE_FRAME_CTRDEF:
        return (*frame = sysprof_capture_reader_read_counter_define(reader));
    case SYSPROF_CAPTURE_FRAME_MAP:
        return (*frame = sysprof_capture_reader_read_map(reader));
    case SYSPROF_CAPTURE_FRAME_JITMAP:
        return (*frame = sysprof_capture_reader_read_jitmap(reader));
    case SYSPROF_CAPTURE_FRAME_PROCESS:
        return (*frame = sysprof_capture_reader_read_process(reader));
    case SYSPROF_CAPTURE_FRAME_FORK:
        return (*frame = sysprof_capture_reader_read_fork(reader));
    case SYSPROF_CAPTURE_FRAME_METADATA:
        return (*frame = sysprof_capture_reader_read_metadata(reader));
    case SYSPROF_CAPTURE_FRAME_FILE_CHUNK:
        return (*frame = sysprof_capture_reader_read_file(reader));
    default:
        return sysprof_capture_reader_skip(reader);
    }
}

// The library checks a frame's length against its fixed part, but not always against its list.
static bool holds_its_list(const SysprofCaptureFrame *frame)
{
    const SysprofCaptureSample *sample = (const void *)frame;
    const SysprofCaptureAllocation *allocation = (const void *)frame;
    const SysprofCaptureCounterDefine *definition = (const void *)frame;
    const SysprofCaptureCounterSet *set = (const void *)frame;
    const SysprofCaptureFileChunk *chunk = (const void *)frame;
    switch (frame->type) {
    case SYSPROF_CAPTURE_FRAME_SAMPLE:
        return sizeof *sample + sample->n_addrs * sizeof *sample->addrs <= frame->len;
    case SYSPROF_CAPTURE_FRAME_ALLOCATION:
        return sizeof *allocation + allocation->n_addrs * sizeof *allocation->addrs <= frame->len;
    case SYSPROF_CAPTURE_FRAME_CTRDEF:
        return sizeof *definition + definition->n_counters * sizeof *definition->counters <=
               frame->len;
    case SYSPROF_CAPTURE_FRAME_CTRSET:
        return sizeof *set + set->n_values * sizeof *set->values <= frame->len;
    case SYSPROF_CAPTURE_FRAME_FILE_CHUNK:
        return sizeof *chunk + chunk->len <= frame->len;
    default:
        return true;
    }
}

uint64_t capture_walk(SysprofCaptureReader *reader, capture_visitor *visit, void *context)
{
    uint64_t position = sizeof(SysprofCaptureFileHeader);
    sysprof_capture_reader_reset(reader);
    for (SysprofCaptureFrame head; sysprof_capture_reader_peek_frame(reader, &head);
         position += head.len) {
        const void *frame = NULL;
        if (head.len < sizeof head || head.len % SYSPROF_CAPTURE_ALIGN ||
            !read_frame(reader, &head, &frame) || (frame && !holds_its_list(frame)))
            break;
        if (frame)
            visit(context, frame);
    }
    return position;
}

struct text capture_tail(const SysprofCaptureFrame *frame, const char *start)
{
    const char *end = (const char *)frame + frame->len;
    return (struct text){start, start < end ? strnlen(start, (size_t)(end - start)) : 0};
}
