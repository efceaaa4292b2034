#include "tools/collect/flight/triggers.h"

#include <stdlib.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/model/replay.h"
#include "tools/model/zones/zones.h"

static const char *const labels[] = {
    [TRIGGER_WAIT] = "wait", [TRIGGER_ZONE] = "zone",   [TRIGGER_HEAP] = "heap",
    [TRIGGER_API] = "api",   [TRIGGER_CRASH] = "crash",
};

struct kind_state {
    bool due, has_fired;
    uint64_t fired_at;
};

struct triggers {
    const struct trigger_options *options;
    struct replay *replay; // NULL where no threshold is set.
    struct heap *heap;
    struct zones *zones;
    struct map waits; // From a process and thread to one more than the start of its wait.
    bool heap_is_high;
    bool exhausted;
    uint64_t time; // Of the tick in progress.
    uint64_t fired;
    struct kind_state kinds[COUNT_OF(labels)];
};

bool triggers_fire(struct triggers *triggers, enum trigger_kind kind, uint64_t time)
{
    struct kind_state *state = &triggers->kinds[kind];
    uint64_t since = time > state->fired_at ? time - state->fired_at : 0;
    if (state->due || (state->has_fired && since < triggers->options->interval_ns))
        return false;
    triggers->exhausted = triggers->fired == triggers->options->max_snapshots;
    if (triggers->exhausted)
        return false;
    *state = (struct kind_state){.due = true, .has_fired = true, .fired_at = time};
    triggers->fired++;
    return true;
}

// A span that was already too long at the last snapshot is in that one.
static void check_span(struct triggers *triggers, enum trigger_kind kind, uint64_t start,
                       uint64_t end)
{
    const struct kind_state *state = &triggers->kinds[kind];
    uint64_t limit = kind == TRIGGER_WAIT ? triggers->options->wait_ns : triggers->options->zone_ns;
    if (end > start && end - start >= limit &&
        !(state->has_fired && start + limit <= state->fired_at))
        triggers_fire(triggers, kind, end);
}

static void forget_waits(struct triggers *triggers, uint32_t process)
{
    struct map kept = {0};
    MAP_FOR_EACH (wait, &triggers->waits)
        if (wait->key >> 32 != process)
            map_put(&kept, wait->key, wait->value);
    map_free(&triggers->waits);
    triggers->waits = kept;
}

static void end_waits(struct triggers *triggers, const struct event *event)
{
    uint64_t thread = map_pair_key(event->process, event->thread);
    if (event->type == EVENT_LOCK_ACQUIRE || event->type == EVENT_LOCK_WAIT_END) {
        uint64_t start = map_remove(&triggers->waits, thread);
        if (start)
            check_span(triggers, TRIGGER_WAIT, start - 1, event->time);
    } else if (event->type == EVENT_THREAD_END) {
        map_remove(&triggers->waits, thread);
    } else if (event->type == EVENT_PROCESS_END) {
        forget_waits(triggers, event->process);
    } else if (event->type == EVENT_LOST) {
        map_free(&triggers->waits);
    }
}

// The locks part would tell too, but at the price of modelling every hold and allocation twice.
static void follow_waits(void *context, const struct event *events, size_t count)
{
    struct triggers *triggers = context;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->type == EVENT_LOCK_WAIT)
            map_put(&triggers->waits, map_pair_key(event->process, event->thread), event->time + 1);
        else if (triggers->waits.count)
            end_waits(triggers, event);
    }
}

static void check_ended_zone(void *triggers, const struct zone_instance *zone)
{
    check_span(triggers, TRIGGER_ZONE, zone->start, zone->end);
}

static void check_open_zone(void *context, const struct open_zone_view *zone)
{
    struct triggers *triggers = context;
    check_span(triggers, TRIGGER_ZONE, zone->start, triggers->time);
}

// It must fall by a tenth before it counts again, so a heap that hovers there fires once.
static void check_heap(struct triggers *triggers, uint64_t time)
{
    uint64_t live = heap_live_bytes(triggers->heap, NULL), limit = triggers->options->heap_bytes;
    if (triggers->heap_is_high)
        triggers->heap_is_high = live >= limit - limit / 10;
    else if (live >= limit)
        triggers->heap_is_high = triggers_fire(triggers, TRIGGER_HEAP, time);
}

static void follow_heap(void *context, enum heap_change change, const struct heap_block *block)
{
    struct triggers *triggers = context;
    // Not after a free, which may be the first half of a realloc.
    if (change == HEAP_ALLOCATED && !block->in_pool)
        check_heap(triggers, triggers->replay->model->now);
}

struct triggers *triggers_create(const struct trigger_options *options, struct catalog *catalog,
                                 const struct recording_info *info)
{
    struct triggers *triggers = memory_zeroed(1, sizeof *triggers);
    triggers->options = options;
    if (!options->wait_ns && !options->zone_ns && !options->heap_bytes)
        return triggers;
    triggers->replay = replay_create(catalog, info, NULL);
    model_forget_old_processes(triggers->replay->model);
    if (options->wait_ns)
        triggers->replay->observer =
            (struct replay_observer){.context = triggers, .events = follow_waits};
    if (options->zone_ns) {
        triggers->zones = model_attach(triggers->replay->model, &zones_part);
        zones_observe(triggers->zones,
                      &(struct zone_observer){.context = triggers, .ended = check_ended_zone});
    }
    if (options->heap_bytes) {
        triggers->heap = model_attach(triggers->replay->model, &heap_part);
        heap_observe(triggers->heap, follow_heap, triggers);
    }
    return triggers;
}

void triggers_destroy(struct triggers *triggers)
{
    if (!triggers)
        return;
    replay_destroy(triggers->replay);
    map_free(&triggers->waits);
    free(triggers);
}

void triggers_add(struct triggers *triggers, const struct block *events)
{
    if (triggers->replay && !triggers->exhausted)
        replay_block(triggers->replay, events);
}

void triggers_tick(struct triggers *triggers, uint64_t time)
{
    if (triggers->exhausted)
        return;
    triggers->time = time;
    MAP_FOR_EACH (wait, &triggers->waits)
        check_span(triggers, TRIGGER_WAIT, wait->value - 1, time);
    if (triggers->zones)
        zones_for_each_open(triggers->zones, check_open_zone, triggers);
    if (triggers->heap)
        check_heap(triggers, time);
}

const char *triggers_take(struct triggers *triggers)
{
    for (size_t kind = 0; kind < COUNT_OF(labels); kind++) {
        if (triggers->kinds[kind].due) {
            triggers->kinds[kind].due = false;
            return labels[kind];
        }
    }
    return NULL;
}

bool triggers_are_exhausted(const struct triggers *triggers)
{
    return triggers->exhausted;
}
