#include "tools/model/replay.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/trace/read_ahead.h"

struct replay_decoding {
    struct decoder *decoder;
    struct event events[DECODER_BATCH];
    struct text texts[DECODER_BATCH];
};

struct replay *replay_create(struct catalog *catalog, const struct recording_info *info,
                             const struct model_filter *filter)
{
    struct replay *replay = memory_zeroed(1, sizeof *replay);
    replay->catalog = catalog;
    replay->model = model_create(catalog, info, filter);
    replay->decoding = memory_zeroed(1, sizeof *replay->decoding);
    replay->decoding->decoder = decoder_create();
    return replay;
}

void replay_destroy(struct replay *replay)
{
    if (!replay)
        return;
    model_destroy(replay->model);
    decoder_destroy(replay->decoding->decoder);
    free(replay->decoding);
    free(replay);
}

void replay_use_schema(struct replay *replay, const struct schema *schema)
{
    decoder_use_schema(replay->decoding->decoder, schema);
}

static bool has_unknown_ids(const struct catalog *catalog, const struct event_batch *batch)
{
    for (enum field_kind kind = 0; kind < COUNT_OF(batch->highest_ids); kind++)
        if (batch->highest_ids[kind] > catalog_limit(catalog, kind))
            return true;
    return false;
}

static void clear_unknown_ids(const struct catalog *catalog, const struct event_batch *batch)
{
    for (struct event *event = batch->events; event < batch->events + batch->count; event++) {
        const struct event_description *description = &event_descriptions[event->type];
        for (unsigned field = 0; field < description->field_count; field++)
            if (event->fields[field] > catalog_limit(catalog, description->fields[field].kind))
                event->fields[field] = 0;
    }
}

static void replay_batch(struct replay *replay, const struct event_batch *batch)
{
    if (!batch->count)
        return;
    if (has_unknown_ids(replay->catalog, batch))
        clear_unknown_ids(replay->catalog, batch);
    model_apply(replay->model, batch->events, batch->count);
    if (replay->observer.events)
        replay->observer.events(replay->observer.context, batch->events, batch->count);
}

// Blocks that start after this need no decoding.
static uint64_t last_wanted_time(const struct replay *replay)
{
    return replay->observer.events ? UINT64_MAX : model_last_wanted_time(replay->model);
}

// Spans follow one another, which shows where a whole block is missing or repeated.
static bool begin_span(struct replay *replay, const struct events_span *span)
{
    if (replay->has_span && span->start_time < replay->end_time)
        return false;
    // A flight ring leaves out the spans without events.
    if (replay->has_span && span->start_time > replay->end_time && replay->reads_file &&
        !replay->has_flight)
        model_mark_gap(replay->model);
    return true;
}

static void end_span(struct replay *replay, const struct events_span *span)
{
    replay->has_span = true;
    replay->events += span->events;
    replay->end_time = GREATER(replay->end_time, span->end_time);
    model_advance(replay->model, span->end_time);
}

static bool replay_events_block(struct replay *replay, const struct block *block)
{
    struct replay_decoding *decoding = replay->decoding;
    struct event_batch batch = {decoding->events, decoding->texts, .capacity = DECODER_BATCH};
    struct events_span span;
    if (!decoder_open(decoding->decoder, block, &span) || !begin_span(replay, &span))
        return false;
    if (span.start_time <= last_wanted_time(replay))
        while (decoder_fill(decoding->decoder, &batch))
            replay_batch(replay, &batch);
    if (decoder_failed(decoding->decoder))
        return false;
    end_span(replay, &span);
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

// Like replay_block, for the parcels of a BLOCK_EVENTS from the first on.
static bool replay_parcels(struct replay *replay, struct read_ahead *ahead,
                           const struct parcel *parcel)
{
    bool in_order = parcel->has_span && begin_span(replay, &parcel->span);
    for (;; parcel = read_ahead_next(ahead)) {
        if (in_order)
            replay_batch(replay, &parcel->batch);
        if (parcel->is_last)
            break;
    }
    if (!in_order || parcel->malformed) {
        model_mark_gap(replay->model);
        return false;
    }
    end_span(replay, &parcel->span);
    return true;
}

void replay_all(struct replay *replay, struct reader *reader)
{
    struct read_ahead *ahead = read_ahead_create(reader, last_wanted_time(replay));
    struct reader_status status = {0};
    replay->reads_file = true;
    for (const struct parcel *parcel; (parcel = read_ahead_next(ahead));) {
        if (parcel->status.gaps > status.gaps)
            model_mark_gap(replay->model);
        status = parcel->status;
        if (parcel->block.kind == BLOCK_EVENTS ? !replay_parcels(replay, ahead, parcel)
                                               : !replay_block(replay, &parcel->block))
            read_ahead_reject(ahead);
        if (replay->observer.progress)
            replay->observer.progress(replay->observer.context, &status);
    }
    read_ahead_destroy(ahead);
    model_finish(replay->model);
}
