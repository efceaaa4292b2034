#include "tools/report/annotations/plot_table.h"

#include <math.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/labels.h"
#include "tools/text/terminal.h"
#include "tools/text/units.h"

enum { CHART_COLUMNS = 24, CHART_LEVELS = 8, BLOCK_BYTES = 3, TEXT_ROWS = 40 };

struct plot_texts {
    struct human least, mean, most, last;
    struct color_text color;
    char chart[CHART_COLUMNS * BLOCK_BYTES + 1];
};

struct plot_row {
    const char *name, *unit, *color;
    uint32_t pid;
    bool stepped, filled;
    uint64_t count, not_finite;
    double first, last, min, mean, max;
    uint64_t shown_pid; // Text needs it only where several processes have plots.
    const char *min_text, *mean_text, *max_text, *last_text, *other_unit, *chart;
    const struct plot *plot;
};

#define PLOT(member, ...) COLUMN(struct plot_row, member, __VA_ARGS__)
#define PLOT_FIGURES(in_details)                                                            \
    PLOT(name, COLUMN_STRING, "plot"), PLOT(pid, COLUMN_ID), PLOT(unit, COLUMN_STRING),     \
        PLOT(shown_pid, COLUMN_ID, "pid", .text_only = true, .hide_empty = true),           \
        PLOT(color, COLUMN_STRING), PLOT(stepped, COLUMN_BOOL), PLOT(filled, COLUMN_BOOL),  \
        PLOT(count, COLUMN_COUNT, "points"),                                                \
        PLOT(not_finite, COLUMN_COUNT, "NaN", .hide_empty = true), PLOT(mean, COLUMN_REAL), \
        PLOT(first, COLUMN_REAL, .text_only = (in_details)),                                \
        PLOT(last, COLUMN_REAL, .text_only = (in_details)),                                 \
        PLOT(min, COLUMN_REAL, .text_only = (in_details)),                                  \
        PLOT(max, COLUMN_REAL, .text_only = (in_details))

const struct column plot_columns[] = {
    PLOT_FIGURES(false),
    PLOT(min_text, COLUMN_STRING, "min", .text_only = true),
    PLOT(mean_text, COLUMN_STRING, "mean", .text_only = true),
    PLOT(max_text, COLUMN_STRING, "max", .text_only = true),
    PLOT(last_text, COLUMN_STRING, "last", .text_only = true),
    PLOT(other_unit, COLUMN_STRING, "unit", .text_only = true, .hide_empty = true),
    PLOT(chart, COLUMN_STRING, "over time", .text_only = true, .optional = true),
    {0},
};

// A column of reals would round large integers, so JSON gets those four from print_details.
static const struct column json_columns[] = {PLOT_FIGURES(true), {0}};

// An empty text for a unit that is not understood.
static struct human in_known_unit(double value, const char *unit)
{
    struct human text = {""};
    bool is_bytes = strcmp(unit, "bytes") == 0;
    if ((is_bytes || strcmp(unit, "ns") == 0) && fabs(value) < 0x1p63)
        snprintf(text.text, sizeof text.text, "%s%.30s", value < 0 ? "-" : "",
                 (is_bytes ? human_bytes : human_time)((uint64_t)llround(fabs(value))).text);
    else if (strcmp(unit, "percent") == 0)
        snprintf(text.text, sizeof text.text, "%.30s%%", human_real(value).text);
    else if (strcmp(unit, "watts") == 0)
        snprintf(text.text, sizeof text.text, "%.29s W", human_real(value).text);
    return text;
}

static struct human value_text(struct plot_value value, const char *unit)
{
    struct human text = in_known_unit(value.real, unit);
    if (*text.text)
        return text;
    if (!value.is_integer)
        return human_real(value.real);
    return value.integer < 0 ? human_change(value.integer, human_count)
                             : human_count((uint64_t)value.integer);
}

// Each column shows the most that the plot reached in its part of the window.
static void draw_chart(char *chart, const struct plot *plot, uint64_t from, uint64_t to)
{
    static const char blocks[] = "▁▂▃▄▅▆▇█", plain[] = "_.:-=+*#";
    bool has_blocks = terminal_has_blocks();
    double range = plot->most.real / 2 - plot->least.real / 2, held = NAN;
    size_t next = 0;
    for (unsigned column = 1; column <= CHART_COLUMNS && plot->spans.count; column++) {
        double end = (double)from + (double)(to - from) * column / CHART_COLUMNS, most = NAN;
        for (; next < plot->spans.count &&
               (column == CHART_COLUMNS || (double)plot->spans.items[next].time <= end);
             next++) {
            most = fmax(most, plot->spans.items[next].most);
            held = plot->spans.items[next].last;
        }
        most = isnan(most) ? held : most;
        double share = range > 0 ? (most / 2 - plot->least.real / 2) / range : 0;
        size_t level = (size_t)fmin(fmax(share, 0) * CHART_LEVELS, CHART_LEVELS - 1);
        if (isnan(most))
            *chart++ = ' ';
        else if (has_blocks)
            chart = mempcpy(chart, blocks + level * BLOCK_BYTES, BLOCK_BYTES);
        else
            *chart++ = plain[level];
    }
}

