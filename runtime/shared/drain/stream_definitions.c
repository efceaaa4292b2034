// The records of a stream that are no events: bytes, definitions and changes of thread.
#include <string.h>

#include "runtime/shared/drain/stream.h"

static struct text pending_text(const struct stream *stream)
{
    return (struct text){stream->pending.size ? (const char *)stream->pending.bytes : "",
                         stream->pending.size};
}

// Splits off what comes before the first NUL.
static struct text take_string(struct text *rest)
{
    struct text first = {rest->bytes, strnlen(rest->bytes, rest->length)};
    size_t used = LESSER(first.length + 1, rest->length);
    *rest = (struct text){rest->bytes + used, rest->length - used};
    return first;
}

static size_t take_bytes(struct stream *stream, bool is_first, uint64_t size,
                         const volatile uint64_t *words, size_t available)
{
    size_t count = (size + 7) / 8;
    if (is_first)
        stream->pending.size = 0;
    if (count >= available || stream->pending.size + size > MAX_TEXT_BYTES)
        return 0;
    buffer_append(&stream->pending, (const void *)(words + 1), size);
    return 1 + count;
}

static bool bind(struct stream *stream, uint64_t local, enum field_kind kind, uint32_t id)
{
    // Ids count up, so a far one is false, and must not cost the memory of all before it.
    if (!local || local >= STREAM_ID_LIMIT || local > stream->ids.count + 1)
        return false;
    ARRAY_EXTEND(&stream->ids, local + 1);
    stream->ids.items[local] = (struct stream_id){id, kind};
    return true;
}

static bool define_module(struct transcoder *transcoder, struct stream *stream, uint64_t local)
{
    struct text build_id = pending_text(stream), path = take_string(&build_id);
    if (!local || local >= STREAM_MODULE_LIMIT)
        return false;
    ARRAY_EXTEND(&stream->modules, local + 1);
    stream->modules.items[local] = dictionary_module(&transcoder->dictionary, path, build_id);
    return true;
}

static bool define_location(struct transcoder *transcoder, struct stream *stream, uint64_t local,
                            const volatile uint64_t *words)
{
    struct text rest = pending_text(stream), names[3];
    for (size_t i = 0; i < COUNT_OF(names); i++)
        names[i] = take_string(&rest);
    uint32_t line = (uint32_t)words[1], color = (uint32_t)words[2];
    return bind(stream, local, FIELD_LOCATION,
                dictionary_location(&transcoder->dictionary, names, line, color));
}

static uint32_t define_frame(struct dictionary *dictionary, const struct stream *stream,
                             uint64_t frame, uint32_t pid)
{
    uint64_t module = frame >> FRAME_MODULE_SHIFT, offset = frame - (module << FRAME_MODULE_SHIFT);
    if (module == STREAM_INTERPRETED && offset < stream->ids.count &&
        stream->ids.items[offset].kind == FIELD_LOCATION)
        return dictionary_interpreted_frame(dictionary, stream->ids.items[offset].id);
    return dictionary_frame(dictionary,
                            module < stream->modules.count ? stream->modules.items[module] : 0,
                            offset, pid);
}

static bool define_stack(struct transcoder *transcoder, struct stream *stream, uint64_t local,
                         uint64_t word)
{
    uint32_t shared = (uint32_t)word, pid = (uint32_t)(word >> 32);
    size_t added = stream->pending.size / sizeof(uint64_t);
    if (shared > stream->last_stack.count || shared + added > MAX_STACK_DEPTH + 1)
        return false;
    stream->last_stack.count = stream->last_frames.count = shared;
    uint32_t id = shared ? stream->last_stack.items[shared - 1] : 0;
    for (size_t i = 0; i < added; i++) {
        uint64_t frame;
        memcpy(&frame, stream->pending.bytes + i * sizeof frame, sizeof frame);
        uint32_t frame_id = define_frame(&transcoder->dictionary, stream, frame, pid);
        if (id || !stream->last_stack.count)
            id = dictionary_stack(&transcoder->dictionary, id, frame_id);
        *ARRAY_ADD(&stream->last_frames) = frame_id;
        *ARRAY_ADD(&stream->last_stack) = id;
    }
    if (!id && stream->last_frames.count)
        id = dictionary_merged_stack(&transcoder->dictionary, stream->last_frames.items,
                                     stream->last_frames.count);
    return bind(stream, local, FIELD_STACK, id);
}

size_t stream_take_definition(struct transcoder *transcoder, struct stream *stream, uint64_t head,
                              const volatile uint64_t *words, size_t available)
{
    uint64_t argument = head >> HEAD_ARGUMENT_SHIFT;
    switch ((uint8_t)head) {
    case RECORD_BYTES:
        return take_bytes(stream, (uint8_t)(head >> HEAD_DETAIL_SHIFT), argument, words, available);
    case RECORD_THREAD:
        lane_put_thread(stream->lane, stream->process, (uint32_t)argument);
        return 1;
    case RECORD_NAME:
        return bind(stream, argument, FIELD_NAME,
                    dictionary_name(&transcoder->dictionary, pending_text(stream)));
    case RECORD_MODULE:
        return define_module(transcoder, stream, argument);
    case RECORD_LOCATION:
        return available >= 3 && define_location(transcoder, stream, argument, words) ? 3 : 0;
    case RECORD_STACK:
        return available >= 2 && define_stack(transcoder, stream, argument, words[1]) ? 2 : 0;
    default:
        return 0;
    }
}
