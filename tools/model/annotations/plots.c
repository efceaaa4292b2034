#include "tools/model/annotations/plots.h"

#include <math.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/record_fields.h"

enum record_tag { RECORD_SETTINGS = 1, RECORD_PLOT = 2 };

struct named_settings {
    uint32_t name;
    struct plot_settings settings;
};

struct observer {
    plot_observer *observe;
    void *context;
};

struct plots {
    struct model *model;
    plot_list plots;
    KEYED(struct named_settings) settings; // For all processes, since a fork keeps them.
    ARRAY(struct observer) observers;
};

static struct plot *plot_of(struct plots *plots, const struct model_process *process, uint32_t name)
{
    struct plot *plot = KEYED_GET(&plots->plots, map_pair_key(process->id, name));
    plot->process = process;
    plot->name = name;
    return plot;
}

static bool is_less(struct plot_value a, struct plot_value b)
{
    return a.is_integer && b.is_integer ? a.integer < b.integer : a.real < b.real;
}

// Weighs the two apart, since their sum or their difference may overflow.
static double mean_of(double mean, uint64_t count, double other_mean, uint64_t other_count)
{
    double share = (double)other_count / ((double)count + (double)other_count);
    return mean + (other_mean * share - mean * share);
}

static void add_span(struct plot *plot, struct plot_span span)
{
    struct plot_span *last = plot->spans.count ? &plot->spans.items[plot->spans.count - 1] : NULL;
    if (!last || !plot->span_ns || last->time / plot->span_ns != span.time / plot->span_ns) {
        *ARRAY_ADD(&plot->spans) = span;
        return;
    }
    last->least = fmin(last->least, span.least);
    last->most = fmax(last->most, span.most);
    last->mean = mean_of(last->mean, last->count, span.mean, span.count);
    last->count += span.count;
    last->last = span.last;
}

// Widths are powers of two, so that each new span is made of whole old ones.
static void widen_spans(struct plot *plot)
{
    size_t count = plot->spans.count;
    uint64_t length = plot->spans.items[count - 1].time - plot->spans.items[0].time;
    do
        plot->span_ns = plot->span_ns ? plot->span_ns * 2 : 1;
    while (length / plot->span_ns >= PLOT_MAX_SPANS - 2);
    plot->spans.count = 0;
    for (size_t index = 0; index < count; index++)
        add_span(plot, plot->spans.items[index]);
}

static void add_point(struct plot *plot, uint64_t time, struct plot_value value)
{
    if (!plot->count)
        plot->first = plot->least = plot->most = value;
    if (is_less(value, plot->least))
        plot->least = value;
    if (is_less(plot->most, value))
        plot->most = value;
    plot->last = value;
    plot->mean = mean_of(plot->mean, plot->count++, value.real, 1);
    add_span(plot, (struct plot_span){time, 1, value.real, value.real, value.real, value.real});
    if (plot->spans.count > PLOT_MAX_SPANS)
        widen_spans(plot);
}

static struct plot_value integer_value(int64_t integer)
{
    return (struct plot_value){(double)integer, integer, true};
}

static void on_point(void *state, struct model_thread *thread, const struct event *event)
{
    struct plots *plots = state;
    if (!model_counts(plots->model, thread))
        return;
    struct plot *plot = plot_of(plots, thread->process, (uint32_t)event->plot_real.name);
    struct plot_value value = event->type == EVENT_PLOT_INTEGER
                                  ? integer_value(event->plot_integer.value)
                                  : (struct plot_value){.real = event->plot_real.value};
    if (!isfinite(value.real)) {
        plot->not_finite++;
        return;
    }
    add_point(plot, plots->model->now, value);
    ARRAY_FOR_EACH (observer, &plots->observers)
        observer->observe(observer->context, plot, value);
}

static void configure(struct plots *plots, uint32_t name, struct plot_settings settings)
{
    *KEYED_GET(&plots->settings, name) = (struct named_settings){name, settings};
}

static void on_config(void *state, struct model_thread *thread, const struct event *event)
{
    (void)thread;
    configure(state, (uint32_t)event->plot_config.name,
              (struct plot_settings){(uint32_t)event->plot_config.unit,
                                     (uint32_t)event->plot_config.color, event->detail});
}

static void settings_fields(struct fields *fields, struct named_settings *named)
{
    fields_id(fields, &named->name, FIELD_NAME);
    fields_id(fields, &named->settings.unit, FIELD_NAME);
    FIELDS_NUMBER(fields, named->settings.color);
    FIELDS_NUMBER(fields, named->settings.style);
}

static void finite_field(struct fields *fields, double *real)
{
    fields_real(fields, real);
    if (!fields_require(fields, isfinite(*real)) && fields->in)
        *real = 0;
}

static void value_fields(struct fields *fields, struct plot_value *value)
{
    FIELDS_NUMBER(fields, value->is_integer);
    fields_signed(fields, &value->integer);
    finite_field(fields, &value->real);
}

static void plot_fields(struct fields *fields, struct plots *plots, struct plot *plot)
{
    plot->process = fields_process(fields, plot->process);
    fields_id(fields, &plot->name, FIELD_NAME);
    if (fields->in)
        plot = plot_of(plots, plot->process, plot->name);
    FIELDS_NUMBER(fields, plot->count);
    FIELDS_NUMBER(fields, plot->not_finite);
    value_fields(fields, &plot->first);
    value_fields(fields, &plot->last);
    value_fields(fields, &plot->least);
    value_fields(fields, &plot->most);
    finite_field(fields, &plot->mean);
}

static void save(void *state)
{
    struct plots *plots = state;
    ARRAY_FOR_EACH (named, &plots->settings)
        RECORD_SAVE(plots->model, RECORD_SETTINGS, settings_fields, named);
    ARRAY_FOR_EACH (plot, &plots->plots)
        RECORD_SAVE(plots->model, RECORD_PLOT, plot_fields, plots, plot);
}

static void load(void *state, struct cursor *record)
{
    struct plots *plots = state;
    struct fields fields = {.model = plots->model, .in = record};
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_SETTINGS) {
        struct named_settings named = {0};
        settings_fields(&fields, &named);
        configure(plots, named.name, named.settings);
    } else if (tag == RECORD_PLOT && fields_keep_totals(&fields)) {
        plot_fields(&fields, plots, &(struct plot){0});
    }
}

static void *create(struct model *model)
{
    struct plots *plots = memory_zeroed(1, sizeof *plots);
    plots->model = model;
    model_subscribe(model, EVENT_PLOT_INTEGER, on_point, plots);
    model_subscribe(model, EVENT_PLOT_REAL, on_point, plots);
    model_subscribe(model, EVENT_PLOT_CONFIG, on_config, plots);
    return plots;
}

static void destroy(void *state)
{
    struct plots *plots = state;
    ARRAY_FOR_EACH (plot, &plots->plots)
        ARRAY_FREE(&plot->spans);
    KEYED_FREE(&plots->plots);
    KEYED_FREE(&plots->settings);
    ARRAY_FREE(&plots->observers);
    free(plots);
}

const struct model_part plots_part = {
    .id = PART_PLOTS, .create = create, .destroy = destroy, .save = save, .load = load};

void plots_observe(struct plots *plots, plot_observer *observer, void *context)
{
    *ARRAY_ADD(&plots->observers) = (struct observer){observer, context};
}

const plot_list *plots_all(const struct plots *plots)
{
    return &plots->plots;
}

struct plot_settings plots_settings(const struct plots *plots, uint32_t name)
{
    const struct named_settings *named = KEYED_FIND(&plots->settings, name);
    return named ? named->settings : (struct plot_settings){0};
}
