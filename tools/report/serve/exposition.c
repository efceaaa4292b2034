#include "tools/report/serve/exposition.h"

#include <string.h>

#include "config.h"
#include "tools/model/memory/resident.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"
#include "tools/report/coverage.h"
#include "tools/report/findings/findings.h"
#include "tools/report/findings/kinds.h"
#include "tools/report/heap/results.h"
#include "tools/report/locks/rows.h"
#include "tools/report/metrics/weights.h"
#include "tools/report/serve/prometheus.h"
#include "tools/report/serve/waiting.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

enum { TOP_VALUES = 10, MOST_ZONES = 50, MOST_FRAME_SETS = 10 };

void exposition_attach(struct analysis *analysis)
{
    findings_attach(analysis);
    model_attach(analysis->model, &zones_part);
    model_attach(analysis->model, &frames_part);
    METRICS_FOR_EACH (metric)
        if (metric->counter)
            metric_attach(metric, analysis);
}

static char *build_id_label(const struct catalog *catalog, const char *path)
{
    char *label = string_format("build_id=\"");
    struct text build_id = {0};
    for (uint32_t id = 1; id <= catalog_counts(catalog).modules; id++)
        if (strcmp(catalog_module(catalog, id).path, path) == 0)
            build_id = catalog_module(catalog, id).build_id;
    for (size_t index = 0; index < build_id.length; index++)
        string_append(&label, "%02x", (uint8_t)build_id.bytes[index]);
    string_append(&label, "\"");
    return label;
}

// The program is the oldest process that still runs.
static void write_info(struct answering *answering)
{
    const struct model *model = answering->analysis->model;
    const char *path = "";
    ARRAY_FOR_EACH (process, &model->processes)
        if (!*path && !(*process)->ended)
            path = catalog_name(model->catalog, (*process)->executable);
    char *program = prometheus_label("program", basename(path));
    char *build_id = build_id_label(model->catalog, path);
    char *labels = string_format("%s,%s,mode=\"%s\",version=\"" PACKAGE_VERSION "\"", program,
                                 build_id, model->info.mode == MODE_LIGHT ? "light" : "exact");
    prometheus_single(answering, "info", "What is recorded, and how.", labels, 1);
    free(labels);
    free(build_id);
    free(program);
}

static void write_recording(struct answering *answering)
{
    const struct model *model = answering->analysis->model;
    prometheus_single(answering, "recording", RECORDING_HELP, NULL, 1);
    prometheus_single(answering, "figures_time_seconds",
                      "The Unix time up to which these figures reach.", NULL,
                      model->info.start_realtime_ns + model->now);
    prometheus_single(answering, "events_total", "Events that were recorded.", NULL, model->events);
    prometheus_single(answering, "dropped_events_total", "Events that the recorder had to drop.",
                      NULL, model->dropped_events);
    prometheus_single(answering, "gaps_total",
                      "Stretches of the recording that these figures lack.", NULL, model->gaps);
    prometheus_single(answering, "feed_breaks_total",
                      "Times that the server fell behind the recording, and started afresh.", NULL,
                      answering->feed_breaks);
    prometheus_single(answering, "unseen_programs",
                      "Programs that were started, and whose heap or all of which is out of sight.",
                      NULL, model->unseen_programs.count);
}

static void write_processes(struct answering *answering)
{
    const struct model *model = answering->analysis->model;
    uint64_t processes = 0, threads = 0, resident = resident_total(model).current_bytes;
    ARRAY_FOR_EACH (process, &model->processes)
        processes += !(*process)->ended;
    ARRAY_FOR_EACH (thread, &model->threads)
        threads += !(*thread)->ended && !(*thread)->process->ended;
    prometheus_single(answering, "processes", "Watched processes that run.", NULL, processes);
    prometheus_single(answering, "threads", "Their threads that holdup has seen.", NULL, threads);
    if (resident)
        prometheus_single(answering, "resident_bytes",
                          "Their resident size, with shared pages once and without holdup's.", NULL,
                          resident);
}

