#include "runtime/drain/stream.h"

#include "runtime/base/memory.h"
#include "runtime/wire/clock.h"

enum {
    NO_CHUNK = UINT32_MAX,
    FORK_WORDS = 3,
    PREFETCH_WORDS = 64,
    // The clocks of two CPUs may differ by a little, but not by milliseconds.
    CLOCK_SLACK_TICKS = 1 << 24,
};

static bool follow(struct transcoder *transcoder, uint32_t chunk)
{
    uint64_t bit = UINT64_C(1) << chunk % 64;
    if (chunk >= transcoder->region.chunk_count || transcoder->followed[chunk / 64] & bit)
        return false;
    transcoder->followed[chunk / 64] |= bit;
    return true;
}

static void give_back(struct transcoder *transcoder, uint32_t chunk)
{
    uint64_t bit = UINT64_C(1) << chunk % 64;
    transcoder->followed[chunk / 64] &= ~bit;
    // A scribbled link may lead back here, and must find nothing to replay.
    atomic_store_explicit(&transcoder->region.chunks[chunk].committed, 0, memory_order_relaxed);
    atomic_store_explicit(&transcoder->region.chunks[chunk].next, 0, memory_order_relaxed);
    atomic_fetch_or(&transcoder->region.header->vacant[chunk / 64], bit);
}

static uint32_t next_chunk(const struct transcoder *transcoder, uint32_t chunk)
{
    return atomic_load_explicit(&transcoder->region.chunks[chunk].next, memory_order_acquire) - 1;
}

struct stream *stream_open(struct transcoder *transcoder, uint32_t chunk)
{
    if (!follow(transcoder, chunk))
        return NULL;
    const volatile struct chunk *first = &transcoder->region.chunks[chunk];
    struct stream *stream = memory_zeroed(1, sizeof *stream);
    stream->chunk = chunk;
    stream->process = first->process;
    stream->lane = encoder_add_lane(&transcoder->encoder);
    stream->lane->process = stream->process;
    uint64_t head = first->words[0];
    if (first->committed >= FORK_WORDS && (uint8_t)head == RECORD_FORK) {
        stream->awaits_admission = true;
        stream->fork.ticks = head >> HEAD_ARGUMENT_SHIFT;
        stream->fork.parent = (uint32_t)first->words[1];
        stream->fork.pid = (uint32_t)first->words[2];
        stream->position = FORK_WORDS;
    }
    return stream;
}

void stream_close(struct transcoder *transcoder, struct stream *stream, bool reclaim)
{
    if (reclaim)
        give_back(transcoder, stream->chunk);
    encoder_retire_lane(stream->lane);
    buffer_free(&stream->pending);
    ARRAY_FREE(&stream->ids);
    ARRAY_FREE(&stream->modules);
    ARRAY_FREE(&stream->last_stack);
    free(stream);
}

bool stream_has_full_chunk(const struct transcoder *transcoder, const struct stream *stream)
{
    return next_chunk(transcoder, stream->chunk) != NO_CHUNK;
}

int64_t stream_filled_at(const struct transcoder *transcoder, const struct stream *stream,
                         uint32_t chunks)
{
    uint32_t chunk = stream->chunk;
    for (; chunks > 0; chunks--)
        if ((chunk = next_chunk(transcoder, chunk)) >= transcoder->region.chunk_count)
            return INT64_MAX;
    return timebase_offset(&transcoder->timebase, transcoder->region.chunks[chunk].claimed_at);
}

ALWAYS_INLINE uint64_t translate(struct transcoder *transcoder, const struct stream *stream,
                                 enum field_kind kind, uint64_t value)
{
    if (kind == FIELD_MODULE && value < stream->modules.count)
        return stream->modules.items[value];
    if (kind != FIELD_STACK && kind != FIELD_NAME && kind != FIELD_LOCATION && kind != FIELD_MODULE)
        return value;
    if (LIKELY(value < stream->ids.count && stream->ids.items[value].kind == kind))
        return stream->ids.items[value].id;
    transcoder->faults += value != 0;
    return 0;
}

ALWAYS_INLINE void end_wait(struct drain_totals *totals, struct stream *stream)
{
    if (LIKELY(!stream->wait_start))
        return;
    totals->waits++;
    totals->wait_ns += (stream->lane->time + 1 - stream->wait_start) * ENCODER_TIME_UNIT;
    stream->wait_start = 0;
}

ALWAYS_INLINE void count(struct drain_totals *totals, struct stream *stream, unsigned type,
                         const struct event *event)
{
    totals->events++;
    if (type == EVENT_ALLOC) {
        totals->allocations++;
        totals->allocated_bytes += event->alloc.size;
    } else if (type == EVENT_FREE || type == EVENT_FREE_SUSPECT) {
        totals->frees++;
    } else if (type == EVENT_REALLOC_FAILED) {
        totals->frees -= totals->frees > 0;
    } else if (type == EVENT_LOCK_ACQUIRE || type == EVENT_CONDITION_WAKE) {
        totals->acquisitions++;
        end_wait(totals, stream);
    } else if (type == EVENT_LOCK_WAIT) {
        stream->wait_start = stream->lane->time + 1;
    } else if (type == EVENT_LOCK_WAIT_END) {
        end_wait(totals, stream);
    } else if (type == EVENT_ZONE_BEGIN) {
        totals->zones++;
    }
}

