#include "tools/collect/flight/triggers.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/model/locks/locks.h"
#include "tools/model/replay.h"
#include "tools/model/zones/zones.h"

// These count wrappers too, and the two frames by which the C library starts a thread.
enum { LEAST_SHARED_CALLS = 6, CLEARLY_DEEPER = 3 };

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
    struct locks *locks;
    struct map peer_sites; // By id plus one: those that a peer has been seen to wake.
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

static void check_wait(void *triggers, const struct lock_span *wait)
{
    check_span(triggers, TRIGGER_WAIT, wait->start, wait->end);
}

static void check_open_wait(void *context, const struct lock_span *wait)
{
    struct triggers *triggers = context;
    check_span(triggers, TRIGGER_WAIT, wait->start, triggers->time);
}

// Without names, an interpreter's frames cannot be told from the work that it runs.
static bool is_native(const struct catalog *catalog, uint32_t stack)
{
    for (; stack; stack = catalog_stack(catalog, stack).outer)
        if (catalog_frame(catalog, catalog_stack(catalog, stack).frame).kind != FRAME_NATIVE)
            return false;
    return true;
}

// Whether the two stacks share their outermost `calls`, and the first then goes clearly deeper.
static bool branches_off(const struct catalog *catalog, uint32_t stack, uint32_t other,
                         uint32_t calls)
{
    uint32_t shared = stack;
    while (shared != other) {
        uint32_t *later = shared > other ? &shared : &other;
        *later = catalog_stack(catalog, *later).outer;
    }
    uint32_t depth = catalog_stack(catalog, shared).depth;
    return depth >= calls && catalog_stack(catalog, stack).depth > depth + CLEARLY_DEEPER &&
           is_native(catalog, stack);
}

// As reports judge a wait that a peer ends, such as that for a row, but by addresses alone.
static bool is_behind_peer(struct triggers *triggers, const struct lock_span *wait)
{
    uint64_t key = (uint64_t)wait->site->id + 1;
    if (!map_get(&triggers->peer_sites, key) && wait->blame_count &&
        wait->site->kind != WAIT_KIND_BARRIER &&
        branches_off(triggers->replay->model->catalog, wait->stack, wait->blames->stack,
                     LEAST_SHARED_CALLS))
        map_put(&triggers->peer_sites, key, true);
    return map_get(&triggers->peer_sites, key);
}

// Without names, only a zone and the waiters' behaviour can tell a stall from an idle thread.
static bool is_stall(struct triggers *triggers, const struct lock_span *wait)
{
    const struct wait_site *site = wait->site;
    return wait->in_zone || site->kind == WAIT_KIND_SPINLOCK || is_behind_peer(triggers, wait) ||
           (wait_site_takes_turns(site) &&
            (site->kind != WAIT_KIND_CONDITION || site->counts.passes));
}

static void check_object_wait(void *context, const struct lock_span *wait)
{
    struct triggers *triggers = context;
    if (wait->end - wait->start >= triggers->options->wait_ns && is_stall(triggers, wait))
        check_wait(triggers, wait);
}

static void check_open_object_wait(void *triggers, const struct lock_span *wait)
{
    if (is_stall(triggers, wait))
        check_open_wait(triggers, wait);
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
    if (options->wait_ns) {
        triggers->locks = model_attach(triggers->replay->model, &locks_part);
        locks_ignore_order(triggers->locks);
        if (!options->heap_bytes)
            heap_skip_totals(model_part(triggers->replay->model, PART_HEAP));
        locks_observe(triggers->locks, (struct lock_observer){.wait = check_wait,
                                                              .object_wait = check_object_wait,
                                                              .context = triggers});
    }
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
    map_free(&triggers->peer_sites);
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
    if (triggers->locks) {
        locks_visit_waits(triggers->locks, check_open_wait, triggers);
        locks_visit_object_waits(triggers->locks, check_open_object_wait, triggers);
    }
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
