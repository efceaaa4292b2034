#include "tools/model/memory/mappings.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "tools/model/record_fields.h"

enum {
    MAX_RANGES = 1 << 17, // Twice what the kernel allows by default.
    ALL_FLAGS =
        MAPPING_ANONYMOUS | MAPPING_SHARED | MAPPING_INACCESSIBLE | MAPPING_HEAP | MAPPING_SEGMENT,
};

// The first number of each checkpoint record. Part of the format.
enum { SAVED_SITE = 1, SAVED_SPACE, SAVED_RANGE };

struct range {
    uint64_t start, end;
    uint32_t stack;
    uint8_t flags;
    bool selected, is_inherited;
    bool is_newer; // Than any remap of these addresses that has begun.
};

struct address_space {
    ARRAY(struct range) ranges; // Highest first, since the kernel maps downward.
    struct gauge anonymous;
};

struct mappings_state {
    struct model *model;
    struct timeline timeline;
    struct map site_numbers;
};

static struct address_space *space_of(struct model_process *process)
{
    if (!process->parts[PART_MAPPINGS])
        process->parts[PART_MAPPINGS] = memory_zeroed(1, sizeof(struct address_space));
    return process->parts[PART_MAPPINGS];
}

static struct mapping_site *site_of(struct mappings *mappings, uint32_t stack, unsigned flags)
{
    uint64_t key = map_pair_key(flags, stack);
    if (!map_get(&mappings->state->site_numbers, key)) {
        *ARRAY_ADD(&mappings->sites) = (struct mapping_site){.stack = stack, .flags = flags};
        map_put(&mappings->state->site_numbers, key, mappings->sites.count);
    }
    return &mappings->sites.items[map_get(&mappings->state->site_numbers, key) - 1];
}

// The change may be a negative number, modulo 2^64.
static void charge_site(struct mappings *mappings, const struct range *range, uint64_t change)
{
    if (!range->selected)
        return;
    struct mapping_site *site = site_of(mappings, range->stack, range->flags);
    site->live_bytes += change;
    site->current_bytes += change;
    site->peak_bytes = GREATER(site->peak_bytes, site->current_bytes);
}

static void charge(struct mappings *mappings, struct address_space *space,
                   const struct range *range, uint64_t change)
{
    struct mappings_state *state = mappings->state;
    charge_site(mappings, range, change);
    if (range->flags == MAPPING_ANONYMOUS)
        gauge_set(&space->anonymous, &state->timeline, state->model->now,
                  space->anonymous.value + change);
}

