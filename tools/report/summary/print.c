#include <time.h>

#include "tools/report/memory/memory_report.h"
#include "tools/report/summary/leaders.h"
#include "tools/report/summary/processes.h"
#include "tools/report/summary/threads.h"
#include "tools/report/waits/rows.h"
#include "tools/text/units.h"

enum { NANOSECONDS = 1000000000 };

struct field_row {
    const char *field;
    uint64_t value;
};

static void print_csv(struct report *report, const struct summary *summary)
{
    static const struct column columns[] = {
        COLUMN(struct field_row, field, COLUMN_STRING),
        COLUMN(struct field_row, value, COLUMN_COUNT),
        {0},
    };
    struct summary_field field;
    report_explain(report, "CSV has one row for each total. The findings are in text and JSON.");
    table_csv_row(report, columns, &(struct field_row){"complete", summary->analysis->complete});
    table_csv_row(report, columns, &(struct field_row){"estimated", summary->analysis->estimated});
    for (size_t index = 0; summary_field_at(summary, index, &field); index++)
        if (field.value != TABLE_UNKNOWN)
            table_csv_row(report, columns, &(struct field_row){field.path, field.value});
}

static struct human start_date(const struct recording_info *info)
{
    struct human date = {""};
    struct tm parts;
    time_t seconds = (time_t)(info->start_realtime_ns / NANOSECONDS);
    if (gmtime_r(&seconds, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return date;
}

static void print_recording_json(struct json *json, const struct recording_info *info)
{
    static const char *const subjects[] = {"heap", "locks", "mmap", "api", "waits", "threads"};
    json_string(json, "started", start_date(info).text);
    json_string(json, "mode", info->mode == MODE_LIGHT ? "light" : "exact");
    json_begin_array(json, "recorded");
    for (unsigned bit = 0; bit < COUNT_OF(subjects); bit++)
        if (info->recorded & 1U << bit)
            json_string(json, NULL, subjects[bit]);
    json_end_array(json);
}

static void print_recording(struct report *report, const struct summary *summary)
{
    const struct analysis *analysis = summary->analysis;
    const struct summary_totals *totals = &summary->totals;
    summary_print_totals(report, summary, NULL);
    if (report->json) {
        print_recording_json(report->json, &analysis->model->info);
        json_bool(report->json, "program_recorded", !analysis->misses_program);
    }
    report_heading(report, "%s, recorded %s", analysis->path,
                   start_date(&analysis->model->info).text);
    report_paragraph(report, 2, analysis_is_whole(analysis) ? STYLE_PLAIN : STYLE_WARNING,
                     "%s, %s event%s, %s process%s, %s thread%s; %s mode; %s",
                     human_time(totals->duration_ns).text, human_count(totals->events).text,
                     plural(totals->events), human_count(totals->process_count).text,
                     totals->process_count == 1 ? "" : "es", human_count(totals->thread_count).text,
                     plural(totals->thread_count), analysis->estimated ? "light" : "exact",
                     analysis_is_whole(analysis) ? "complete" : "INCOMPLETE, see the warnings");
    if (analysis->from || analysis->options.timespan.from ||
        analysis->options.timespan.to != UINT64_MAX)
        report_line(report, 2, STYLE_PLAIN, "Only from %s to %s.", human_time(analysis->from).text,
                    human_time(analysis->to).text);
    if (analysis->options.match)
        report_paragraph(report, 2, STYLE_PLAIN,
                         "Only the sites and locks that pass --match; processes and threads are "
                         "whole.");
}

static void print_findings(struct report *report, const struct summary *summary)
{
    report_heading(report, "Findings");
    report_explain(report, "Hangs and what leads to one come first, then costs by their share of "
                           "the run. holdup does not see CPU time, I/O, or locks built directly on "
                           "futexes, so a program without findings may still be slow.");
    bool is_blind = summary->analysis->misses_program || summary->analysis->why_empty;
    if (!summary->findings.list.count && is_blind)
        report_line(report, 2, STYLE_WARNING, "Nothing to judge by; see the warnings.");
    else if (!summary->findings.list.count)
        report_line(report, 2, STYLE_GOOD, "None in what was recorded.");
    findings_print(report, &summary->findings);
}

static bool was_watched(const struct summary *summary, unsigned subject, uint64_t seen)
{
    const struct analysis *analysis = summary->analysis;
    return analysis->model->info.recorded & subject && (seen || !analysis->misses_program);
}

// Text says so in place of zeros that mean nothing.
static bool begin_section(struct report *report, const char *heading, bool is_recorded)
{
    report_heading(report, "%s", heading);
    if (!is_recorded)
        report_line(report, 2, STYLE_DIM, "Not recorded.");
    return is_recorded || report->json;
}

static void print_heap(struct report *report, const struct summary *summary)
{
    const struct heap_figures *heap = &summary->totals.heap;
    if (!begin_section(report, "Heap", was_watched(summary, RECORD_HEAP, heap->allocations)))
        return;
    report_explain(report, "Bytes are those asked of malloc and new, without the allocator's "
                           "overhead or the API's pools. A temporary is freed before its thread "
                           "allocates again. Leaked means live at the end, reachable or not. The "
                           "table has the leading callers by allocations, peak and leaks.");
    summary_print_totals(report, summary, "heap");
    if (heap->leaked_bytes && !report->options->explain)
        report_paragraph(report, 2, STYLE_DIM, "Leaked means live at the end, in use or not.");
    if (summary->analysis->estimated)
        report_paragraph(report, 2, STYLE_DIM,
                         "95 times in 100, the estimates are within %s allocations, %s allocated, "
                         "%s at the peak and %s leaked.",
                         human_count(heap->allocations_error).text,
                         human_bytes(heap->allocated_bytes_error).text,
                         human_bytes(heap->peak_bytes_error).text,
                         human_bytes(heap->leaked_bytes_error).text);
    summary_print_sites(report, summary);
}

static void print_locks(struct report *report, const struct summary *summary)
{
    size_t count = summary->locks->list.count;
    if (!begin_section(report, "Locks", count || was_watched(summary, RECORD_LOCKS, count)))
        return;
    lock_scope_print(report);
    report_explain(report, "Times add up over threads, so they can exceed the run. A wait on a "
                           "condition is neither a wait nor a hold. Beneath each contended lock "
                           "is the holder that kept others waiting longest.");
    summary_print_totals(report, summary, "locks");
    lock_bounds_print(report);
    summary_print_locks(report, summary);
}

static void print_flight(struct report *report, const struct summary *summary)
{
    if (!summary->analysis->is_flight)
        return;
    report_heading(report, "Flight recorder");
    report_explain(report, "Counts of events: observed = stored + dropped + oversized, and "
                           "stored = retained + overwritten.");
    summary_print_totals(report, summary, "flight");
}

static void print_next_steps(struct report *report, const struct summary *summary)
{
    bool has_zones = catalog_counts(summary->analysis->catalog).locations > 0;
    report_blank_line(report);
    report_paragraph(report, 0, STYLE_DIM,
                     "For more, run holdup memory, heap, locks, waits, %sflame or report on "
                     "this trace.",
                     has_zones ? "zones, " : "");
}

void summary_print(struct report *report, const struct summary *summary)
{
    if (report->format == FORMAT_CSV) {
        print_csv(report, summary);
        return;
    }
    print_recording(report, summary);
    print_findings(report, summary);
    if (report->json)
        summary_print_totals(report, summary, "resident");
    memory_overview_print(report);
    print_heap(report, summary);
    print_locks(report, summary);
    wait_totals_print(report, summary->locks);
    summary_print_processes(report, summary->heap);
    summary_print_threads(report);
    print_flight(report, summary);
    print_next_steps(report, summary);
}
