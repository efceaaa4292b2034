#include "tools/report/histogram/histogram.h"

#include <math.h>
#include <string.h>

#include "tools/model/zones/frames.h"
#include "tools/model/zones/groups.h"
#include "tools/report/labels.h"
#include "tools/report/report.h"

struct pass {
    struct histogram *histogram;
    const struct report_options *options;
    struct model *model;
    struct zones *zones;
    void (*take)(struct histogram *histogram, uint64_t value);
    struct map previous; // By process: the time of the last occurrence, plus 1.
};

static bool is_the_zone(const struct pass *pass, uint32_t name)
{
    return strcmp(zones_name_text(pass->model->catalog, name), pass->histogram->name) == 0;
}

static void on_zone_ended(void *context, const struct zone_instance *zone)
{
    struct pass *pass = context;
    if (!is_the_zone(pass, zone->name))
        return;
    if (zone->whole)
        pass->take(pass->histogram, zone->end - zone->start);
    else
        pass->histogram->partial++;
}

static void occur(struct pass *pass, const struct model_thread *thread)
{
    if (!model_counts(pass->model, thread))
        return;
    uint64_t previous = map_get(&pass->previous, thread->process->id), now = pass->model->now;
    if (previous)
        pass->take(pass->histogram, now - (previous - 1));
    map_put(&pass->previous, thread->process->id, GREATER(now + 1, now));
}

// A zone may get its name only after it has begun.
static void on_zone_named(void *context, struct model_thread *thread, const struct event *event)
{
    struct pass *pass = context;
    uint32_t id = zones_current_node(thread);
    const struct zone_node *node = zones_node(pass->zones, id);
    if (id && is_the_zone(pass, node->name) &&
        (event->type == EVENT_ZONE_BEGIN ||
         node->name != zones_location_name(pass->model->catalog, node->location)))
        occur(pass, thread);
}

static void on_frame(void *context, struct model_thread *thread, const struct event *event)
{
    struct pass *pass = context;
    const char *set = frames_set_name(pass->model->catalog, (uint32_t)event->frame.set);
    if (event->detail != FRAME_END && strcmp(set, pass->histogram->name) == 0)
        occur(pass, thread);
}

static void on_message(void *context, struct model_thread *thread, const struct event *event)
{
    struct pass *pass = context;
    const struct text *text = event->message.text;
    size_t length = strlen(pass->histogram->name);
    if (!report_matches_text(pass->options, *text))
        return;
    if (!length ||
        (text->length && memmem(text->bytes, text->length, pass->histogram->name, length)))
        occur(pass, thread);
}

static void run_pass(struct histogram *histogram, struct analysis *analysis,
                     void (*take)(struct histogram *, uint64_t))
{
    struct model *model = analysis->model;
    struct pass pass = {histogram, &analysis->options, model, model_attach(model, &zones_part),
                        .take = take};
    histogram->partial = 0;
    switch (histogram->subject) {
    case ZONE_DURATIONS:
        zones_observe(pass.zones, &(struct zone_observer){&pass, .ended = on_zone_ended});
        break;
    case BETWEEN_ZONES:
        model_subscribe(model, EVENT_ZONE_BEGIN, on_zone_named, &pass);
        model_subscribe(model, EVENT_ZONE_NAME, on_zone_named, &pass);
        break;
    case BETWEEN_MARKS:
        model_subscribe(model, EVENT_FRAME, on_frame, &pass);
        break;
    case BETWEEN_MESSAGES:
        model_subscribe(model, EVENT_MESSAGE, on_message, &pass);
        break;
    }
    analysis_run(analysis);
    map_free(&pass.previous);
}

static const char *choose_zone(const struct analysis *analysis, const struct zones *zones,
                               uint64_t least_count)
{
    const struct catalog *catalog = analysis->catalog;
    zone_group_list groups = zone_groups_collect(zones, ZONES_BY_NAME);
    const struct zone_group *chosen = NULL;
    ARRAY_FOR_EACH (group, &groups)
        if (group->durations.count >= least_count &&
            report_matches(&analysis->options, zones_name_text(catalog, group->name)) &&
            (!chosen || group->totals.total_ns > chosen->totals.total_ns))
            chosen = group;
    const char *name = chosen ? zones_name_text(catalog, chosen->name) : NULL;
    zone_groups_free(&groups);
    return name;
}

