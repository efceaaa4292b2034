// Writes a stopped flight recorder as a trace. After a wrap its time 0 is the oldest event that is
// left, and the events that still stand from before are put there.
#include "runtime/api/flight/flight.h"
#include "runtime/api/flight/packed.h"
#include "runtime/api/gpu_clock.h"
#include "runtime/api/standalone/exhaustion.h"
#include "runtime/api/standalone/output.h"
#include "runtime/api/standalone/sized.h"
#include "runtime/api/undisturbed.h"
#include "runtime/shared/wire/encoder.h"

enum { SNAPSHOT_BLOCK_BYTES = 256 << 10 };

struct snapshot {
    const struct holdup_flight *flight;
    struct output output;
    struct encoder encoder;
    struct lane *lane;
    struct buffer scratch;
    uint64_t origin;
};

static void flush_scratch(struct snapshot *snapshot, enum block_kind kind)
{
    struct buffer *scratch = &snapshot->scratch;
    if (scratch->size)
        output_block(&snapshot->output,
                     &(struct block){kind, scratch->bytes, .size = scratch->size});
    scratch->size = 0;
}

static void write_definitions(struct snapshot *snapshot)
{
    const struct flight_names *names = &snapshot->flight->names;
    struct cursor records = cursor_over(names->bytes, names->used), body;
    uint64_t tag;
    for (const uint8_t *start = records.next; cursor_record(&records, &tag, &body);
         start = records.next) {
        if (tag != NAMES_TAG_EVENT && tag != NAMES_TAG_OBSOLETE)
            buffer_append(&snapshot->scratch, start, (size_t)(records.next - start));
        if (snapshot->scratch.size >= SNAPSHOT_BLOCK_BYTES)
            flush_scratch(snapshot, BLOCK_DEFINITIONS);
    }
    flush_scratch(snapshot, BLOCK_DEFINITIONS);
}

static void flush_events(struct snapshot *snapshot, uint64_t end_time)
{
    struct block block = encoder_finish(&snapshot->encoder, end_time);
    output_block(&snapshot->output, &block);
}

static void put_event(struct snapshot *snapshot, const struct event *event)
{
    encoder_put(&snapshot->encoder, snapshot->lane, event);
    if (snapshot->encoder.size >= SNAPSHOT_BLOCK_BYTES)
        flush_events(snapshot, event->time);
}

static void write_standing_events(struct snapshot *snapshot)
{
    const struct flight_names *names = &snapshot->flight->names;
    struct cursor records = cursor_over(names->bytes, names->used), body;
    struct text text;
    for (uint64_t tag; cursor_record(&records, &tag, &body);) {
        if (tag != NAMES_TAG_EVENT)
            continue;
        struct event event = packed_read(body, &text);
        if (event.type == EVENT_GPU_CONTEXT)
            event.gpu_context.gpu_time =
                gpu_clock_after(event.gpu_context.gpu_time, event.gpu_context.period_ns,
                                (int64_t)(snapshot->origin - event.time));
        event.time = 0;
        put_event(snapshot, &event);
    }
    text = text_of("The flight recorder's buffer for names was full, so some names or call stacks "
                   "are missing. Give it a larger one.");
    if (names->lacks_stacks || names->lacks_definitions || names->lacks_events)
        put_event(snapshot, &(struct event){.type = EVENT_NOTICE, .notice = {&text}});
}

static struct event pop_event(struct snapshot *snapshot, struct record_ring *ring,
                              struct text *text)
{
    record_ring_pop(ring, &snapshot->scratch);
    struct event event =
        packed_read(cursor_over(snapshot->scratch.bytes, snapshot->scratch.size), text);
    snapshot->scratch.size = 0;
    return event;
}

static int write_snapshot(void *context)
{
    struct snapshot *snapshot = context;
    const struct holdup_flight *flight = snapshot->flight;
    struct record_ring ring = flight->ring, unread = ring;
    struct recording_info info = flight->info;
    struct text text;
    if (flight->counts.overwritten)
        snapshot->origin = pop_event(snapshot, &ring, &text).time;
    info.start_realtime_ns += snapshot->origin;
    info.start_monotonic_ns += snapshot->origin;
    snapshot->lane = encoder_add_lane(&snapshot->encoder);

    output_begin(&snapshot->output, &info);
    format_put_flight(&snapshot->scratch, &flight->counts);
    flush_scratch(snapshot, BLOCK_FLIGHT);
    write_definitions(snapshot);
    write_standing_events(snapshot);
    while (unread.used) {
        struct event event = pop_event(snapshot, &unread, &text);
        event.time -= snapshot->origin;
        put_event(snapshot, &event);
    }
    flush_events(snapshot, flight->end_time - snapshot->origin);
    output_block(&snapshot->output, &(struct block){.kind = BLOCK_END});
    return 0;
}

static int write_to(const struct holdup_flight *flight, const struct holdup_output *target)
{
    struct snapshot snapshot = {.flight = flight};
    struct holdup_output own;
    int error = sized_read(&own, sizeof own, target);
    if (error || (error = output_open(&snapshot.output, &own)))
        return error;
    error = exhaustion_guard(write_snapshot, &snapshot);
    encoder_free(&snapshot.encoder);
    buffer_free(&snapshot.scratch);
    int output_error = output_close(&snapshot.output);
    return error ? error : output_error;
}

static void copy_counts(const struct flight_counts *own, struct holdup_flight_counts *counts)
{
    struct holdup_flight_counts all = {counts->size,  own->observed,    own->stored,
                                       own->retained, own->overwritten, own->dropped,
                                       own->oversized};
    memcpy(counts, &all, LESSER(all.size, sizeof all));
}

int flight_snapshot(struct holdup_flight *flight, const struct holdup_output *target,
                    struct holdup_flight_counts *counts)
{
    int error = counts && counts->size < sizeof counts->size ? -EINVAL : flight_claim(flight);
    if (error)
        return error;
    struct flight_counts *own = &flight->counts;
    own->observed = own->stored + own->dropped + own->oversized;
    if (counts)
        copy_counts(own, counts);
    struct undisturbed before = begin_undisturbed();
    if (target)
        error = write_to(flight, target);
    flight_release(flight);
    end_undisturbed(before);
    return error;
}
