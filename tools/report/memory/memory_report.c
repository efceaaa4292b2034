#include "tools/report/memory/memory_report.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/memory/resident.h"
#include "tools/model/ordering.h"
#include "tools/report/heap/results.h"
#include "tools/report/heap/sections.h"
#include "tools/report/memory/sites.h"
#include "tools/report/output/json.h"
#include "tools/text/units.h"

enum { TEXT_PROCESSES = 3, TEXT_SAMPLES = 8 };

// The sample comes first, so that its columns serve both tables.
struct process_row {
    struct resident_sample peak;
    uint32_t pid;
    uint64_t minor_faults;
    const char *allocator, *program;
    const struct model_process *process;
};

#define PART(name, member, ...)                                                         \
    {                                                                                   \
        name, offsetof(struct resident_sample, member), sizeof(uint64_t), COLUMN_BYTES, \
            .title = __VA_ARGS__                                                        \
    }
// clang-format off
#define PARTS \
    PART("resident_bytes", resident_bytes, "resident"), \
    PART("live_bytes", heap_bytes, "live", .estimated = true), \
    PART("overhead_bytes", padding_bytes, "overhead", .estimated = true), \
    PART("free_bytes", free_bytes, "free", .estimated = true), \
    PART("mapping_bytes", mapping_bytes, "mappings"), \
    PART("stack_bytes", stack_bytes, "stacks"), \
    PART("file_bytes", file_bytes, "files"), \
    PART("unexplained_bytes", unexplained_bytes, "unexplained"), \
    PART("global_bytes", global_bytes, NULL), \
    PART("unknown_heap_bytes", unknown_heap_bytes, NULL), \
    PART("untouched_bytes", untouched_bytes, NULL)
// clang-format on

const struct column memory_process_columns[] = {
    COLUMN(struct process_row, pid, COLUMN_ID, "pid"),
    PARTS,
    {"peak_time_ns", offsetof(struct resident_sample, time_ns), sizeof(uint64_t),
     .kind = COLUMN_TIME},
    COLUMN(struct process_row, minor_faults, COLUMN_COUNT),
    COLUMN(struct process_row, allocator, COLUMN_STRING),
    COLUMN(struct process_row, program, COLUMN_STRING, "program", .optional = true),
    {0},
};

static const struct column sample_columns[] = {
    COLUMN(struct resident_sample, time_ns, COLUMN_TIME, "time"),
    PARTS,
    {0},
};

static const char explanation[] =
    "The parts add up to the resident size, which leaves out holdup's own memory. Live is the "
    "resident part of the blocks from malloc, and overhead their headers and padding. Free is the "
    "rest of the allocator's pages, with its bookkeeping. Mappings are the program's own anonymous "
    "ones. Files are code, globals, mapped files and shared memory.";

static void print_caveats(struct report *report, const struct resident_sample *peak)
{
    uint64_t notable = GREATER(peak->resident_bytes / 20, 1 << 20);
    if (!peak->has_census)
        report_paragraph(report, 2, STYLE_DIM,
                         "Its pages were not counted, so the parts are upper bounds, and stacks "
                         "are unexplained.");
    if (peak->unknown_heap_bytes >= notable)
        report_paragraph(report, 2, STYLE_DIM,
                         "Of the unexplained, %s is the allocator's: free space, or blocks whose "
                         "allocation was not recorded.",
                         human_bytes(peak->unknown_heap_bytes).text);
    if (peak->global_bytes >= notable)
        report_paragraph(report, 2, STYLE_DIM, "Of the files, %s is global variables.",
                         human_bytes(peak->global_bytes).text);
    if (peak->untouched_bytes >= notable)
        report_paragraph(report, 2, STYLE_DIM, "Another %s of live blocks is not resident.",
                         human_bytes(peak->untouched_bytes).text);
}

