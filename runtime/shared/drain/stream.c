#include "runtime/shared/drain/stream.h"

#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/clock.h"

enum {
    NO_CHUNK = UINT32_MAX,
    FORK_WORDS = 3,
    MAX_CHUNKS_OF_STEP = 512,
    LINE_WORDS = 8,
    PREFETCH_WORDS = 8 * LINE_WORDS,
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
    stream_free_definitions(stream);
    free(stream);
}

bool stream_follow_link(const struct transcoder *transcoder, uint32_t *chunk)
{
    *chunk = next_chunk(transcoder, *chunk);
    return *chunk < transcoder->region.chunk_count;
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
    if (kind == FIELD_STACK && value < stream->ids.count &&
        stream->ids.items[value].kind == STALE_STACK)
        return stream_renew_stack(transcoder, stream, value);
    transcoder->faults += value != 0;
    return 0;
}

ALWAYS_INLINE void end_wait(struct drain_totals *totals, struct stream *stream, uint64_t time)
{
    if (LIKELY(!stream->wait_start))
        return;
    totals->wait_ns += (time + 1 - stream->wait_start) * ENCODER_TIME_UNIT;
    stream->wait_start = 0;
}

// `time` is in units.
ALWAYS_INLINE void count(struct drain_totals *totals, struct stream *stream, unsigned type,
                         const struct event *event, uint64_t time)
{
    if (type == EVENT_ALLOC) {
        totals->allocations++;
        totals->allocated_bytes += event->alloc.size;
    } else if (type == EVENT_FREE || type == EVENT_FREE_SUSPECT) {
        totals->frees++;
    } else if (type == EVENT_REALLOC_FAILED) {
        totals->frees -= totals->frees > 0;
    } else if (type == EVENT_LOCK_ACQUIRE || type == EVENT_CONDITION_WAKE) {
        totals->acquisitions++;
        end_wait(totals, stream, time);
    } else if (type == EVENT_LOCK_WAIT) {
        totals->waits++;
        stream->wait_start = time + 1;
    } else if (type == EVENT_LOCK_WAIT_END) {
        end_wait(totals, stream, time);
    } else if (type == EVENT_ZONE_BEGIN) {
        totals->zones++;
    }
}

// Fills in the event's fields, but for a text. Its detail and its time, in units, are given.
ALWAYS_INLINE void take_event(struct transcoder *transcoder, struct stream *stream, struct pen *pen,
                              unsigned type, const volatile uint64_t *words, struct event *event)
{
    uint64_t previous = 0;
    pen_put_head(pen, type, event->detail, event->time);
#pragma GCC unroll 5
    for (unsigned i = 0; i < event_field_counts[type]; i++) {
        enum field_kind kind = event_field_kinds[type][i];
        if (kind == FIELD_TEXT)
            break;
        event->fields[i] = translate(transcoder, stream, kind, words[1 + i]);
        pen_put_field(pen, type, kind, event->fields[i], previous);
        previous = event->fields[i];
    }
    count(&transcoder->totals, stream, type, event, pen->time);
}

static bool is_observed(unsigned type)
{
    return type == EVENT_EXIT || type == EVENT_SPAWN || type == EVENT_THREAD_START ||
           type == EVENT_ALLOCATOR || type == EVENT_SNAPSHOT_REQUEST || type == EVENT_MAP ||
           type == EVENT_UNMAP || type == EVENT_PROTECT || type == EVENT_REMAP ||
           type == EVENT_MODULE_MAP;
}

// Returns the event's words, or 0 if it is malformed.
static size_t take_rare_event(struct transcoder *transcoder, struct stream *stream, uint64_t head,
                              uint64_t time, const volatile uint64_t *words, size_t available)
{
    unsigned type = (uint8_t)head, fields = event_field_counts[type];
    if (!event_descriptions[type].name || fields >= available || type == EVENT_PROCESS_START ||
        type == EVENT_PROCESS_END)
        return 0;
    struct lane *lane = stream->lane;
    struct text text = {(const char *)stream->pending.bytes, stream->pending.size};
    struct event event = {
        time, lane->process, lane->thread, (uint8_t)type, (uint8_t)(head >> HEAD_DETAIL_SHIFT),
        {{0}}};
    take_event(transcoder, stream, &lane->pen, type, words, &event);
    if (fields && event_field_kinds[type][fields - 1] == FIELD_TEXT) {
        text = text.length ? text : text_of(NULL);
        event.fields[fields - 1] = (uintptr_t)&text;
        lane_put_text(&transcoder->encoder, lane, text);
        stream->pending.size = 0;
    }
    event.time = lane->pen.time * ENCODER_TIME_UNIT;
    if (transcoder->sink.observed && is_observed(type)) {
        lane_end(&transcoder->encoder, lane); // The sink may put notes.
        transcoder->sink.observed(transcoder->sink.context, &event);
        lane_begin(&transcoder->encoder, lane, available);
    }
    return 1 + fields;
}

