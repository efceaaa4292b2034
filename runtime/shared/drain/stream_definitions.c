// The records of a stream that are no events: bytes, definitions and changes of thread.
#include <string.h>

#include "runtime/shared/base/memory.h"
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

static void forget_generated_stack(struct stream *stream, uint64_t local)
{
    frame_list *places = map_get_pointer(&stream->generated_stacks, local);
    if (!places)
        return;
    map_remove(&stream->generated_stacks, local);
    ARRAY_FREE(places);
    free(places);
}

static bool bind(struct stream *stream, uint64_t local, enum field_kind kind, uint32_t id)
{
    // Ids count up, so a far one is false, and must not cost the memory of all before it.
    if (!local || local >= STREAM_ID_LIMIT || local > stream->ids.count + 1)
        return false;
    ARRAY_EXTEND(&stream->ids, local + 1);
    forget_generated_stack(stream, local);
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

static uint64_t place_of(struct dictionary *dictionary, const struct stream *stream, uint64_t frame)
{
    uint64_t local = frame >> FRAME_MODULE_SHIFT, offset = frame - (local << FRAME_MODULE_SHIFT);
    if (local == STREAM_INTERPRETED && offset < stream->ids.count &&
        stream->ids.items[offset].kind == FIELD_LOCATION)
        return dictionary_located_frame(dictionary, stream->ids.items[offset].id, 0, 0);
    uint32_t module = local < stream->modules.count ? stream->modules.items[local] : 0;
    if (!module && offset > FRAME_OFFSET_MERGED)
        return offset | FRAME_IS_GENERATED;
    return dictionary_frame(dictionary, module, offset, 0);
}

uint32_t transcoder_generated_frame(struct transcoder *transcoder, uint32_t process, uint32_t pid,
                                    uint64_t address)
{
    const struct drain_sink *sink = &transcoder->sink;
    struct dictionary *dictionary = &transcoder->dictionary;
    const char *name =
        sink->name_code ? sink->name_code(sink->context, process, pid, address) : NULL;
    if (!name)
        return dictionary_frame(dictionary, 0, address, pid);
    const struct text names[] = {text_of(NULL), text_of(name), text_of(NULL)};
    return dictionary_located_frame(dictionary, dictionary_location(dictionary, names, 0, 0),
                                    address, pid);
}

// `path` has the ids for the first of the places already.
static uint32_t complete_path(struct transcoder *transcoder, const struct stream *stream,
                              const frame_list *places, struct stack_path *path)
{
    uint32_t id = path->stacks.count ? path->stacks.items[path->stacks.count - 1] : 0;
    for (size_t i = path->stacks.count; i < places->count; i++) {
        uint64_t place = places->items[i];
        uint32_t frame = place & FRAME_IS_GENERATED
                             ? transcoder_generated_frame(transcoder, stream->process, stream->pid,
                                                          place - FRAME_IS_GENERATED)
                             : (uint32_t)place;
        if (id || !i)
            id = dictionary_stack(&transcoder->dictionary, id, frame);
        *ARRAY_ADD(&path->frames) = frame;
        *ARRAY_ADD(&path->stacks) = id;
    }
    return id || !places->count ? id
                                : dictionary_merged_stack(&transcoder->dictionary,
                                                          path->frames.items, path->frames.count);
}

static void keep_generated_stack(struct stream *stream, uint64_t local)
{
    frame_list *kept = memory_zeroed(1, sizeof *kept);
    kept->items = memory_zeroed(stream->last_places.count, sizeof *kept->items);
    kept->count = kept->capacity = stream->last_places.count;
    memcpy(kept->items, stream->last_places.items, kept->count * sizeof *kept->items);
    map_put_pointer(&stream->generated_stacks, local, kept);
}

static bool define_stack(struct transcoder *transcoder, struct stream *stream, uint64_t local,
                         uint64_t word)
{
    size_t shared = (uint32_t)word, added = stream->pending.size / sizeof(uint64_t);
    if (shared > stream->last_places.count || shared + added > MAX_STACK_DEPTH + 1)
        return false;
    struct stack_path *path = &stream->last_path;
    stream->pid = (uint32_t)(word >> 32);
    stream->last_places.count = shared;
    path->frames.count = path->stacks.count = LESSER(shared, path->stacks.count);
    if (stream->generated_depth > shared)
        stream->generated_depth = 0;
    for (size_t i = 0; i < added; i++) {
        uint64_t frame;
        memcpy(&frame, stream->pending.bytes + i * sizeof frame, sizeof frame);
        uint64_t place = place_of(&transcoder->dictionary, stream, frame);
        *ARRAY_ADD(&stream->last_places) = place;
        if (place & FRAME_IS_GENERATED && !stream->generated_depth)
            stream->generated_depth = stream->last_places.count;
    }
    if (!bind(stream, local, FIELD_STACK,
              complete_path(transcoder, stream, &stream->last_places, path)))
        return false;
    if (stream->generated_depth && transcoder->sink.name_code)
        keep_generated_stack(stream, local);
    return true;
}

void stream_doubt_generated_code(struct stream *stream)
{
    MAP_FOR_EACH (entry, &stream->generated_stacks)
        stream->ids.items[entry->key].kind = STALE_STACK;
    if (stream->generated_depth)
        stream->last_path.frames.count = stream->last_path.stacks.count = 0;
}

uint32_t stream_renew_stack(struct transcoder *transcoder, const struct stream *stream,
                            uint64_t local)
{
    struct stack_path path = {0};
    uint32_t id =
        complete_path(transcoder, stream, map_get_pointer(&stream->generated_stacks, local), &path);
    ARRAY_FREE(&path.frames);
    ARRAY_FREE(&path.stacks);
    stream->ids.items[local] = (struct stream_id){id, FIELD_STACK};
    return id;
}

void stream_free_definitions(struct stream *stream)
{
    for (size_t local = 0; local < stream->ids.count && stream->generated_stacks.count; local++)
        forget_generated_stack(stream, local);
    map_free(&stream->generated_stacks);
    buffer_free(&stream->pending);
    ARRAY_FREE(&stream->ids);
    ARRAY_FREE(&stream->modules);
    ARRAY_FREE(&stream->last_places);
    ARRAY_FREE(&stream->last_path.frames);
    ARRAY_FREE(&stream->last_path.stacks);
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
