#include "tools/report/frames/cycles.h"

#include <string.h>

#include "tools/model/locks/locks.h"
#include "tools/model/ordering.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"
#include "tools/report/report.h"

// One frame that is far longer than the rest is cut, so that the rest can still be read. For the
// same reason, a budget that is far longer than all frames stays out of sight.
enum { SCALE_OVER_TYPICAL = 4 };

static int by_start(const void *left, const void *right)
{
    const struct cycle *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(a->number, b->number);
}

static int by_falling_duration(const void *left, const void *right)
{
    return COMPARE(cycle_ns(right), cycle_ns(left)) ?: by_start(left, right);
}

static int by_process(const void *left, const void *right)
{
    const struct cycle *a = left, *b = right;
    return COMPARE(a->process, b->process) ?: by_start(left, right);
}

static void put_in_order(cycle_list *frames, const struct cycle_settings *settings)
{
    ARRAY_SORT(frames, settings->order == CYCLES_FIRST ? by_start : by_falling_duration);
    frames->count = LESSER(frames->count, settings->count ?: SIZE_MAX);
}

struct choice {
    const struct cycle_settings *settings;
    struct map beginners; // The thread that began the open frame, by process and set.
    KEYED(cycle_list) candidates;
};

static void note_beginner(void *context, const struct model_thread *thread, uint32_t set)
{
    struct choice *choice = context;
    map_put(&choice->beginners, map_pair_key(thread->process->id, set), thread->tid + 1ULL);
}

static void consider(void *context, const struct frame_instance *frame)
{
    struct choice *choice = context;
    const struct model_process *process = frame->thread->process;
    uint64_t beginner = map_get(&choice->beginners, map_pair_key(process->id, frame->set));
    if (!beginner || frame->end - frame->start < choice->settings->least_ns)
        return;
    cycle_list *list = KEYED_GET(&choice->candidates, frame->set);
    *ARRAY_ADD(list) = (struct cycle){process->id,   process->pid, (uint32_t)(beginner - 1),
                                      frame->number, frame->start, .end = frame->end};
    if (choice->settings->count && list->count / 2 > choice->settings->count)
        put_in_order(list, choice->settings);
}

static const struct frame_set *choose_set(const struct analysis *analysis,
                                          const frame_set_list *sets, const char *name)
{
    const struct frame_set *chosen = NULL;
    ARRAY_FOR_EACH (set, sets) {
        const char *own_name = frames_set_name(analysis->catalog, set->name);
        if (!report_matches(&analysis->options, own_name))
            continue;
        if (name ? strcmp(name, own_name) == 0 : !set->name && set->durations.count)
            return set;
        if (!name && set->durations.count > (chosen ? chosen->durations.count : 0))
            chosen = set;
    }
    return chosen;
}

void cycles_choose(struct cycles *cycles, struct analysis *analysis)
{
    struct choice choice = {.settings = &cycles->settings};
    struct frames *frames = model_attach(analysis->model, &frames_part);
    frames_set_budget(frames, cycles->settings.budget_ns);
    frames_observe(frames, &(struct frame_observer){&choice, consider, note_beginner});
    analysis_run(analysis);
    const struct frame_set *set = choose_set(analysis, frames_sets(frames), cycles->settings.set);
    if (set) {
        cycles->has_set = true;
        cycles->set = set->name;
        cycles->set_frames = set->durations.count;
        cycles->over_budget = set->over_budget;
        cycle_list *list = KEYED_GET(&choice.candidates, set->name);
        put_in_order(list, &cycles->settings);
        cycles->frames = *list;
        *list = (cycle_list){0};
    }
    ARRAY_FOR_EACH (list, &choice.candidates)
        ARRAY_FREE(list);
    KEYED_FREE(&choice.candidates);
    map_free(&choice.beginners);
}

static uint64_t round_up_to_two_digits(uint64_t value)
{
    uint64_t unit = 1;
    while (value / unit >= 100)
        unit *= 10;
    return GREATER(value, (value / unit + (value % unit != 0)) * unit);
}

static uint64_t time_to_fit(struct cycles *cycles)
{
    if (!cycles->frames.count)
        return cycles->settings.budget_ns;
    ARRAY_SORT(&cycles->frames, by_falling_duration);
    uint64_t longest = cycle_ns(&cycles->frames.items[0]);
    uint64_t typical = cycle_ns(&cycles->frames.items[cycles->frames.count / 2]);
    uint64_t budget = cycles->settings.budget_ns;
    if (longest < budget)
        return longest > budget / SCALE_OVER_TYPICAL ? budget : longest;
    typical = GREATER(typical, budget);
    return longest / SCALE_OVER_TYPICAL > typical ? typical * SCALE_OVER_TYPICAL : longest;
}

void cycles_scale(struct cycles *cycles, unsigned columns)
{
    struct cycle_settings *settings = &cycles->settings;
    uint64_t to_fit = time_to_fit(cycles), cells = settings->max_cells ?: columns, resolution;
    // The lines of the budget take columns too.
    for (;; cells--) {
        resolution = settings->resolution_ns ?: round_up_to_two_digits(to_fit / cells + 1);
        double lines = (double)cells * (double)resolution / (double)settings->budget_ns;
        if (settings->max_cells || cells == 1 ||
            (double)cells + LESSER(lines + 1, (double)cells) <= columns)
            break;
    }
    settings->resolution_ns = resolution;
    settings->max_cells = cells;
}

