// The heap report's sections on the program's own mappings and on resident size.
#include "tools/model/memory/resident.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/memory/mappings.h"
#include "tools/report/heap/sections.h"
#include "tools/report/stack.h"
#include "tools/text/units.h"

enum { TEXT_MAPPINGS = 5, TEXT_PROCESSES = 3, TEXT_SAMPLES = 6 };

struct mapping_row {
    uint64_t count, mapped_bytes, peak_bytes, live_bytes;
    const char *kind;
    uint32_t stack;
};

static const struct column mapping_columns[] = {
    COLUMN(struct mapping_row, count, COLUMN_COUNT, "calls"),
    COLUMN(struct mapping_row, mapped_bytes, COLUMN_BYTES, "mapped"),
    COLUMN(struct mapping_row, peak_bytes, COLUMN_BYTES, "at most"),
    COLUMN(struct mapping_row, live_bytes, COLUMN_BYTES, "at the end"),
    COLUMN(struct mapping_row, kind, COLUMN_STRING, "kind"),
    COLUMN(struct mapping_row, stack, COLUMN_STACK, "site"),
    {0},
};

const char *mapping_kind(unsigned flags)
{
    if (flags & MAPPING_INACCESSIBLE)
        return "reserved";
    if (!(flags & MAPPING_ANONYMOUS))
        return "file";
    return flags & MAPPING_SHARED ? "shared" : "anonymous";
}

void heap_mappings_print(struct report *report)
{
    struct mappings *mappings = model_part(report->analysis->model, PART_MAPPINGS);
    ARRAY(struct mapping_row) rows = {0};
    ARRAY_FOR_EACH (site, &mappings->sites)
        if (site->peak_bytes && !(site->flags & MAPPING_SEGMENT) &&
            (!report->options->match || stack_matches(report->analysis, site->stack)))
            *ARRAY_ADD(&rows) =
                (struct mapping_row){site->count,      site->mapped_bytes,        site->peak_bytes,
                                     site->live_bytes, mapping_kind(site->flags), site->stack};
    if (rows.count) {
        report_heading(report, "Mappings");
        report_explain(report, "The program's own calls of mmap and the like, not those of its "
                               "allocator or the C library. These are sizes in the address space, "
                               "of which only touched pages are resident. They are not part of the "
                               "heap's figures.");
    }
    table_print(report, &(struct table){"mappings", mapping_columns, TABLE_ROWS(&rows),
                                        .sort = "peak_bytes", .top = TEXT_MAPPINGS, .indent = 2});
    ARRAY_FREE(&rows);
}

#define SAMPLE(...) COLUMN(struct resident_sample, __VA_ARGS__)
#define JEMALLOC(name, member, text)                                                            \
    {                                                                                           \
        "allocator_" name "_bytes", offsetof(struct resident_sample, member), sizeof(uint64_t), \
            COLUMN_BYTES, .title = (text)                                                       \
    }

static const struct column sample_columns[] = {
    SAMPLE(time_ns, COLUMN_TIME, "time"),
    SAMPLE(resident_bytes, COLUMN_BYTES, "resident"),
    SAMPLE(heap_bytes, COLUMN_BYTES, "live heap", .estimated = true, .hide_empty = true),
    SAMPLE(overhead_bytes, COLUMN_BYTES, "allocator", .estimated = true, .hide_empty = true),
    SAMPLE(mapping_bytes, COLUMN_BYTES, "mappings", .hide_empty = true),
    SAMPLE(file_bytes, COLUMN_BYTES, "files"),
    SAMPLE(other_bytes, COLUMN_BYTES, "rest"),
    SAMPLE(untouched_bytes, COLUMN_BYTES, "heap not resident", .hide_empty = true),
    SAMPLE(live_bytes, COLUMN_BYTES),
    JEMALLOC("allocated", allocated, NULL),
    JEMALLOC("active", active, NULL),
    JEMALLOC("resident", allocator_resident, NULL),
    JEMALLOC("retained", retained, NULL),
    {0},
};

