#include "tools/report/html/trace_page.h"

#include <string.h>

#include "tools/model/zones/groups.h"
#include "tools/report/frames/frame_tables.h"
#include "tools/report/heap/heap_report.h"
#include "tools/report/html/charts.h"
#include "tools/report/html/flames.h"
#include "tools/report/html/timeline/timeline.h"
#include "tools/report/locks/print.h"
#include "tools/report/memory/memory_report.h"
#include "tools/report/summary/summary.h"
#include "tools/report/threads/thread_tables.h"
#include "tools/report/waits/rows.h"
#include "tools/report/zones/zone_tables.h"

enum {
    USUAL_ROWS = 1000,
    LOCK_ROWS = 200,
    THREAD_ROWS = 500,
    SITES_PER_RANKING = 250,
    RESIDENT_PROCESSES = 24
};

struct contents {
    struct analysis *analysis;
    uint64_t budget_ns;
    struct zones *zones;
    struct breakdown *breakdown;
    struct page_timeline *timeline;
    struct summary *summary;
    struct page_flames flames;
};

static void write_scope(struct json *json, const struct analysis *analysis)
{
    const struct report_options *options = &analysis->options;
    json_string(json, "title", basename(analysis->path));
    json_number(json, "from", analysis->from);
    json_number(json, "to", analysis->to);
    json_begin_object(json, "filters");
    json_bool(json, "timespan",
              analysis->from || options->timespan.from || options->timespan.to != UINT64_MAX);
    json_number(json, "pid", options->pid);
    json_string(json, "thread", options->thread);
    json_string(json, "zone", options->zone);
    json_bool(json, "match", options->match);
    json_end_object(json);
}

// Where there are too many sites for all, the page has the leading ones of each column.
static void write_sites(struct page *page, struct analysis *analysis)
{
    static const char *const rankings[] = {
        "allocations",  "allocated_bytes",    "peak_bytes",    "temporary_allocations",
        "leaked_bytes", "growth_bytes_per_s", "reallocations", "unreachable_bytes"};
    size_t count = heap_results(analysis)->sites.count,
           room = COUNT_OF(rankings) * SITES_PER_RANKING;
    bool all_fit = count <= page_limit(page, room) && !analysis->options.top;
    json_number(&page->json, "site_count", count);
    struct report *report =
        page_begin_report(page, "sites", analysis, all_fit ? room : SITES_PER_RANKING);
    page->options.sort = NULL;
    heap_sites_print_by(report, "rankings", rankings, all_fit ? 1 : COUNT_OF(rankings));
    page_end_report(page, report);
}

static void write_threads(struct page *page, struct analysis *analysis)
{
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    if (!threads->period_ns)
        return;
    size_t count = 0;
    ARRAY_FOR_EACH (thread, &analysis->model->threads)
        count += thread_activity(*thread) && time_spent_sum(&thread_activity(*thread)->total.time);
    json_number(&page->json, "sampled_thread_count", count);
    struct report *report = page_begin_report(page, "threads", analysis, THREAD_ROWS);
    thread_tables_print(report, threads);
    page_end_report(page, report);
}

static void write_reports(struct page *page, const struct contents *contents)
{
    struct analysis *analysis = contents->analysis;
    struct report *report = page_begin_report(page, "heap", analysis, 1);
    heap_report_print(report);
    page_end_report(page, report);
    report = page_begin_report(page, "memory", analysis, RESIDENT_PROCESSES);
    memory_report_print(report);
    page_end_report(page, report);
    write_sites(page, analysis);
    write_threads(page, analysis);

    json_number(&page->json, "lock_count", contents->summary->locks->list.count);
    report = page_begin_report(page, "locks", analysis, LOCK_ROWS);
    lock_report_print(report, contents->summary->locks, NULL);
    page_end_report(page, report);

    wait_rows waits = wait_rows_create(contents->summary->locks, false);
    json_number(&page->json, "wait_count", waits.count);
    wait_rows_free(&waits);
    report = page_begin_report(page, "waits", analysis, USUAL_ROWS);
    wait_report_print(report, contents->summary->locks, true);
    page_end_report(page, report);

    zone_group_list groups = zone_groups_collect(contents->zones, ZONES_BY_NAME);
    json_number(&page->json, "zone_count", groups.count);
    zone_groups_free(&groups);
    report = page_begin_report(page, "zones", analysis, USUAL_ROWS);
    zone_tables_print(report, contents->zones, VIEW_BY_NAME);
    page_end_report(page, report);

    report = page_begin_report(page, "frames", analysis, USUAL_ROWS);
    frame_tables_print(report, contents->breakdown, contents->budget_ns);
    page_end_report(page, report);
}

static void write_contents(struct page *page, void *context)
{
    const struct contents *contents = context;
    struct analysis *analysis = contents->analysis;
    write_scope(&page->json, analysis);
    write_reports(page, contents);
    page_charts_write(page, analysis, heap_results(analysis));
    page_timeline_write(page, contents->timeline, contents->summary->locks);
    page_flames_write(page, &contents->flames);
    // Last, since it carries the warnings, and naming a frame can add one.
    struct report *report = page_begin_report(page, "summary", analysis, USUAL_ROWS);
    summary_print(report, contents->summary);
    page_end_report(page, report);
}

int trace_page_write(struct analysis *analysis, uint64_t budget_ns)
{
    struct contents contents = {.analysis = analysis, .budget_ns = budget_ns};
    summary_attach(analysis);
    page_flames_attach(analysis);
    contents.zones = zone_tables_attach(analysis);
    contents.breakdown = breakdown_create(analysis->model, budget_ns);
    contents.timeline = page_timeline_create(analysis->model, budget_ns);
    analysis_run(analysis);

    contents.summary = summary_create(analysis);
    page_timeline_finish(contents.timeline, contents.summary->locks);
    page_flames_build(&contents.flames, analysis, NULL);
    int status = page_write(analysis->options.output, write_contents, &contents);
    page_print_warnings(analysis);

    page_flames_free(&contents.flames);
    summary_destroy(contents.summary);
    page_timeline_destroy(contents.timeline);
    breakdown_destroy(contents.breakdown);
    return status;
}