// The first frame of the process that ends after `time`, if there is one.
static struct cycle *first_frame_after(struct cycles *cycles, uint32_t process, uint64_t time)
{
    size_t low = 0, high = cycles->frames.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct cycle *cycle = &cycles->frames.items[middle];
        if (cycle->process < process || (cycle->process == process && cycle->end <= time))
            low = middle + 1;
        else
            high = middle;
    }
    return &cycles->frames.items[low];
}

// What one thread did for some time: a zone, or a wait.
struct stroke {
    const struct model_thread *thread;
    uint64_t start, end;
    bool is_wait;
    uint32_t zone_name;
};

static void add_zone_time(struct cycle *cycle, size_t index, uint32_t name, uint64_t ns)
{
    struct cycle_cell *cell = &cycle->cells.items[index];
    if (index != cycle->open_cell)
        KEYED_FREE(&cycle->open_zones);
    cycle->open_cell = index;
    struct cycle_zone *zone = KEYED_GET(&cycle->open_zones, name);
    zone->ns += ns;
    cell->zones_ns += ns;
    if (zone->ns > cell->zone_ns) {
        cell->zone_name = name;
        cell->zone_ns = zone->ns;
    }
}

// `from` and `to` count from the frame's start.
static void paint_cells(struct cycle *cycle, const struct stroke *stroke, uint64_t from,
                        uint64_t to, uint64_t resolution)
{
    bool is_own = stroke->thread->tid == cycle->tid;
    for (size_t index = from / resolution; from < to && index < cycle->cells.count; index++) {
        struct cycle_cell *cell = &cycle->cells.items[index];
        uint64_t ns = LESSER(to - from, resolution - from % resolution);
        from += ns;
        if (stroke->is_wait)
            *(is_own ? &cell->wait_ns : &cell->others_wait_ns) += ns;
        else if (is_own)
            add_zone_time(cycle, index, stroke->zone_name, ns);
        else
            cell->others_ns += ns;
    }
}

static void add_to_legend(struct cycles *cycles, struct cycle *cycle, const struct stroke *stroke,
                          uint64_t ns)
{
    cycle->wait_ns += stroke->is_wait ? ns : 0;
    if (!zones_current_node(stroke->thread))
        return;
    // A wait ends before the slice that holds it, so the sum is below 0 for a while.
    struct cycle_zone *zone = KEYED_GET(&cycles->zones, stroke->zone_name);
    zone->name = stroke->zone_name;
    zone->ns += stroke->is_wait ? -ns : ns;
}

static void paint(struct cycles *cycles, const struct stroke *stroke)
{
    uint32_t process = stroke->thread->process->id;
    struct cycle *end = cycles->frames.items + cycles->frames.count;
    for (struct cycle *cycle = first_frame_after(cycles, process, stroke->start);
         cycle < end && cycle->process == process && cycle->start < stroke->end; cycle++) {
        uint64_t from = GREATER(stroke->start, cycle->start) - cycle->start;
        uint64_t to = LESSER(stroke->end, cycle->end) - cycle->start;
        if (stroke->thread->tid == cycle->tid)
            add_to_legend(cycles, cycle, stroke, to - from);
        else if (!zones_current_node(stroke->thread))
            continue;
        paint_cells(cycle, stroke, from, to, cycles->settings.resolution_ns);
    }
}

static void on_slice(void *context, const struct zone_slice *slice)
{
    paint(context, &(struct stroke){slice->thread, slice->start, slice->end, false, slice->name});
}

static void on_wait(void *context, const struct lock_span *span)
{
    struct cycles *cycles = context;
    uint32_t name = zones_node(cycles->zones_part, zones_current_node(span->thread))->name;
    if (span->counted)
        paint(cycles, &(struct stroke){span->thread, span->start, span->end, true, name});
}

void cycles_fill(struct cycles *cycles, struct analysis *analysis)
{
    const struct cycle_settings *settings = &cycles->settings;
    ARRAY_SORT(&cycles->frames, by_process);
    ARRAY_FOR_EACH (cycle, &cycles->frames) {
        uint64_t cells = cycle_ns(cycle) ? (cycle_ns(cycle) - 1) / settings->resolution_ns + 1 : 0;
        ARRAY_EXTEND(&cycle->cells, LESSER(cells, settings->max_cells) ?: 1);
    }
    if (cycles->frames.count) {
        // Attached in this order, a wait that never ends is closed while its zone is still open.
        struct locks *locks = model_attach(analysis->model, &locks_part);
        cycles->zones_part = model_attach(analysis->model, &zones_part);
        locks_ignore_order(locks);
        locks_observe(locks, (struct lock_observer){.wait = on_wait, .context = cycles});
        zones_observe(cycles->zones_part, &(struct zone_observer){cycles, .slice = on_slice});
    }
    analysis_run(analysis);
    put_in_order(&cycles->frames, settings);
}

void cycles_free(struct cycles *cycles)
{
    ARRAY_FOR_EACH (cycle, &cycles->frames) {
        ARRAY_FREE(&cycle->cells);
        KEYED_FREE(&cycle->open_zones);
    }
    ARRAY_FREE(&cycles->frames);
    KEYED_FREE(&cycles->zones);
}