static const struct column jemalloc_columns[] = {
    SAMPLE(time_ns, COLUMN_TIME, "time"),
    JEMALLOC("allocated", allocated, "jemalloc: allocated"),
    JEMALLOC("active", active, "active"),
    JEMALLOC("resident", allocator_resident, "resident"),
    JEMALLOC("retained", retained, "retained"),
    {0},
};

void resident_thin_out(struct resident_history *history, size_t samples)
{
    size_t largest = 0, kept = 0, stride = (history->count + samples - 1) / samples;
    for (size_t index = 0; index < history->count; index++)
        if (history->samples[index].resident_bytes > history->samples[largest].resident_bytes)
            largest = index;
    for (size_t index = 0; index < history->count; index++)
        if (index == largest || (history->count - 1 - index) % stride == 0)
            history->samples[kept++] = history->samples[index];
    history->count = kept;
}

static void print_history(struct report *report, const struct model_process *process,
                          struct resident_history *history)
{
    if (!report->json)
        resident_thin_out(history, TEXT_SAMPLES);
    bool has_jemalloc = false;
    for (struct resident_sample *each = history->samples; each < history->samples + history->count;
         each++) {
        has_jemalloc |= each->has_allocator_figures;
        if (!each->has_allocator_figures)
            each->allocated = each->active = each->allocator_resident = each->retained =
                TABLE_UNKNOWN;
        each->active = each->active ?: TABLE_UNKNOWN;
    }
    struct table table = {"samples",      sample_columns,           history->samples,
                          history->count, sizeof *history->samples, .top = TIMELINE_SAMPLES,
                          .indent = 2};
    if (report->json) {
        json_begin_object(report->json, NULL);
        json_number(report->json, "pid", process->pid);
        json_number(report->json, "peak_bytes", history->peak_bytes);
        json_number(report->json, "peak_time_ns", history->peak_time);
        table_print(report, &table);
        json_end_object(report->json);
        return;
    }
    report_line(report, 2, STYLE_PLAIN, "%s (pid %u): at most %s, at %s", process->command.bytes,
                process->pid, human_bytes(history->peak_bytes).text,
                human_time(history->peak_time).text);
    table_print(report, &table);
    table.columns = jemalloc_columns;
    if (has_jemalloc)
        table_print(report, &table);
}

struct ranked_process {
    const struct model_process *process;
    uint64_t peak_bytes;
};

static int compare_peaks(const void *left, const void *right)
{
    const struct ranked_process *a = left, *b = right;
    if (a->peak_bytes != b->peak_bytes)
        return a->peak_bytes > b->peak_bytes ? -1 : 1;
    return a->process->id < b->process->id ? -1 : 1;
}

static const char explanation[] =
    "Resident size is sampled from outside, without holdup's own memory. The allocator's share is "
    "headers, padding and free space. Files are code, globals, mapped files and shared memory. The "
    "rest is stacks and what is unexplained. 'holdup memory' tells these apart.";

void heap_resident_print(struct report *report)
{
    struct model *model = report->analysis->model;
    const struct heap_summary *summary = heap_results(report->analysis);
    struct resident_history *history = memory_zeroed(1, sizeof *history);
    ARRAY(struct ranked_process) ranked = {0};
    ARRAY_FOR_EACH (process, &model->processes)
        if (resident_explain(model, summary, *process, history))
            *ARRAY_ADD(&ranked) = (struct ranked_process){*process, history->peak_bytes};
    ARRAY_SORT(&ranked, compare_peaks);
    size_t most = report->json ? ranked.count : TEXT_PROCESSES;
    if (report->options->has_top)
        most = report->options->top ?: ranked.count;
    size_t shown = LESSER(ranked.count, most);
    if (shown) {
        report_heading(report, "Resident size");
        report_explain(report, explanation);
    }
    if (report->json)
        json_begin_array(report->json, "resident");
    for (size_t index = 0; index < shown; index++) {
        resident_explain(model, summary, ranked.items[index].process, history);
        print_history(report, ranked.items[index].process, history);
    }
    if (report->json)
        json_end_array(report->json);
    if (shown < ranked.count)
        report_line(report, 2, STYLE_DIM, "... and %zu more (--pid shows any)",
                    ranked.count - shown);
    ARRAY_FREE(&ranked);
    free(history);
}
