#include "tools/model/replay.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/wire/decoder.h"

// For each type of event, the highest value that each field may hold.
struct replay_limits {
    uint8_t checked_fields[UINT8_MAX + 1]; // None after these holds an id.
    uint64_t highest[EVENT_TYPE_LIMIT][EVENT_MAX_FIELDS];
    struct event repaired[DECODER_BATCH];
};

struct replay *replay_create(struct catalog *catalog, const struct recording_info *info,
                             const struct model_filter *filter)
{
    struct replay *replay = memory_zeroed(1, sizeof *replay);
    replay->catalog = catalog;
    replay->model = model_create(catalog, info, filter);
    replay->decoder = decoder_create();
    replay->limits = memory_zeroed(1, sizeof *replay->limits);
    return replay;
}

void replay_destroy(struct replay *replay)
{
    if (!replay)
        return;
    model_destroy(replay->model);
    decoder_destroy(replay->decoder);
    free(replay->limits);
    free(replay);
}

static void update_limits(struct replay_limits *limits, const struct catalog *catalog)
{
    for (unsigned type = 0; type < EVENT_TYPE_LIMIT; type++) {
        const struct event_description *description = &event_descriptions[type];
        for (unsigned field = 0; field < description->field_count; field++) {
            limits->highest[type][field] = catalog_limit(catalog, description->fields[field].kind);
            if (limits->highest[type][field] != UINT64_MAX)
                limits->checked_fields[type] = (uint8_t)(field + 1);
        }
    }
}

static const struct event *without_unknown_ids(struct replay_limits *limits,
                                               const struct event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        unsigned type = events[i].type;
        for (unsigned field = 0; field < limits->checked_fields[type]; field++) {
            if (LIKELY(events[i].fields[field] <= limits->highest[type][field]))
                continue;
            if (events != limits->repaired)
                events = memcpy(limits->repaired, events, count * sizeof *events);
            limits->repaired[i].fields[field] = 0;
        }
    }
    return events;
}

static void replay_events(struct replay *replay)
{
    const struct event *events;
    size_t count;
    update_limits(replay->limits, replay->catalog);
    while ((count = decoder_next(replay->decoder, &events)) > 0) {
        events = without_unknown_ids(replay->limits, events, count);
        model_apply(replay->model, events, count);
        if (replay->observer.events)
            replay->observer.events(replay->observer.context, events, count);
    }
}

static bool replay_events_block(struct replay *replay, const struct block *block)
{
    struct events_span span;
    if (!decoder_open(replay->decoder, block, &span))
        return false;
    // Spans follow one another, which shows where a whole block is missing or repeated.
    if (replay->has_span && span.start_time < replay->end_time)
        return false;
    // A flight ring leaves out the spans without events.
    if (replay->has_span && span.start_time > replay->end_time && replay->reads_file &&
        !replay->has_flight)
        model_mark_gap(replay->model);
    if (replay->observer.events || model_wants_events_from(replay->model, span.start_time))
        replay_events(replay);
    if (decoder_failed(replay->decoder))
        return false;
    replay->has_span = true;
    replay->events += span.events;
    replay->end_time = GREATER(replay->end_time, span.end_time);
    model_advance(replay->model, span.end_time);
    return true;
}

static bool dispatch(struct replay *replay, const struct block *block)
{
    const struct replay_observer *observer = &replay->observer;
    switch (block->kind) {
    case BLOCK_INFO:
    case BLOCK_END:
        return true;
    case BLOCK_DEFINITIONS:
        return catalog_add(replay->catalog, block);
    case BLOCK_EVENTS:
        return replay_events_block(replay, block);
    case BLOCK_CHECKPOINT:
        return model_load(replay->model, block);
    case BLOCK_FLIGHT:
        replay->has_flight = format_get_flight(block, &replay->flight);
        return replay->has_flight;
    default:
        return !observer->other_block || observer->other_block(observer->context, block);
    }
}

bool replay_block(struct replay *replay, const struct block *block)
{
    bool well_formed = dispatch(replay, block);
    if (!well_formed)
        model_mark_gap(replay->model);
    replay->end_time = GREATER(replay->end_time, replay->model->checkpoint_time);
    return well_formed;
}

void replay_all(struct replay *replay, struct reader *reader)
{
    struct reader_status status = {0};
    replay->reads_file = true;
    struct block block;
    while (reader_next(reader, &block)) {
        if (reader_status(reader).gaps > status.gaps)
            model_mark_gap(replay->model);
        if (!replay_block(replay, &block))
            reader_reject(reader);
        status = reader_status(reader);
        if (replay->observer.progress)
            replay->observer.progress(replay->observer.context, &status);
    }
    model_finish(replay->model);
}
