#include "tools/model/memory/holdings.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/model/ordering.h"
#include "tools/model/record_fields.h"

// A thread can detach itself before its creator has returned.
#define RELEASED_EARLY UINT64_MAX

enum {
    MAX_JOINABLE = 1 << 20,
    MAX_PINS = 10,
    LEAST_FREE_FOR_PINS = 8 << 20,
    LEAST_PINNED_BYTES = 4096,
    GLIBC_ARENA_BYTES = 64 << 20,
};

// The first number of each checkpoint record. Part of the format.
enum { SAVED_SITE = 1, SAVED_PIN, SAVED_JOINABLE, SAVED_ENDED_JOINABLE };

struct holdings_state {
    struct model *model;
    struct timeline timeline;
};

static struct holdings *own(struct model_process *process)
{
    if (!process->parts[PART_HOLDINGS])
        process->parts[PART_HOLDINGS] = memory_zeroed(1, sizeof(struct holdings));
    return process->parts[PART_HOLDINGS];
}

const struct holdings *holdings_of(const struct model_process *process)
{
    static const struct holdings none;
    return process->parts[PART_HOLDINGS] ?: &none;
}

static struct resident_site *site_of(struct holdings *holdings, uint32_t stack, unsigned flags)
{
    uint64_t key = map_pair_key(flags, stack);
    if (!map_get(&holdings->site_numbers, key)) {
        *ARRAY_ADD(&holdings->sites) = (struct resident_site){.stack = stack, .flags = flags};
        map_put(&holdings->site_numbers, key, holdings->sites.count);
    }
    return &holdings->sites.items[map_get(&holdings->site_numbers, key) - 1];
}

static void on_mapping(void *context, struct model_thread *thread, const struct event *event)
{
    struct holdings_state *state = context;
    struct resident_site *site =
        site_of(own(thread->process), (uint32_t)event->mapping_resident.stack, event->detail);
    gauge_set(&site->bytes, &state->timeline, state->model->now, event->mapping_resident.bytes);
    site->peak_bytes = GREATER(site->peak_bytes, site->bytes.value);
}

// `value` is one more than the creating stack, or RELEASED_EARLY. The two cancel each other.
static void change_joinable(struct holdings *holdings, uint64_t handle, uint64_t value)
{
    uint64_t old = map_remove(&holdings->joinable, handle);
    if ((old && (old == RELEASED_EARLY) != (value == RELEASED_EARLY)) ||
        holdings->joinable.count >= MAX_JOINABLE)
        return;
    map_put(&holdings->joinable, handle, value);
}

static void on_joinable(void *state, struct model_thread *thread, const struct event *event)
{
    struct holdings *holdings = own(thread->process);
    bool is_creation = event->detail == JOINABLE_CREATED;
    uint64_t *same = is_creation ? &holdings->joinable_count : &holdings->early_releases;
    uint64_t *opposite = is_creation ? &holdings->early_releases : &holdings->joinable_count;
    (void)state;
    if (*opposite)
        --*opposite;
    else
        ++*same;
    change_joinable(holdings, event->joinable.handle,
                    is_creation ? event->joinable.stack + 1 : RELEASED_EARLY);
}

static void on_counts(void *state, struct model_thread *thread, const struct event *event)
{
    struct holdings *holdings = thread->process->parts[PART_HOLDINGS];
    // A lost release would look like a leak.
    if (holdings && !((struct holdings_state *)state)->model->dropped_events)
        holdings->ended_joinable =
            holdings->joinable_count -
            LESSER(holdings->joinable_count, event->process_counts.threads - 1);
}

struct unjoined_threads holdings_unjoined(const struct model_process *process)
{
    const struct holdings *holdings = holdings_of(process);
    struct unjoined_threads unjoined = {
        .count = LESSER(holdings->ended_joinable, holdings->joinable_count)};
    struct map counts = {0};
    uint64_t most = 0;
    MAP_FOR_EACH (entry, &holdings->joinable) {
        uint64_t count = map_get(&counts, entry->value) + 1;
        map_put(&counts, entry->value, count);
        if (entry->value != RELEASED_EARLY &&
            (count > most || (count == most && entry->value - 1 < unjoined.stack))) {
            most = count;
            unjoined.stack = (uint32_t)(entry->value - 1);
        }
    }
    map_free(&counts);
    return unjoined;
}

