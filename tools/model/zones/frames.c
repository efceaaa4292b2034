#include "tools/model/zones/frames.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/record_fields.h"
#include "tools/model/zones/zones.h"

enum record_tag { RECORD_SET = 1, RECORD_CLOCK = 2 };

// Where one process stands in one set.
struct frame_clock {
    uint32_t set;
    uint64_t frames; // That have ended.
    uint64_t start;
    bool running;
    bool awaits_end; // Begun by FRAME_START.
};

// The part's own in a process, by set.
typedef KEYED(struct frame_clock) clock_list;

struct frames {
    struct model *model;
    uint64_t budget_ns;
    frame_set_list sets;
    struct zones *zones;  // Only with a zone filter.
    struct map zone_ends; // By process: when that zone was last seen to run.
    ARRAY(struct frame_observer) observers;
};

static struct frame_set *set_of(struct frames *frames, uint32_t name)
{
    struct frame_set *set = KEYED_GET(&frames->sets, name);
    set->name = name;
    return set;
}

static struct frame_clock *clock_of(struct model_process *process, uint32_t set)
{
    if (!process->parts[PART_FRAMES])
        process->parts[PART_FRAMES] = memory_zeroed(1, sizeof(clock_list));
    clock_list *clocks = process->parts[PART_FRAMES];
    struct frame_clock *clock = KEYED_GET(clocks, set);
    clock->set = set;
    return clock;
}

static void forget_process(void *state, struct model_process *process)
{
    (void)state;
    clock_list *clocks = process->parts[PART_FRAMES];
    if (clocks)
        KEYED_FREE(clocks);
    free(clocks);
    process->parts[PART_FRAMES] = NULL;
}

static void on_slice(void *context, const struct zone_slice *slice)
{
    struct frames *frames = context;
    map_put(&frames->zone_ends, slice->thread->process->id, slice->end);
}

static bool has_zone(struct frames *frames, const struct frame_instance *frame)
{
    if (!frames->zones)
        return true;
    zones_cut_slices(frames->zones, frame->thread->process);
    return map_get(&frames->zone_ends, frame->thread->process->id) > frame->start;
}

static void end_frame(struct frames *frames, struct frame_clock *clock,
                      const struct model_thread *thread)
{
    const struct model *model = frames->model;
    struct frame_instance frame = {thread, clock->set, ++clock->frames, clock->start, model->now};
    if (!model->in_window || !thread->selected || frame.start < model->filter.from ||
        frame.start > frame.end || !has_zone(frames, &frame))
        return;
    struct frame_set *set = set_of(frames, frame.set);
    distribution_add(&set->durations, frame.end - frame.start);
    set->over_budget += frame.end - frame.start > frames->budget_ns;
    ARRAY_FOR_EACH (observer, &frames->observers)
        if (observer->ended)
            observer->ended(observer->context, &frame);
}

static void on_frame(void *state, struct model_thread *thread, const struct event *event)
{
    struct frames *frames = state;
    struct frame_clock *clock = clock_of(thread->process, (uint32_t)event->frame.set);
    bool starts = event->detail == FRAME_START, ends = event->detail == FRAME_END;
    if (model_counts(frames->model, thread))
        set_of(frames, clock->set)->unbalanced += ends ? !clock->running : clock->awaits_end;
    if (clock->running && !starts)
        end_frame(frames, clock, thread);
    clock->running = !ends;
    clock->awaits_end = starts;
    clock->start = frames->model->now;
    ARRAY_FOR_EACH (observer, &frames->observers)
        if (observer->began && !ends)
            observer->began(observer->context, thread, clock->set);
}

// The budget is the reader's choice, so a checkpoint cannot hold the count itself.
static void count_over_budget(const struct frames *frames, struct frame_set *set)
{
    const struct distribution *durations = &set->durations;
    if (frames->budget_ns >= durations->most)
        return;
    set->over_budget =
        durations->count - distribution_count_below(durations, frames->budget_ns + 1);
    set->over_budget_is_estimate =
        durations->count > DISTRIBUTION_EXACT_LIMIT && frames->budget_ns >= durations->least;
}

static void set_fields(struct fields *fields, struct frames *frames, struct frame_set *set)
{
    fields_id(fields, &set->name, FIELD_NAME);
    if (fields->in)
        set = set_of(frames, set->name);
    FIELDS_NUMBER(fields, set->unbalanced);
    fields_distribution(fields, &set->durations);
    if (fields->in)
        count_over_budget(frames, set);
}

static void clock_fields(struct fields *fields, struct model_process *process,
                         struct frame_clock *clock)
{
    process = fields_process(fields, process);
    fields_id(fields, &clock->set, FIELD_NAME);
    if (fields->in)
        clock = clock_of(process, clock->set);
    FIELDS_NUMBER(fields, clock->frames);
    FIELDS_NUMBER(fields, clock->start);
    FIELDS_NUMBER(fields, clock->running);
    FIELDS_NUMBER(fields, clock->awaits_end);
}

static void save(void *state)
{
    struct frames *frames = state;
    ARRAY_FOR_EACH (set, &frames->sets)
        RECORD_SAVE(frames->model, RECORD_SET, set_fields, frames, set);
    ARRAY_FOR_EACH (process, &frames->model->processes) {
        clock_list *clocks = (*process)->parts[PART_FRAMES];
        for (size_t index = 0; clocks && index < clocks->count; index++)
            RECORD_SAVE(frames->model, RECORD_CLOCK, clock_fields, *process, &clocks->items[index]);
    }
}

static void load(void *state, struct cursor *record)
{
    struct frames *frames = state;
    struct fields fields = {.model = frames->model, .in = record};
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_SET && fields_keep_totals(&fields))
        set_fields(&fields, frames, &(struct frame_set){0});
    else if (tag == RECORD_CLOCK)
        clock_fields(&fields, NULL, &(struct frame_clock){0});
}

static void *create(struct model *model)
{
    struct frames *frames = memory_zeroed(1, sizeof *frames);
    frames->model = model;
    frames->budget_ns = FRAMES_DEFAULT_BUDGET_NS;
    if (model->filter.zone) {
        frames->zones = model_attach(model, &zones_part);
        zones_observe(frames->zones, &(struct zone_observer){frames, .slice = on_slice});
    }
    model_subscribe(model, EVENT_FRAME, on_frame, frames);
    return frames;
}

static void destroy(void *state)
{
    struct frames *frames = state;
    ARRAY_FOR_EACH (set, &frames->sets)
        distribution_free(&set->durations);
    KEYED_FREE(&frames->sets);
    ARRAY_FREE(&frames->observers);
    map_free(&frames->zone_ends);
    free(frames);
}

const struct model_part frames_part = {
    .id = PART_FRAMES,
    .create = create,
    .destroy = destroy,
    .forget_process = forget_process,
    .save = save,
    .load = load,
};

void frames_set_budget(struct frames *frames, uint64_t budget_ns)
{
    frames->budget_ns = budget_ns;
}

void frames_observe(struct frames *frames, const struct frame_observer *observer)
{
    *ARRAY_ADD(&frames->observers) = *observer;
}

const frame_set_list *frames_sets(const struct frames *frames)
{
    return &frames->sets;
}

const char *frames_set_name(const struct catalog *catalog, uint32_t set)
{
    const char *name = catalog_name(catalog, set);
    return *name ? name : "default";
}