char *histogram_choose(struct analysis *analysis, enum histogram_subject *subject)
{
    const struct zones *zones = model_attach(analysis->model, &zones_part);
    const struct frames *frames = model_attach(analysis->model, &frames_part);
    analysis_run(analysis);
    const char *zone = choose_zone(analysis, zones, 2) ?: choose_zone(analysis, zones, 1);
    if (zone)
        return name_copy(zone);
    ARRAY_FOR_EACH (set, frames_sets(frames)) {
        const char *name = frames_set_name(analysis->catalog, set->name);
        if (set->durations.count && report_matches(&analysis->options, name)) {
            *subject = BETWEEN_MARKS;
            return name_copy(name);
        }
    }
    return NULL;
}

static uint64_t saturating_sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

// The least of 1, 2, 5, 10, 20 and so on with which so many bins cover the range.
static uint64_t linear_step(uint64_t least, uint64_t most, uint64_t bins)
{
    static const uint64_t factors[] = {1, 2, 5};
    for (uint64_t unit = 1; unit <= UINT64_MAX / 10; unit *= 10)
        for (size_t index = 0; index < COUNT_OF(factors); index++)
            if (most / (unit * factors[index]) - least / (unit * factors[index]) < bins)
                return unit * factors[index];
    return UINT64_MAX;
}

static void lay_out_linear(bin_list *list, uint64_t least, uint64_t most, uint64_t bins)
{
    uint64_t step = linear_step(least, most, bins);
    for (uint64_t from = least / step * step; from <= most && from < UINT64_MAX;) {
        uint64_t to = saturating_sum(from, step);
        *ARRAY_ADD(list) = (struct histogram_bin){"linear", from, to, 0};
        from = to;
    }
}

static void lay_out_log(bin_list *list, uint64_t least, uint64_t most, uint64_t bins)
{
    double low = (double)(least ?: 1), ratio = ((double)most + 1) / low;
    uint64_t from = least, end = saturating_sum(most, 1);
    for (uint64_t bin = 1; bin <= bins; bin++) {
        double edge = low * pow(ratio, (double)bin / (double)bins);
        uint64_t to = bin == bins || edge >= (double)end ? end : (uint64_t)edge;
        if (to <= from)
            continue;
        *ARRAY_ADD(list) = (struct histogram_bin){"log", from, to, 0};
        from = to;
    }
}

static void take_for_range(struct histogram *histogram, uint64_t value)
{
    distribution_add(&histogram->values, value);
}

void histogram_measure(struct histogram *histogram, struct analysis *analysis,
                       enum histogram_scale scale, uint64_t bins)
{
    run_pass(histogram, analysis, take_for_range);
    const struct distribution *values = &histogram->values;
    if (values->count && scale != SCALE_LOG)
        lay_out_linear(&histogram->linear, values->least, values->most, bins);
    if (values->count && scale != SCALE_LINEAR)
        lay_out_log(&histogram->log, values->least, values->most, bins);
}

static void count_in(bin_list *bins, uint64_t value)
{
    if (!bins->count)
        return;
    size_t low = 0, high = bins->count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (value >= bins->items[middle].to_ns)
            low = middle + 1;
        else
            high = middle;
    }
    bins->items[low].count++;
}

static void take_for_bins(struct histogram *histogram, uint64_t value)
{
    // A trace that is still being written has grown since the first pass.
    if (histogram->counted == histogram->values.count)
        return;
    histogram->counted++;
    count_in(&histogram->linear, value);
    count_in(&histogram->log, value);
}

void histogram_count(struct histogram *histogram, struct analysis *analysis)
{
    run_pass(histogram, analysis, take_for_bins);
}

void histogram_free(struct histogram *histogram)
{
    distribution_free(&histogram->values);
    ARRAY_FREE(&histogram->linear);
    ARRAY_FREE(&histogram->log);
}