static int compare_pins(const void *left, const void *right)
{
    const struct pin *a = left, *b = right;
    return COMPARE(b->pinned_bytes, a->pinned_bytes) ?: COMPARE(a->stack, b->stack);
}

// Each heap of glibc shrinks only from its top, so a block pins the gap beneath it. The lowest
// heap has no known start and no limit; each of the others lies in an aligned range.
static void find_pins(const struct model *model, struct model_process *process)
{
    if (process->allocator != ALLOCATOR_GLIBC || model->info.mode == MODE_LIGHT ||
        !process->history_is_whole || resident_now(model, process).free_bytes < LEAST_FREE_FOR_PINS)
        return;
    struct holdings *holdings = own(process);
    heap_extents blocks = heap_list_blocks(process);
    struct map numbers = {0};
    uint64_t end = 0;
    holdings->pins.count = 0;
    ARRAY_FOR_EACH (block, &blocks) {
        if (block->lies_apart)
            continue;
        uint64_t from = GREATER(end, block->address / GLIBC_ARENA_BYTES * GLIBC_ARENA_BYTES);
        if (end && block->address >= from + LEAST_PINNED_BYTES) {
            if (!map_get(&numbers, block->stack)) {
                ARRAY_ADD(&holdings->pins)->stack = block->stack;
                map_put(&numbers, block->stack, holdings->pins.count);
            }
            struct pin *pin = &holdings->pins.items[map_get(&numbers, block->stack) - 1];
            pin->blocks++;
            pin->pinned_bytes += block->address - from;
        }
        end = block->address + block->size;
    }
    ARRAY_SORT(&holdings->pins, compare_pins);
    holdings->pins.count = LESSER(holdings->pins.count, MAX_PINS);
    map_free(&numbers);
    ARRAY_FREE(&blocks);
}

// The heap part's end_process, which comes later, takes the blocks away.
static void on_process_end(void *context, struct model_thread *thread, const struct event *event)
{
    const struct holdings_state *state = context;
    (void)event;
    find_pins(state->model, thread->process);
}

struct growth holdings_growth(const struct model *model, const struct model_process *process,
                              const struct gauge *bytes)
{
    static const uint64_t no_activity[TIMELINE_SAMPLES];
    struct timeline timeline =
        ((const struct holdings_state *)model_part(model, PART_HOLDINGS))->timeline;
    uint64_t end = process->ended ? process->end_time : model->now;
    timeline_advance(&timeline, end);
    timeline.count = timeline_index(&timeline, end) + 1;
    struct series history = gauge_history(bytes, &timeline);
    struct growth growth = growth_measure(&timeline, &history, no_activity, end);
    series_free(&history);
    return growth;
}

static void *create(struct model *model)
{
    struct holdings_state *state = memory_zeroed(1, sizeof *state);
    *state = (struct holdings_state){model, timeline_from(0)};
    model_attach(model, &resident_part);
    model_subscribe(model, EVENT_MAPPING_RESIDENT, on_mapping, state);
    model_subscribe(model, EVENT_JOINABLE, on_joinable, state);
    model_subscribe(model, EVENT_PROCESS_COUNTS, on_counts, state);
    model_subscribe(model, EVENT_PROCESS_END, on_process_end, state);
    return state;
}

static void open_window(void *context)
{
    struct holdings_state *state = context;
    state->timeline = timeline_from(state->model->now);
    ARRAY_FOR_EACH (process, &state->model->processes) {
        if (!(*process)->parts[PART_HOLDINGS])
            continue;
        ARRAY_FOR_EACH (site, &own(*process)->sites) {
            gauge_restart(&site->bytes, state->model->now);
            site->peak_bytes = site->bytes.value;
        }
    }
}