static void print_details(struct report *report, const void *item, void *unused)
{
    const struct process_row *row = item;
    struct resident_history *history = memory_zeroed(1, sizeof *history);
    (void)unused;
    resident_explain(report->analysis->model, heap_results(report->analysis), row->process,
                     history);
    if (!report->json)
        resident_thin_out(history, TEXT_SAMPLES);
    report_heading(report, "%s (pid %u), on %s", row->program, row->pid, row->allocator);
    table_print(report,
                &(struct table){"samples", sample_columns, history->samples, history->count,
                                sizeof *history->samples, .top = TIMELINE_SAMPLES, .indent = 2});
    print_caveats(report, &row->peak);
    memory_process_sites_print(report, row->process);
    free(history);
}

static int compare_rows(const void *left, const void *right)
{
    const struct process_row *a = left, *b = right;
    return COMPARE(b->peak.resident_bytes, a->peak.resident_bytes)
               ?: COMPARE(a->process->id, b->process->id);
}

static const char *allocator_name(enum allocator_kind kind)
{
    static const char *const names[] = {[ALLOCATOR_GLIBC] = "glibc",
                                        [ALLOCATOR_JEMALLOC] = "jemalloc",
                                        [ALLOCATOR_TCMALLOC] = "tcmalloc",
                                        [ALLOCATOR_MIMALLOC] = "mimalloc"};
    return kind < COUNT_OF(names) && names[kind] ? names[kind] : "an unknown allocator";
}

static void print_total(struct report *report, const struct resident_total *total,
                        uint64_t largest_bytes)
{
    if (total->peak_bytes > largest_bytes)
        report_paragraph(report, 2, STYLE_PLAIN,
                         "All processes together: at most %s, with shared pages counted once.",
                         human_bytes(total->peak_bytes).text);
}

void memory_report_print(struct report *report)
{
    const struct model *model = report->analysis->model;
    struct resident_total total = resident_total(model);
    struct resident_history *history = memory_zeroed(1, sizeof *history);
    ARRAY(struct process_row) rows = {0};
    ARRAY_FOR_EACH (each, &model->processes)
        if (resident_explain(model, heap_results(report->analysis), *each, history))
            *ARRAY_ADD(&rows) = (struct process_row){history->peak,
                                                     (*each)->pid,
                                                     history->minor_faults,
                                                     allocator_name((*each)->allocator),
                                                     model_process_title(*each),
                                                     *each};
    free(history);
    ARRAY_SORT(&rows, compare_rows);
    if (report->json)
        json_number(report->json, "peak_bytes", total.peak_bytes);
    report_heading(report, "Resident size, at each process's peak");
    report_explain(report, explanation);
    if (rows.count)
        print_total(report, &total, rows.items[0].peak.resident_bytes);
    table_print(
        report,
        &(struct table){
            "processes", memory_process_columns, TABLE_ROWS(&rows), .is_main = true,
            .is_filtered = true, .indent = 2,
            .if_empty = model->filter.thread || model->filter.zone
                            ? "Resident size belongs to a whole process, not to a thread or a zone."
                            : "No process was sampled; that takes a life of 10 ms or so.",
            .details = report->json ? print_details : NULL});
    for (size_t i = 0; report->format == FORMAT_TEXT && i < LESSER(rows.count, TEXT_PROCESSES); i++)
        print_details(report, &rows.items[i], NULL);
    memory_block_sites_print(report, total.largest ? total.largest->allocator : ALLOCATOR_GLIBC);
    ARRAY_FREE(&rows);
}

void memory_overview_print(struct report *report)
{
    const struct model *model = report->analysis->model;
    struct resident_total total = resident_total(model);
    struct resident_history *history = memory_zeroed(1, sizeof *history);
    if (report->format == FORMAT_TEXT && total.largest &&
        resident_explain(model, heap_results(report->analysis), total.largest, history)) {
        report_heading(report, "Resident size");
        report_explain(report, explanation);
        print_total(report, &total, history->peak_bytes);
        report_line(report, 2, STYLE_PLAIN, "%s (pid %u): at most %s", total.largest->command.bytes,
                    total.largest->pid, human_bytes(history->peak_bytes).text);
        table_print(report, &(struct table){"peak", sample_columns, &history->peak, 1,
                                            sizeof history->peak, .indent = 2});
        print_caveats(report, &history->peak);
    }
    free(history);
}
