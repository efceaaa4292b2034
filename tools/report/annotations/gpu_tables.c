#include "tools/report/annotations/gpu_tables.h"

#include <math.h>

#include "tools/model/annotations/supplied.h"
#include "tools/model/zones/zones.h"
#include "tools/report/labels.h"

enum { TEXT_SPANS = 20 };

struct context_row {
    const char *name;
    uint32_t pid;
    uint64_t id, spans, invalid_spans, busy_ns, calibrations;
    double busy_share, period_ns;
    int64_t start_ns, end_ns, drift_ns;
};

#define CONTEXT(member, ...) COLUMN(struct context_row, member, __VA_ARGS__)
static const struct column context_columns[] = {
    CONTEXT(name, COLUMN_STRING, "context"),
    CONTEXT(pid, COLUMN_ID),
    CONTEXT(id, COLUMN_ID),
    CONTEXT(spans, COLUMN_COUNT, "spans"),
    CONTEXT(invalid_spans, COLUMN_COUNT, "invalid", .hide_empty = true),
    CONTEXT(busy_ns, COLUMN_TIME, "busy"),
    CONTEXT(busy_share, COLUMN_SHARE, "share"),
    CONTEXT(start_ns, COLUMN_TIME_CHANGE, "from", .optional = true),
    CONTEXT(end_ns, COLUMN_TIME_CHANGE, "to", .optional = true),
    CONTEXT(period_ns, COLUMN_REAL, "ns per tick", .optional = true),
    CONTEXT(calibrations, COLUMN_COUNT, "calibrations", .hide_empty = true, .optional = true),
    CONTEXT(drift_ns, COLUMN_TIME_CHANGE, "drift", .hide_empty = true, .optional = true),
    {0},
};

struct span_row {
    const char *name, *context, *function, *file;
    uint32_t pid;
    uint64_t line, count, total_ns, min_ns, mean_ns, p50_ns, p99_ns, max_ns;
};

#define SPAN(member, ...) COLUMN(struct span_row, member, __VA_ARGS__)
const struct column gpu_span_columns[] = {
    SPAN(name, COLUMN_STRING, "span"),
    SPAN(context, COLUMN_STRING, "context"),
    SPAN(pid, COLUMN_ID),
    SPAN(count, COLUMN_COUNT, "count"),
    SPAN(total_ns, COLUMN_TIME, "total"),
    SPAN(min_ns, COLUMN_TIME, "min", .optional = true),
    SPAN(mean_ns, COLUMN_TIME, "mean", .optional = true),
    SPAN(p50_ns, COLUMN_TIME, "p50"),
    SPAN(p99_ns, COLUMN_TIME, "p99"),
    SPAN(max_ns, COLUMN_TIME, "max"),
    SPAN(function, COLUMN_STRING),
    SPAN(file, COLUMN_STRING),
    SPAN(line, COLUMN_ID),
    {0},
};

static struct context_row make_context_row(const struct model *model,
                                           const struct gpu_context *context)
{
    const struct gpu_totals *totals = &context->totals;
    uint64_t extent_ns = totals->extent.end - totals->extent.start, busy_ns = gpu_busy_ns(context);
    return (struct context_row){
        .name = zones_name_text(model->catalog, context->name),
        .pid = context->process->pid,
        .id = context->id,
        .spans = totals->spans,
        .invalid_spans = totals->invalid_spans,
        .busy_ns = busy_ns,
        .busy_share = extent_ns ? (double)busy_ns / (double)extent_ns : NAN,
        .start_ns = totals->spans ? supplied_trace_time(model, totals->extent.start) : 0,
        .end_ns = totals->spans ? supplied_trace_time(model, totals->extent.end) : 0,
        .period_ns = context->clock.period_ns,
        .calibrations = context->clock.calibrations,
        .drift_ns = context->clock.drift_ns,
    };
}

static struct span_row make_span_row(const struct catalog *catalog,
                                     const struct gpu_context *context, const struct gpu_zone *zone)
{
    struct catalog_location place = catalog_location(catalog, zone->location);
    const struct distribution *durations = &zone->durations;
    return (struct span_row){
        .name = zones_name_text(catalog, zones_location_name(catalog, zone->location)),
        .context = zones_name_text(catalog, context->name),
        .function = name_or_null(catalog, place.function),
        .file = name_or_null(catalog, place.file),
        .line = place.line ?: TABLE_UNKNOWN,
        .pid = context->process->pid,
        .count = durations->count,
        .total_ns = durations->sum,
        .min_ns = durations->least,
        .mean_ns = distribution_mean(durations),
        .p50_ns = distribution_percentile(durations, 50),
        .p99_ns = distribution_percentile(durations, 99),
        .max_ns = durations->most,
    };
}

void gpu_tables_print(struct report *report, const struct gpu *gpu)
{
    ARRAY(struct context_row) contexts = {0};
    ARRAY(struct span_row) spans = {0};
    ARRAY_FOR_EACH (context, &gpu->contexts) {
        if (context->process->selected)
            *ARRAY_ADD(&contexts) = make_context_row(gpu->model, context);
        ARRAY_FOR_EACH (zone, &context->zones)
            *ARRAY_ADD(&spans) = make_span_row(gpu->model->catalog, context, zone);
    }
    if (!spans.count)
        report_no_events(report, "GPU spans", "holdup_gpu_context() and holdup_gpu_span()");
    if (contexts.count)
        report_heading(report, "GPU contexts");
    report_explain(
        report,
        "A span is placed in time by its context's latest calibration, and counts, whole, if it "
        "begins in the timespan. A context is busy while at least one span runs; its share is of "
        "the time from its first span to its last. Drift is how far its clock has run ahead, by "
        "the calibrations. An invalid span ends before it begins, or its context has no period. "
        "Totals of spans include the spans nested in them.");
    table_print(report, &(struct table){"contexts", context_columns, TABLE_ROWS(&contexts)});
    if (spans.count)
        report_heading(report, "GPU spans");
    table_print(report, &(struct table){"spans", gpu_span_columns, TABLE_ROWS(&spans),
                                        .sort = "total_ns", .is_main = true, .top = TEXT_SPANS});
    ARRAY_FREE(&contexts);
    ARRAY_FREE(&spans);
}
