#include "tools/model/zones/frames.h"

#include "runtime/base/memory.h"
#include "tools/model/words.h"

enum record_tag { RECORD_SET = 1, RECORD_CLOCK = 2 };

// Where one process stands in one set.
struct frame_clock {
    uint32_t process, set;
    uint64_t frames; // That have ended.
    uint64_t start;
    bool running;
    bool awaits_end; // Begun by FRAME_START.
};

struct frames {
    struct model *model;
    uint64_t budget_ns;
    frame_set_list sets;
    KEYED(struct frame_clock) clocks;
    ARRAY(struct frame_observer) observers;
};

static struct frame_set *set_of(struct frames *frames, uint32_t name)
{
    struct frame_set *set = KEYED_GET(&frames->sets, name);
    set->name = name;
    return set;
}

static struct frame_clock *clock_of(struct frames *frames, uint32_t process, uint32_t set)
{
    struct frame_clock *clock = KEYED_GET(&frames->clocks, map_pair_key(process, set));
    clock->process = process;
    clock->set = set;
    return clock;
}

static void end_frame(struct frames *frames, struct frame_clock *clock,
                      const struct model_thread *thread)
{
    const struct model *model = frames->model;
    struct frame_instance frame = {thread, clock->set, ++clock->frames, clock->start, model->now};
    if (!model_counts(model, thread) || frame.start < model->filter.from || frame.start > frame.end)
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
    struct frame_clock *clock = clock_of(frames, thread->process->id, (uint32_t)event->frame.set);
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

static void save(void *state)
{
    struct frames *frames = state;
    struct buffer record = {0};
    ARRAY_FOR_EACH (set, &frames->sets) {
        record.size = 0;
        NUMBERS_SAVE(&record, RECORD_SET, set->name, set->unbalanced);
        distribution_save(&set->durations, &record);
        model_save_record(frames->model, &record);
    }
    ARRAY_FOR_EACH (clock, &frames->clocks) {
        record.size = 0;
        NUMBERS_SAVE(&record, RECORD_CLOCK, clock->process, clock->set, clock->frames, clock->start,
                     clock->running, clock->awaits_end);
        model_save_record(frames->model, &record);
    }
    buffer_free(&record);
}

// The budget is the reader's choice, so a checkpoint cannot hold the count itself.
static void load_set(struct frames *frames, struct cursor *record)
{
    struct frame_set *set = set_of(frames, model_load_id(frames->model, record, FIELD_NAME));
    const struct distribution *durations = &set->durations;
    set->unbalanced = cursor_number(record);
    distribution_load(&set->durations, record);
    if (frames->budget_ns >= durations->most)
        return;
    set->over_budget =
        durations->count - distribution_count_below(durations, frames->budget_ns + 1);
    set->over_budget_is_estimate =
        durations->count > DISTRIBUTION_EXACT_LIMIT && frames->budget_ns >= durations->least;
}

static void load_clock(struct frames *frames, struct cursor *record)
{
    uint32_t process = (uint32_t)cursor_number(record);
    struct frame_clock *clock =
        clock_of(frames, process, model_load_id(frames->model, record, FIELD_NAME));
    clock->frames = cursor_number(record);
    clock->start = cursor_number(record);
    clock->running = cursor_number(record);
    clock->awaits_end = cursor_number(record);
}

static void load(void *state, struct cursor *record)
{
    struct frames *frames = state;
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_SET && model_checkpoint_counts(frames->model))
        load_set(frames, record);
    else if (tag == RECORD_CLOCK)
        load_clock(frames, record);
}

static void *create(struct model *model)
{
    struct frames *frames = memory_zeroed(1, sizeof *frames);
    frames->model = model;
    frames->budget_ns = FRAMES_DEFAULT_BUDGET_NS;
    model_subscribe(model, EVENT_FRAME, on_frame, frames);
    return frames;
}

static void destroy(void *state)
{
    struct frames *frames = state;
    ARRAY_FOR_EACH (set, &frames->sets)
        distribution_free(&set->durations);
    KEYED_FREE(&frames->sets);
    KEYED_FREE(&frames->clocks);
    ARRAY_FREE(&frames->observers);
    free(frames);
}

const struct model_part frames_part = {
    .id = PART_FRAMES, .create = create, .destroy = destroy, .save = save, .load = load};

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