// Takes events of the frequent types, and returns where the first other record is. It leaves the
// last few words, and a first event that may have come late, so that it needs to check for neither.
static NOINLINE const volatile uint64_t *take_frequent_events(struct transcoder *transcoder,
                                                              struct stream *stream,
                                                              const volatile uint64_t *words,
                                                              const volatile uint64_t *end)
{
    struct pen pen = stream->lane->pen;
    if (pen.time < transcoder->floor)
        return words;
    const struct timebase *timebase = &transcoder->timebase;
    const uint64_t origin = timebase->from.ticks << HEAD_ARGUMENT_SHIFT;
    const uint64_t from_units = timebase->from_units, units_per_tick = timebase->units_per_tick;
    // Up to here the product fits one word.
    const uint64_t cut = units_per_tick >> 32 ? 0 : LESSER((uint64_t)transcoder->cut, UINT32_MAX);
    for (end -= FREQUENT_MAX_FIELDS; words < end;) {
        __builtin_prefetch((const void *)(words + PREFETCH_WORDS));
        uint64_t head = *words, offset = (head - origin) >> HEAD_ARGUMENT_SHIFT;
        struct event event;
        event.time = from_units + (offset * units_per_tick >> 32);
        if (UNLIKELY(offset > cut))
            break;
        event.detail = (uint8_t)(head >> HEAD_DETAIL_SHIFT);
#define TAKE_FREQUENT(type)                                        \
    if ((uint8_t)head == (type)) {                                 \
        take_event(transcoder, stream, &pen, type, words, &event); \
        words += 1 + event_field_counts[type];                     \
        continue;                                                  \
    }
        FREQUENT_EVENTS(TAKE_FREQUENT)
        break;
    }
    stream->lane->pen = pen;
    return words;
}

// A time that has not come yet would hold its stream up for hours.
static bool is_in_future(const struct timebase *timebase, int64_t offset)
{
    offset -= CLOCK_SLACK_TICKS;
    return offset > timebase_offset(timebase, timebase->to.ticks) &&
           offset > timebase_offset(timebase, clock_ticks_fenced(timebase->use_counter));
}

static bool is_for_later_step(const struct transcoder *transcoder, uint64_t head)
{
    int64_t offset = timebase_offset(&transcoder->timebase, head >> HEAD_ARGUMENT_SHIFT);
    return (uint8_t)head < EVENT_TYPE_LIMIT && offset > transcoder->cut &&
           !is_in_future(&transcoder->timebase, offset);
}

static uint64_t time_at(const struct transcoder *transcoder, int64_t offset)
{
    uint64_t time = timebase_time(&transcoder->timebase, (uint64_t)GREATER(offset, 0));
    return GREATER(time, transcoder->floor);
}

// Returns the words that it has used up: 0 if the record is for a later step.
static size_t take_any_record(struct transcoder *transcoder, struct stream *stream,
                              const volatile uint64_t *words, size_t available)
{
    const struct timebase *timebase = &transcoder->timebase;
    uint64_t head = *words;
    int64_t offset = timebase_offset(timebase, head >> HEAD_ARGUMENT_SHIFT);
    size_t used = 0;
    if (is_for_later_step(transcoder, head))
        return 0;
    if ((uint8_t)head >= EVENT_TYPE_LIMIT)
        used = stream_take_definition(transcoder, stream, head, words, available);
    else if (offset <= transcoder->cut)
        used = take_rare_event(transcoder, stream, head, time_at(transcoder, offset), words,
                               available);
    transcoder->faults += !used;
    return used ? used : available;
}

static void take_records(struct transcoder *transcoder, struct stream *stream, uint32_t committed)
{
    const uint64_t *start = transcoder->region.chunks[stream->chunk].words;
    const volatile uint64_t *words = start + stream->position, *end = start + committed;
    if (is_for_later_step(transcoder, *words))
        return;
    struct lane *lane = stream->lane;
    size_t events_before = lane_events(lane);
    lane_begin(&transcoder->encoder, lane, (size_t)(end - words));
    for (size_t used = 1; used && words < end; words += used) {
        words = take_frequent_events(transcoder, stream, words, end);
        used = words < end ? take_any_record(transcoder, stream, words, (size_t)(end - words)) : 0;
    }
    lane_end(&transcoder->encoder, lane);
    transcoder->totals.events += lane_events(lane) - events_before;
    stream->position = (uint32_t)(words - start);
}

void stream_count_open_wait(struct transcoder *transcoder, struct stream *stream)
{
    if (!stream->wait_start || stream->wait_start > transcoder->floor)
        return;
    transcoder->totals.wait_ns += (transcoder->floor + 1 - stream->wait_start) * ENCODER_TIME_UNIT;
    stream->wait_start = transcoder->floor + 1;
}

void stream_take(struct transcoder *transcoder, struct stream *stream)
{
    // False times could otherwise keep a step going, and its block growing, for ever.
    for (uint32_t chunks = 0; chunks < MAX_CHUNKS_OF_STEP; chunks++) {
        // Read in this order, a link proves that the length is final.
        uint32_t next = next_chunk(transcoder, stream->chunk);
        struct chunk *chunk = &transcoder->region.chunks[stream->chunk];
        uint32_t committed = atomic_load_explicit(&chunk->committed, memory_order_acquire);
        if (committed > CHUNK_WORDS || committed < stream->position) {
            transcoder->faults++;
            atomic_store(&chunk->committed, committed = stream->position);
        }
        for (size_t word = 0;
             word < PREFETCH_WORDS && chunks && next < transcoder->region.chunk_count;
             word += LINE_WORDS)
            __builtin_prefetch(&transcoder->region.chunks[next].words[word]);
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