static struct plot_row make_row(const struct analysis *analysis, const struct plot *plot,
                                struct plot_settings settings, struct plot_texts *texts)
{
    const char *unit = catalog_name(analysis->catalog, settings.unit);
    struct plot_row row = {
        .name = catalog_name(analysis->catalog, plot->name),
        .unit = *unit ? unit : NULL,
        .color = settings.color ? texts->color.text : NULL,
        .pid = plot->process->pid,
        .stepped = settings.style & PLOT_STEPPED,
        .filled = settings.style & PLOT_FILLED,
        .count = plot->count,
        .not_finite = plot->not_finite,
        .first = NAN,
        .last = NAN,
        .min = NAN,
        .mean = NAN,
        .max = NAN,
        .other_unit = *in_known_unit(0, unit).text ? "" : unit,
        .chart = texts->chart,
        .plot = plot,
    };
    texts->color = color_text(settings.color);
    if (!plot->count)
        return row;
    texts->least = value_text(plot->least, unit);
    texts->mean = value_text((struct plot_value){.real = plot->mean}, unit);
    texts->most = value_text(plot->most, unit);
    texts->last = value_text(plot->last, unit);
    draw_chart(texts->chart, plot, GREATER(analysis->from, analysis->model->checkpoint_time),
               GREATER(analysis->to, analysis->model->checkpoint_time));
    row.first = plot->first.real;
    row.last = plot->last.real;
    row.min = plot->least.real;
    row.mean = plot->mean;
    row.max = plot->most.real;
    row.min_text = texts->least.text;
    row.mean_text = texts->mean.text;
    row.max_text = texts->most.text;
    row.last_text = texts->last.text;
    return row;
}

static void json_value(struct json *json, const char *key, const struct plot *plot,
                       struct plot_value value)
{
    if (value.is_integer)
        json_signed(json, key, value.integer);
    else
        json_real(json, key, plot->count ? value.real : NAN);
}

static void print_details(struct report *report, const void *row, void *context)
{
    (void)context;
    const struct plot *plot = ((const struct plot_row *)row)->plot;
    struct json *json = report->json;
    json_value(json, "first", plot, plot->first);
    json_value(json, "last", plot, plot->last);
    json_value(json, "min", plot, plot->least);
    json_value(json, "max", plot, plot->most);
    json_begin_array(json, "series");
    ARRAY_FOR_EACH (span, &plot->spans) {
        json_begin_object(json, NULL);
        json_number(json, "time_ns", span->time);
        json_number(json, "count", span->count);
        json_real(json, "min", span->least);
        json_real(json, "mean", span->mean);
        json_real(json, "max", span->most);
        json_end_object(json);
    }
    json_end_array(json);
}

void plot_table_print(struct report *report, const struct plots *plots)
{
    const plot_list *all = plots_all(plots);
    struct plot_texts *texts = memory_zeroed(all->count + 1, sizeof *texts);
    ARRAY(struct plot_row) rows = {0};
    bool has_several_processes = false;
    for (size_t index = 0; index < all->count; index++) {
        const struct plot *plot = &all->items[index];
        *ARRAY_ADD(&rows) =
            make_row(report->analysis, plot, plots_settings(plots, plot->name), &texts[index]);
        has_several_processes |= plot->process != all->items[0].process;
    }
    ARRAY_FOR_EACH (row, &rows)
        row->shown_pid = has_several_processes ? row->pid : 0;
    if (rows.count)
        report_heading(report, "Plots");
    else
        report_no_events(report, "plots", "holdup_plot(\"name\", value)");
    report_explain(
        report,
        "The mean is that of the points, however they are spaced in time. The chart spans the "
        "timespan from the plot's least value to its most: each column shows the highest point in "
        "its part, or else the last one before. NaNs and infinities are only counted. "
        "'holdup dump' lists the points themselves.");
    table_print(report, &(struct table){"plots", report->json ? json_columns : plot_columns,
                                        TABLE_ROWS(&rows), .is_main = true, .top = TEXT_ROWS,
                                        .details = report->json ? print_details : NULL});
    ARRAY_FREE(&rows);
    free(texts);
}