ALWAYS_INLINE void take_event(struct transcoder *transcoder, struct stream *stream, unsigned type,
                              uint64_t time, const volatile uint64_t *words, struct event *event)
{
    struct lane *lane = stream->lane;
    uint64_t previous = 0;
    lane_put_head(lane, type, event->detail, time);
#pragma GCC unroll 5
    for (unsigned i = 0; i < event_field_counts[type]; i++) {
        enum field_kind kind = event_field_kinds[type][i];
        if (kind == FIELD_TEXT)
            break;
        event->fields[i] = translate(transcoder, stream, kind, words[1 + i]);
        lane_put_field(lane, type, kind, event->fields[i], previous);
        previous = event->fields[i];
    }
    count(&transcoder->totals, stream, type, event);
}

static bool is_observed(unsigned type)
{
    return type == EVENT_EXIT || type == EVENT_SPAWN || type == EVENT_THREAD_START ||
           type == EVENT_ALLOCATOR || type == EVENT_SNAPSHOT_REQUEST;
}

// Returns the event's words, or 0 if it is malformed.
static NOINLINE size_t take_rare_event(struct transcoder *transcoder, struct stream *stream,
                                       uint64_t head, uint64_t time, const volatile uint64_t *words,
                                       size_t available)
{
    unsigned type = (uint8_t)head, fields = event_field_counts[type];
    if (!event_descriptions[type].name || fields >= available || type == EVENT_PROCESS_START ||
        type == EVENT_PROCESS_END)
        return 0;
    struct lane *lane = stream->lane;
    struct text text = {(const char *)stream->pending.bytes, stream->pending.size};
    struct event event = {.process = lane->process,
                          .thread = lane->thread,
                          .type = (uint8_t)type,
                          .detail = (uint8_t)(head >> HEAD_DETAIL_SHIFT)};
    take_event(transcoder, stream, type, time, words, &event);
    if (fields && event_field_kinds[type][fields - 1] == FIELD_TEXT) {
        text = text.length ? text : text_of(NULL);
        event.fields[fields - 1] = (uintptr_t)&text;
        lane_put_text(&transcoder->encoder, lane, text);
        lane_begin(&transcoder->encoder, lane, available);
        stream->pending.size = 0;
    }
    event.time = lane->time * ENCODER_TIME_UNIT;
    if (transcoder->sink.observed && is_observed(type))
        transcoder->sink.observed(transcoder->sink.context, &event);
    return 1 + fields;
}

ALWAYS_INLINE size_t take_any_event(struct transcoder *transcoder, struct stream *stream,
                                    uint64_t head, uint64_t time, const volatile uint64_t *words,
                                    size_t available)
{
    struct event event;
    event.detail = (uint8_t)(head >> HEAD_DETAIL_SHIFT);
#define TAKE_FREQUENT(type)                                        \
    case type:                                                     \
        if (UNLIKELY(event_field_counts[type] >= available))       \
            return 0;                                              \
        take_event(transcoder, stream, type, time, words, &event); \
        return 1 + event_field_counts[type];
    switch ((uint8_t)head) {
        FREQUENT_EVENTS(TAKE_FREQUENT)
    default:
        return take_rare_event(transcoder, stream, head, time, words, available);
    }
}

// A time that has not come yet would hold its stream up for hours.
static COLD bool is_in_future(const struct timebase *timebase, int64_t offset)
{
    return offset >
           timebase_offset(timebase, clock_ticks_fenced(timebase->use_counter)) + CLOCK_SLACK_TICKS;
}

static void take_records(struct transcoder *transcoder, struct stream *stream, uint32_t committed)
{
    const uint64_t *start = transcoder->region.chunks[stream->chunk].words;
    const volatile uint64_t *words = start + stream->position, *end = start + committed;
    const struct timebase timebase = transcoder->timebase;
    const int64_t cut = transcoder->cut;
    const uint64_t floor = transcoder->floor;
    lane_begin(&transcoder->encoder, stream->lane, (size_t)(end - words));
    while (words < end) {
        __builtin_prefetch((const void *)(words + PREFETCH_WORDS));
        uint64_t head = *words;
        size_t available = (size_t)(end - words), used = 0;
        int64_t offset = timebase_offset(&timebase, head >> HEAD_ARGUMENT_SHIFT);
        if (UNLIKELY((uint8_t)head >= EVENT_TYPE_LIMIT)) {
            used = stream_take_definition(transcoder, stream, head, words, available);
        } else if (LIKELY(offset <= cut)) {
            uint64_t time = timebase_time(&timebase, (uint64_t)GREATER(offset, 0));
            used = take_any_event(transcoder, stream, head, GREATER(time, floor), words, available);
        } else if (!is_in_future(&transcoder->timebase, offset)) {
            break;
        }
        transcoder->faults += !used;
        words += used ? used : available;
    }
    lane_end(&transcoder->encoder, stream->lane);
    stream->position = (uint32_t)(words - start);
}

void stream_take(struct transcoder *transcoder, struct stream *stream, uint32_t chunks)
{
    for (; chunks > 0; chunks--) {
        // Read in this order, a link proves that the length is final.
        uint32_t next = next_chunk(transcoder, stream->chunk);
        struct chunk *chunk = &transcoder->region.chunks[stream->chunk];
        uint32_t committed = atomic_load_explicit(&chunk->committed, memory_order_acquire);
        if (committed > CHUNK_WORDS || committed < stream->position) {
            transcoder->faults++;
            atomic_store(&chunk->committed, committed = stream->position);
        }
        if (committed > stream->position)
            take_records(transcoder, stream, committed);
        if (stream->position < committed || next == NO_CHUNK)
            return;
        if (!follow(transcoder, next)) {
            transcoder->faults++;
            atomic_store(&chunk->next, 0);
            return;
        }
        give_back(transcoder, stream->chunk);
        transcoder->moves++;
        stream->chunk = next;
        stream->position = 0;
    }
}
