#include "runtime/api/flight/flight.h"

#include <stdalign.h>
#include <unistd.h>

#include "runtime/api/flight/packed.h"
#include "runtime/api/standalone/sized.h"
#include "runtime/shared/wire/decoder.h"

static const uint64_t FLIGHT_MAGIC = 0x746867696c66d07a;

static bool options_are_valid(const struct holdup_flight_options *options)
{
    uintptr_t events = (uintptr_t)options->events, names = (uintptr_t)options->names;
    return events && names && options->events_bytes >= HOLDUP_FLIGHT_MIN_BYTES &&
           options->names_bytes >= HOLDUP_FLIGHT_MIN_BYTES &&
           names - events >= options->events_bytes && events - names >= options->names_bytes &&
           options->overflow <= HOLDUP_OVERFLOW_STOP;
}

int flight_create(struct holdup_flight **flight, const struct holdup_flight_options *options)
{
    struct holdup_flight_options own;
    int error = sized_read(&own, sizeof own, options);
    if (error || !flight || !options_are_valid(&own))
        return error ? error : -EINVAL;
    size_t padding = -(uintptr_t)own.names % alignof(struct holdup_flight);
    struct holdup_flight *made = (struct holdup_flight *)((uint8_t *)own.names + padding);
    *made = (struct holdup_flight){
        .magic = FLIGHT_MAGIC,
        .overflow = own.overflow,
        .ring = {.bytes = own.events, .capacity = own.events_bytes},
        .names = {.bytes = (uint8_t *)(made + 1),
                  .capacity = own.names_bytes - padding - sizeof *made},
    };
    *flight = made;
    return 0;
}

int flight_claim(struct holdup_flight *flight)
{
    pid_t nobody = 0;
    if (!flight || flight->magic != FLIGHT_MAGIC)
        return -EINVAL;
    return atomic_compare_exchange_strong(&flight->user, &nobody, getpid()) ? 0 : -EBUSY;
}

void flight_release(struct holdup_flight *flight)
{
    if (flight->decoder)
        decoder_destroy(flight->decoder);
    flight->decoder = NULL;
    buffer_free(&flight->incoming);
    buffer_free(&flight->outgoing);
    flight_names_end_recording(&flight->names);
    flight->user = 0;
}

int flight_reset(struct holdup_flight *flight)
{
    // A forked child's copy was caught in the middle of a recording, and is good only for this.
    int error = flight_claim(flight);
    if (error == -EINVAL || (error && flight->user == getpid()))
        return error;
    *flight = (struct holdup_flight){
        .magic = FLIGHT_MAGIC,
        .overflow = flight->overflow,
        .ring = {.bytes = flight->ring.bytes, .capacity = flight->ring.capacity},
        .names = {.bytes = flight->names.bytes, .capacity = flight->names.capacity},
    };
    return 0;
}

void flight_begin(struct holdup_flight *flight, const struct recording_info *info)
{
    flight->decoder = decoder_create();
    flight->info = *info;
    flight->has_recording = true;
}

static void overwrite_oldest(struct holdup_flight *flight)
{
    record_ring_pop(&flight->ring, &flight->outgoing);
    flight->counts.retained--;
    flight->counts.overwritten++;
    flight_names_inherit(&flight->names, &flight->outgoing, flight->info.start_monotonic_ns);
}

static void store(struct holdup_flight *flight, size_t cost)
{
    while (!record_ring_has_room(&flight->ring, cost))
        overwrite_oldest(flight);
    record_ring_push(&flight->ring, &flight->incoming);
    flight->counts.stored++;
    flight->counts.retained++;
}

// Once a ring that stops has refused one event it refuses all, so that what it holds has no holes.
static void offer(struct holdup_flight *flight, const struct event *event)
{
    struct flight_counts *counts = &flight->counts;
    packed_write(&flight->incoming, event);
    size_t cost = record_ring_cost(flight->incoming.size);
    if (cost > flight->ring.capacity) {
        counts->oversized++;
        flight_names_inherit(&flight->names, &flight->incoming, flight->info.start_monotonic_ns);
        return;
    }
    if (!flight->is_full)
        flight->end_time = event->time;
    flight->is_full |=
        flight->overflow == HOLDUP_OVERFLOW_STOP && !record_ring_has_room(&flight->ring, cost);
    if (flight->is_full)
        counts->dropped++;
    else
        store(flight, cost);
    if (event->type == EVENT_LOST)
        counts->dropped += event->lost.count;
}

void flight_add_block(struct holdup_flight *flight, const struct block *block)
{
    const struct event *events;
    struct events_span span;
    if (block->kind == BLOCK_DEFINITIONS)
        flight_names_define(&flight->names, block);
    if (block->kind != BLOCK_EVENTS || !decoder_open(flight->decoder, block, &span))
        return;
    for (size_t count; (count = decoder_next(flight->decoder, &events)) > 0;)
        for (size_t index = 0; index < count; index++)
            offer(flight, &events[index]);
    if (!flight->is_full)
        flight->end_time = span.end_time;
}