// The first range that starts below the address.
static size_t first_below(const struct address_space *space, uint64_t address)
{
    size_t low = 0, high = space->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->ranges.items[middle].start >= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Unmaps from `start` to `end`, and puts `added` there unless it is NULL.
static void replace(struct mappings *mappings, struct address_space *space, uint64_t start,
                    uint64_t end, const struct range *added)
{
    size_t count = space->ranges.count, first = first_below(space, end), last = first, kept = 0;
    struct range pieces[3];
    for (; last < count && space->ranges.items[last].end > start; last++) {
        const struct range *old = &space->ranges.items[last];
        charge(mappings, space, old, GREATER(old->start, start) - LESSER(old->end, end));
    }
    if (first < last && space->ranges.items[first].end > end) {
        pieces[kept] = space->ranges.items[first];
        pieces[kept++].start = end;
    }
    if (added) {
        pieces[kept++] = *added;
        charge(mappings, space, added, end - start);
    }
    if (first < last && space->ranges.items[last - 1].start < start) {
        pieces[kept] = space->ranges.items[last - 1];
        pieces[kept++].end = start;
    }
    ARRAY_EXTEND(&space->ranges, count + COUNT_OF(pieces));
    memmove(&space->ranges.items[first + kept], &space->ranges.items[last],
            (count - last) * sizeof *pieces);
    memcpy(&space->ranges.items[first], pieces, kept * sizeof *pieces);
    space->ranges.count = count - (last - first) + kept;
}

static void map(struct mappings *mappings, struct model_thread *thread, struct range range)
{
    struct address_space *space = space_of(thread->process);
    if (range.start >= range.end)
        return;
    range.selected = thread->selected && thread->in_zone && !(range.flags & MAPPING_HEAP);
    range.is_newer = true;
    replace(mappings, space, range.start, range.end,
            space->ranges.count < MAX_RANGES ? &range : NULL);
    if (!range.selected)
        return;
    struct mapping_site *site = site_of(mappings, range.stack, range.flags);
    site->count++;
    site->mapped_bytes += range.end - range.start;
}

static void unmap(struct mappings *mappings, struct model_thread *thread, uint64_t start,
                  uint64_t length)
{
    if (start < start + length)
        replace(mappings, space_of(thread->process), start, start + length, NULL);
}

static void on_map(void *state, struct model_thread *thread, const struct event *event)
{
    if (event->detail & MAPPING_OLDER)
        return;
    map(state, thread,
        (struct range){.start = event->map.address,
                       .end = event->map.address + event->map.length,
                       .stack = (uint32_t)event->map.stack,
                       .flags = event->detail & ALL_FLAGS});
}

static void on_unmap(void *state, struct model_thread *thread, const struct event *event)
{
    unmap(state, thread, event->unmap.address, event->unmap.length);
}

// A reservation that is opened page by page would otherwise use up the ranges.
static void join_with_lower(struct address_space *space, uint64_t start)
{
    size_t lower = first_below(space, start);
    struct range *ranges = space->ranges.items;
    if (!lower || lower == space->ranges.count || ranges[lower].end != start ||
        ranges[lower - 1].start != start || ranges[lower].stack != ranges[lower - 1].stack ||
        ranges[lower].flags != ranges[lower - 1].flags ||
        ranges[lower].selected != ranges[lower - 1].selected)
        return;
    ranges[lower - 1].start = ranges[lower].start;
    memmove(&ranges[lower], &ranges[lower + 1], (--space->ranges.count - lower) * sizeof *ranges);
}

static void on_protect(void *state, struct model_thread *thread, const struct event *event)
{
    uint64_t end = event->protect.address + event->protect.length;
    struct mapping old;
    for (uint64_t at = event->protect.address; at < end && mappings_next(thread->process, at, &old);
         at = old.end) {
        struct range range = {.start = GREATER(old.start, at),
                              .end = LESSER(old.end, end),
                              .stack = (uint32_t)event->protect.stack ?: old.stack,
                              .flags = (uint8_t)(old.flags ^ MAPPING_INACCESSIBLE)};
        if (old.flags & MAPPING_ANONYMOUS && (old.flags ^ event->detail) & MAPPING_INACCESSIBLE) {
            map(state, thread, range);
            join_with_lower(space_of(thread->process), range.start);
        }
    }
}

static void begin_remap(struct address_space *space, uint64_t start, uint64_t end)
{
    for (size_t i = first_below(space, end);
         i < space->ranges.count && space->ranges.items[i].end > start; i++)
        space->ranges.items[i].is_newer = false;
}

// Spares what other threads have mapped there since the call began.
static void unmap_older(struct mappings *mappings, struct address_space *space, uint64_t start,
                        uint64_t end)
{
    for (size_t i; start < end && (i = first_below(space, end)) < space->ranges.count;) {
        struct range range = space->ranges.items[i];
        uint64_t from = GREATER(range.start, start);
        if (!range.is_newer)
            replace(mappings, space, from, end, NULL);
        end = from;
    }
}

static void on_remap(void *state, struct model_thread *thread, const struct event *event)
{
    struct address_space *space = space_of(thread->process);
    uint64_t start = event->remap.old_address, end = start + event->remap.old_length;
    if (!(event->detail & REMAP_HAS_BEGUN))
        begin_remap(space, start, end);
    if (event->detail & REMAP_BEGINS)
        return;
    size_t index = first_below(space, start + 1);
    const struct range *old = index < space->ranges.count ? &space->ranges.items[index] : NULL;
    bool known = old && old->end > start && (!old->is_newer || start == end);
    uint8_t flags = known ? old->flags : MAPPING_ANONYMOUS;
    unmap_older(state, space, start, end);
    map(state, thread,
        (struct range){.start = event->remap.address,
                       .end = event->remap.address + event->remap.length,
                       .stack = (uint32_t)event->remap.stack,
                       .flags = flags});
}

static void on_process_start(void *state, struct model_thread *thread, const struct event *event)
{
    struct model_process *child = thread->process;
    if (event->detail != ORIGIN_FORK || !child->parent || child->parts[PART_MAPPINGS])
        return;
    ARRAY_FOR_EACH (range, &space_of(child->parent)->ranges) {
        struct range *copy = ARRAY_ADD(&space_of(child)->ranges);
        *copy = *range;
        copy->selected = false;
        copy->is_inherited = true;
        charge(state, space_of(child), copy, copy->end - copy->start);
    }
}

static void *create(struct model *model)
{
    struct mappings *mappings = memory_zeroed(1, sizeof *mappings);
    mappings->state = memory_zeroed(1, sizeof *mappings->state);
    mappings->state->model = model;
    mappings->state->timeline = timeline_from(0);
    // Otherwise the trace has only the shared mappings, for their locks.
    if (model->info.recorded & RECORD_MMAP)
        model_subscribe(model, EVENT_MAP, on_map, mappings);
    model_subscribe(model, EVENT_UNMAP, on_unmap, mappings);
    model_subscribe(model, EVENT_PROTECT, on_protect, mappings);
    model_subscribe(model, EVENT_REMAP, on_remap, mappings);
    model_subscribe(model, EVENT_PROCESS_START, on_process_start, mappings);
    return mappings;
}

static void destroy(void *state)
{
    struct mappings *mappings = state;
    ARRAY_FREE(&mappings->sites);
    map_free(&mappings->state->site_numbers);
    free(mappings->state);
    free(mappings);
}

static void open_window(void *state)
{
    struct mappings *mappings = state;
    uint64_t now = mappings->state->model->now;
    mappings->state->timeline = timeline_from(now);
    ARRAY_FOR_EACH (process, &mappings->state->model->processes)
        if ((*process)->parts[PART_MAPPINGS])
            gauge_restart(&space_of(*process)->anonymous, now);
    ARRAY_FOR_EACH (site, &mappings->sites) {
        site->count = site->mapped_bytes = 0;
        site->peak_bytes = site->live_bytes = site->current_bytes;
    }
}

static void end_process(void *state, struct model_process *process)
{
    struct address_space *space = process->parts[PART_MAPPINGS];
    if (!space)
        return;
    ARRAY_FOR_EACH (range, &space->ranges)
        if (range->selected)
            site_of(state, range->stack, range->flags)->current_bytes -= range->end - range->start;
    ARRAY_FREE(&space->ranges);
}

static void forget_process(void *state, struct model_process *process)
{
    struct address_space *space = process->parts[PART_MAPPINGS];
    (void)state;
    if (!space)
        return;
    ARRAY_FREE(&space->ranges);
    series_free(&space->anonymous.history);
    free(space);
    process->parts[PART_MAPPINGS] = NULL;
}

static void site_fields(struct fields *fields, struct mapping_site *site)
{
    fields_id(fields, &site->stack, FIELD_STACK);
    FIELDS_AT_MOST(fields, site->flags, ALL_FLAGS);
    FIELDS_NUMBER(fields, site->count);
    FIELDS_NUMBER(fields, site->mapped_bytes);
    FIELDS_NUMBER(fields, site->peak_bytes);
    // What processes that have ended left behind; the ranges add the rest again.
    uint64_t left = fields_number(fields, site->live_bytes - site->current_bytes);
    site->live_bytes = site->current_bytes + left;
}

static void space_fields(struct fields *fields, struct model_process *process)
{
    fields_gauge(fields, &space_of(fields_process(fields, process))->anonymous);
}

// Returns the process.
static struct model_process *range_fields(struct fields *fields, struct model_process *process,
                                          struct range *range)
{
    process = fields_process(fields, process);
    FIELDS_NUMBER(fields, range->start);
    FIELDS_NUMBER(fields, range->end);
    fields_id(fields, &range->stack, FIELD_STACK);
    FIELDS_AT_MOST(fields, range->flags, ALL_FLAGS);
    if (fields_go_on(fields))
        FIELDS_NUMBER(fields, range->is_inherited);
    return process;
}

static void save(void *state)
{
    struct mappings *mappings = state;
    struct model *model = mappings->state->model;
    ARRAY_FOR_EACH (site, &mappings->sites)
        RECORD_SAVE(model, SAVED_SITE, site_fields, site);
    ARRAY_FOR_EACH (process, &model->processes) {
        struct address_space *space = (*process)->parts[PART_MAPPINGS];
        if (!space)
            continue;
        RECORD_SAVE(model, SAVED_SPACE, space_fields, *process);
        ARRAY_FOR_EACH (range, &space->ranges)
            RECORD_SAVE(model, SAVED_RANGE, range_fields, *process, range);
    }
}

static void load_range(struct mappings *mappings, struct fields *fields)
{
    const struct model_filter *filter = &fields->model->filter;
    struct range range = {0};
    struct model_process *process = range_fields(fields, NULL, &range);
    struct address_space *space = space_of(process);
    range.selected = process->selected && !filter->thread && !filter->zone && !range.is_inherited &&
                     !(range.flags & MAPPING_HEAP);
    size_t count = space->ranges.count;
    if (range.start >= range.end || (count && range.end > space->ranges.items[count - 1].start))
        return;
    *ARRAY_ADD(&space->ranges) = range;
    charge_site(mappings, &range, range.end - range.start);
}

static void load(void *state, struct cursor *record)
{
    struct mappings *mappings = state;
    struct fields fields = {.model = mappings->state->model, .in = record};
    uint64_t kind = cursor_number(record);
    if (kind == SAVED_SITE && fields_keep_totals(&fields)) {
        struct mapping_site site = {0};
        site_fields(&fields, &site);
        *site_of(mappings, site.stack, site.flags) = site;
    } else if (kind == SAVED_SPACE) {
        space_fields(&fields, NULL);
    } else if (kind == SAVED_RANGE) {
        load_range(mappings, &fields);
    }
}

const struct model_part mappings_part = {
    .id = PART_MAPPINGS,
    .create = create,
    .destroy = destroy,
    .open_window = open_window,
    .end_process = end_process,
    .forget_process = forget_process,
    .save = save,
    .load = load,
};

bool mappings_next(const struct model_process *process, uint64_t address, struct mapping *mapping)
{
    const struct address_space *space = process->parts[PART_MAPPINGS];
    size_t index = space ? first_below(space, address + 1) : 0;
    if (!space || index == space->ranges.count || space->ranges.items[index].end <= address) {
        if (index-- == 0)
            return false;
    }
    const struct range *range = &space->ranges.items[index];
    *mapping = (struct mapping){range->start, range->end, range->stack, range->flags};
    return true;
}

void mappings_sample(const struct model_process *process, const struct timeline *timeline,
                     uint64_t *values)
{
    const struct address_space *space = process->parts[PART_MAPPINGS];
    gauge_sample(space ? &space->anonymous : &(struct gauge){0}, timeline, values);
}

uint64_t mappings_anonymous_bytes(const struct model_process *process)
{
    const struct address_space *space = process->parts[PART_MAPPINGS];
    return space ? space->anonymous.value : 0;
}