// The first names keep their series, so that each histogram only grows.
static void write_zones_and_frames(struct answering *answering)
{
    const struct model *model = answering->analysis->model;
    const struct zones *zones = model_part(model, PART_ZONES);
    labelled_list list = {0};
    for (uint32_t id = 1; id < zones_node_count(zones); id++) {
        const struct zone_node *node = zones_node(zones, id);
        const char *name = zones_name_text(model->catalog, node->name);
        buckets_add(&labelled_at(&list, "zone", name, MOST_ZONES)->durations, &node->durations);
    }
    prometheus_histograms(answering, "zone_duration_seconds", "Zones that have ended.", &list);
    ARRAY_FOR_EACH (set, frames_sets(model_part(model, PART_FRAMES))) {
        const char *name = frames_set_name(model->catalog, set->name);
        buckets_add(&labelled_at(&list, "set", name, MOST_FRAME_SETS)->durations, &set->durations);
    }
    prometheus_histograms(answering, "frame_duration_seconds", "Frames that have ended.", &list);
}

static void write_counters(struct answering *answering)
{
    METRICS_FOR_EACH (metric) {
        if (!metric->counter || metric_why_missing(metric, answering->analysis))
            continue;
        struct weights weights = weights_collect(answering->analysis, metric, NULL);
        char *help = string_format(
            "%s%s.", metric->title,
            metric_is_estimate(metric, answering->analysis) ? ", estimated from samples" : "");
        prometheus_single(answering, metric->counter, help, NULL, weights.total);
        free(help);
        weights_free(&weights);
    }
}

static void write_heap(struct answering *answering)
{
    struct analysis *analysis = answering->analysis;
    if (!(analysis->model->info.recorded & RECORD_HEAP) ||
        !coverage_sees_allocator(analysis->model))
        return;
    const struct heap_summary *heap = heap_results(analysis);
    const struct heap_figures *totals = &heap->pools.items[0].figures;
    prometheus_single(answering, "heap_live_bytes", "Bytes from malloc that are not freed.", NULL,
                      totals->current_bytes);
    prometheus_single(answering, "heap_live_blocks", "Blocks from malloc that are not freed.", NULL,
                      totals->current_allocations);
    prometheus_single(answering, "heap_peak_bytes", "The most bytes that were live at once.", NULL,
                      totals->peak_bytes);
    labelled_list sites = {0};
    ARRAY_FOR_EACH (site, &heap->sites)
        if (!site->pool && site->figures.current_bytes)
            labelled_at(&sites, "site", stack_site(analysis, site->stack), SIZE_MAX)->value +=
                site->figures.current_bytes;
    prometheus_values(answering, "heap_site_live_bytes",
                      "Live bytes of the callers that have the most.", &sites, TOP_VALUES);
}

static void write_top_locks(struct answering *answering, const struct lock_rows *rows)
{
    labelled_list locks = {0};
    ARRAY_FOR_EACH (row, &rows->list)
        if (row->counts.wait_ns)
            labelled_at(&locks, "lock", row->name, SIZE_MAX)->value += row->counts.wait_ns;
    prometheus_values(answering, "top_lock_wait_seconds_total",
                      "Time waiting for the locks that were waited for most.", &locks, TOP_VALUES);
}

static void write_findings(struct answering *answering, const struct lock_rows *rows)
{
    struct findings findings = findings_create(answering->analysis, rows);
    labelled_list kinds = {0}, sites = {0};
#define LIST_KIND(name, ...) labelled_at(&kinds, "kind", #name, SIZE_MAX);
    FINDING_KINDS(LIST_KIND)
    ARRAY_FOR_EACH (finding, &findings.list) {
        labelled_at(&kinds, "kind", finding->kind->name, SIZE_MAX)->value++;
        if (!finding->stack || sites.count == TOP_VALUES)
            continue;
        char *keys = string_format("kind=\"%s\",site", finding->kind->name);
        labelled_at(&sites, keys, stack_site(answering->analysis, finding->stack), SIZE_MAX)
            ->value = 1;
        free(keys);
    }
    prometheus_values(answering, "findings", "What 'holdup summary' would find in a snapshot.",
                      &kinds, SIZE_MAX);
    prometheus_values(answering, "finding_info", "Where the worst findings are.", &sites, SIZE_MAX);
    findings_free(&findings);
}

void exposition_write(struct answering *answering)
{
    write_info(answering);
    write_recording(answering);
    write_processes(answering);
    // Finishing ends what is open, which would move to another bucket with each scrape.
    struct ended_waits ended = waiting_write_unfinished(answering);
    write_zones_and_frames(answering);

    analysis_finish(answering->analysis);
    write_counters(answering);
    write_heap(answering);
    struct lock_rows *rows = lock_rows_create(answering->analysis);
    waiting_write_totals(answering, rows, &ended);
    write_top_locks(answering, rows);
    write_findings(answering, rows);
    lock_rows_destroy(rows);
}