static void forget_process(void *state, struct model_process *process)
{
    struct holdings *holdings = process->parts[PART_HOLDINGS];
    (void)state;
    if (!holdings)
        return;
    ARRAY_FOR_EACH (site, &holdings->sites)
        series_free(&site->bytes.history);
    ARRAY_FREE(&holdings->sites);
    ARRAY_FREE(&holdings->pins);
    map_free(&holdings->site_numbers);
    map_free(&holdings->joinable);
    free(holdings);
    process->parts[PART_HOLDINGS] = NULL;
}

static void finish(void *context)
{
    const struct holdings_state *state = context;
    ARRAY_FOR_EACH (process, &state->model->processes)
        if (!(*process)->ended)
            find_pins(state->model, *process);
}

static void site_fields(struct fields *fields, const struct model_process *process,
                        struct resident_site *site)
{
    struct holdings *holdings = own(fields_process(fields, process));
    fields_id(fields, &site->stack, FIELD_STACK);
    FIELDS_AT_MOST(fields, site->flags, UINT8_MAX);
    site = site_of(holdings, site->stack, site->flags);
    FIELDS_NUMBER(fields, site->peak_bytes);
    fields_gauge(fields, &site->bytes);
}

static void pin_fields(struct fields *fields, const struct model_process *process, struct pin *pin)
{
    struct holdings *holdings = own(fields_process(fields, process));
    pin = pin ?: ARRAY_ADD(&holdings->pins);
    fields_id(fields, &pin->stack, FIELD_STACK);
    FIELDS_NUMBER(fields, pin->blocks);
    FIELDS_NUMBER(fields, pin->pinned_bytes);
}

static void joinable_fields(struct fields *fields, const struct model_process *process,
                            struct map_entry entry)
{
    struct holdings *holdings = own(fields_process(fields, process));
    bool is_early = fields_number(fields, entry.value == RELEASED_EARLY);
    uint32_t stack = is_early ? 0 : (uint32_t)(entry.value - 1);
    fields_id(fields, &stack, FIELD_STACK);
    FIELDS_NUMBER(fields, entry.key);
    if (fields->in)
        change_joinable(holdings, entry.key, is_early ? RELEASED_EARLY : stack + UINT64_C(1));
}

static void ended_fields(struct fields *fields, const struct model_process *process)
{
    struct holdings *holdings = own(fields_process(fields, process));
    FIELDS_NUMBER(fields, holdings->ended_joinable);
    FIELDS_NUMBER(fields, holdings->joinable_count);
    FIELDS_NUMBER(fields, holdings->early_releases);
}

static void save(void *context)
{
    struct model *model = ((struct holdings_state *)context)->model;
    ARRAY_FOR_EACH (process, &model->processes) {
        struct holdings *holdings = (*process)->parts[PART_HOLDINGS];
        if (!holdings)
            continue;
        RECORD_SAVE(model, SAVED_ENDED_JOINABLE, ended_fields, *process);
        ARRAY_FOR_EACH (site, &holdings->sites)
            RECORD_SAVE(model, SAVED_SITE, site_fields, *process, site);
        ARRAY_FOR_EACH (pin, &holdings->pins)
            RECORD_SAVE(model, SAVED_PIN, pin_fields, *process, pin);
        MAP_FOR_EACH (entry, &holdings->joinable)
            RECORD_SAVE(model, SAVED_JOINABLE, joinable_fields, *process, *entry);
    }
}

static void load(void *context, struct cursor *record)
{
    struct fields fields = {.model = ((struct holdings_state *)context)->model, .in = record};
    uint64_t kind = cursor_number(record);
    if (kind == SAVED_SITE)
        site_fields(&fields, NULL, &(struct resident_site){0});
    else if (kind == SAVED_PIN)
        pin_fields(&fields, NULL, NULL);
    else if (kind == SAVED_JOINABLE)
        joinable_fields(&fields, NULL, (struct map_entry){0});
    else if (kind == SAVED_ENDED_JOINABLE)
        ended_fields(&fields, NULL);
}

const struct model_part holdings_part = {
    .id = PART_HOLDINGS,
    .create = create,
    .destroy = free,
    .open_window = open_window,
    .forget_process = forget_process,
    .finish = finish,
    .save = save,
    .load = load,
};
