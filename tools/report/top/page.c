#include "tools/report/top/page.h"

#include <stdio.h>
#include <string.h>

#include "tools/report/metrics/metrics.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum {
    CELL_WIDTH = 11,
    CHART_ROWS = 3,
    CHART_LEVELS = 8,
    ROOMY_HEIGHT = 30,
    MIN_CHART_HEIGHT = 18
};

enum { SHOWN_CALLERS = 3 };

struct panel_layout {
    const char *subject, *when_empty;
    struct {
        const char *name;
        struct human (*unit)(uint64_t);
    } columns[TOP_VALUES + 1];
};

static const struct panel_layout layouts[PANEL_COUNT] = {
    [PANEL_SITES] = {"Top sites",
                     "no allocations",
                     {{"live", human_bytes},
                      {"blocks", human_count},
                      {"allocs/s", human_count},
                      {"bytes/s", human_bytes}}},
    [PANEL_GROWTH] = {"Fastest-growing sites",
                      "nothing has grown",
                      {{"growth/s", human_bytes}, {"live", human_bytes}}},
    [PANEL_LOCKS] = {"Contended locks, with their holders",
                     "no thread has had to wait",
                     {{"waiting/s", human_time},
                      {"waits/s", human_count},
                      {"waited", human_time},
                      {"waits", human_count}}},
    [PANEL_WAITS] = {"Waiting now", "no thread is waiting", {{"so far", human_time}}},
    [PANEL_THREADS] = {"Busiest threads",
                       "no thread has run",
                       {{"on CPU/s", human_time},
                        {"queued/s", human_time},
                        {"asleep/s", human_time}}},
};

void top_page_add(top_page *page, enum top_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *ARRAY_ADD(page) = (struct top_line){string_format_list(format, arguments), style};
    va_end(arguments);
}

void top_page_free(top_page *page)
{
    ARRAY_FOR_EACH (line, page)
        free(line->text);
    ARRAY_FREE(page);
}

void top_view_sort_next(struct top_view *view)
{
    unsigned *by = &view->by[view->panel];
    *by = layouts[view->panel].columns[*by + 1].name ? *by + 1 : 0;
    view->row = 0;
}

static uint64_t rounded(double value)
{
    return value < 1e19 ? (uint64_t)(value + 0.5) : UINT64_MAX;
}

static void add_title(top_page *page, const struct analysis *analysis,
                      const struct top_figures *figures, const struct top_view *view)
{
    const struct model *model = analysis->model;
    const struct model_process *first = NULL;
    uint64_t running = 0;
    ARRAY_FOR_EACH (process, &model->processes) {
        running += !(*process)->ended;
        if (!first || (running == 1 && !(*process)->ended))
            first = *process;
    }
    top_page_add(page, TOP_TITLE, "holdup top: %s (%u), %s process%s, %s, recorded for %s",
                 first ? model_process_title(first) : "", first ? first->pid : 0,
                 human_count(running).text, running == 1 ? "" : "es",
                 analysis->estimated ? "light mode (heap figures are estimates)" : "exact mode",
                 human_time(figures->now).text);
    if (view->stands_in)
        top_page_add(page, TOP_ALERT,
                     "Older blocks and waits are missing while the past is being read (%u%%).",
                     view->percent_read);
    else if (model->dropped_events)
        top_page_add(page, TOP_ALERT, "%s events were dropped, so some figures are off.",
                     human_count(model->dropped_events).text);
    else if (analysis->replay->flight.dropped || model->gaps ||
             (first && first->origin == ORIGIN_LATE))
        top_page_add(page, TOP_ALERT, "Not all of the past is known: older blocks are missing.");
}

static void add_totals(top_page *page, const struct analysis *analysis,
                       const struct top_figures *figures)
{
    uint64_t recorded = analysis->model->info.recorded;
    if (figures->resident_peak_bytes)
        top_page_add(page, TOP_PLAIN, "Memory %s resident, peak %s",
                     human_bytes(figures->resident_bytes).text,
                     human_bytes(figures->resident_peak_bytes).text);
    if (recorded & RECORD_HEAP)
        top_page_add(page, TOP_PLAIN, "Heap   %s in %s blocks, peak %s; %s allocations/s, %s/s",
                     human_bytes(figures->live_bytes).text, human_count(figures->live_blocks).text,
                     human_bytes(figures->peak_bytes).text,
                     human_count(rounded(figures->allocation_rate)).text,
                     human_bytes(rounded(figures->byte_rate)).text);
    if (recorded & RECORD_LOCKS)
        top_page_add(page, TOP_PLAIN, "Locks  %s waits/s, %s of waiting/s; rates over the last %s",
                     human_count(rounded(figures->wait_rate)).text,
                     human_time(rounded(figures->wait_ns_rate)).text,
                     human_time(figures->rate_span_ns).text);
    if (recorded & RECORD_THREADS)
        top_page_add(page, TOP_PLAIN,
                     "CPU    %.2f threads running and %.2f waiting for a CPU, on average",
                     figures->running_threads, figures->queued_threads);
}

static const char *chart_cell(int level, bool unicode)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {" ", "_", "_", ".", ".", ":", ":", "#", "#"};
    return (unicode ? blocks : letters)[GREATER(0, LESSER(level, CHART_LEVELS))];
}

// The scale runs from the least to the most, so that slow growth of a large heap shows.
static void add_chart(top_page *page, const struct top_history *history,
                      const struct top_view *view)
{
    const unsigned margins = 2 * CELL_WIDTH + 4;
    if (!history->count || view->width <= margins || view->height < MIN_CHART_HEIGHT)
        return;
    size_t cells = LESSER(history->count, view->width - margins);
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t index = 0; index < history->count; index++) {
        least = LESSER(least, history->bytes[index]);
        most = GREATER(most, history->bytes[index]);
    }
    double step = (double)GREATER(most - least, 1) / (CHART_ROWS * CHART_LEVELS - 1);
    for (int row = CHART_ROWS - 1; row >= 0; row--) {
        struct buffer bars = {0};
        for (size_t cell = 1; cell <= cells; cell++) {
            uint64_t bytes = history->bytes[cell * history->count / cells - 1];
            int level = 1 + (int)rounded((double)(bytes - least) / step) - row * CHART_LEVELS;
            const char *text = chart_cell(level, view->unicode);
            buffer_append(&bars, text, strlen(text));
        }
        top_page_add(page, TOP_CHART, "%*s %.*s%s%s", CELL_WIDTH,
                     row % (CHART_ROWS - 1) ? "" : human_bytes(row ? most : least).text,
                     (int)bars.size, (const char *)bars.bytes, row ? "" : " last ",
                     row ? "" : human_time(history->count * (uint64_t)HISTORY_SAMPLE_NS).text);
        buffer_free(&bars);
    }
}

static struct panel_layout layout_of(const struct metric *metric)
{
    struct human (*unit)(uint64_t) = unit_of(metric->figure.name)->human;
    return (struct panel_layout){metric->title, "none", {{"growth/s", unit}, {"in all", unit}}};
}

static void add_heading(top_page *page, const struct panel_layout *layout, uint64_t span_ns,
                        unsigned by)
{
    char cells[TOP_VALUES * CELL_WIDTH + 1], *next = cells;
    for (unsigned column = 0; layout->columns[column].name; column++) {
        const char *name = layout->columns[column].name;
        next +=
            sprintf(next, "%*s%s", CELL_WIDTH - (int)strlen(name), column == by ? "*" : "", name);
    }
    top_page_add(page, TOP_HEADING, "%s  %s%s%s", cells, layout->subject,
                 span_ns ? ", over the last " : "", span_ns ? human_time(span_ns).text : "");
}

static char *row_label(struct analysis *analysis, const struct top_row *row)
{
    bool has_site = row->stack || !row->title;
    return string_format("%s%s", row->title ? row->title : "",
                         has_site ? stack_site(analysis, row->stack) : "");
}

// Sites that differ only in their callers would otherwise look alike.
static void append_callers(struct top_line *line, struct analysis *analysis, uint32_t id,
                           unsigned width)
{
    const struct symbol_stack *stack = stack_resolve_folded(analysis, id);
    size_t end = LESSER(stack->frames.count, stack->caller + 1 + SHOWN_CALLERS);
    for (size_t index = stack->caller + 1; index < end; index++) {
        const struct symbol_frame *frame = stack->frames.items[index];
        if (frame->wrapper || strlen(line->text) + strlen(" < ") + strlen(frame->label) > width)
            return;
        char *longer = string_format("%s < %s", line->text, frame->label);
        free(line->text);
        line->text = longer;
    }
}

static void add_row(top_page *page, struct analysis *analysis, const struct panel_layout *layout,
                    const struct top_row *row, bool selected, unsigned width)
{
    char cells[TOP_VALUES * sizeof(struct human)], *next = cells;
    for (unsigned column = 0; layout->columns[column].name; column++)
        next += sprintf(next, "%*s", CELL_WIDTH,
                        layout->columns[column].unit(rounded(row->values[column])).text);
    char *label = row_label(analysis, row);
    top_page_add(page, selected ? TOP_SELECTED : TOP_PLAIN, "%s%s%s", cells, selected ? " >" : "  ",
                 label);
    free(label);
    append_callers(&page->items[page->count - 1], analysis, row->stack, width);
}

static void add_panel(top_page *page, struct analysis *analysis, const struct top_figures *figures,
                      const struct top_view *view, enum top_panel panel, size_t room)
{
    const struct metric *metric = panel == PANEL_GROWTH ? analysis->options.metric : NULL;
    struct panel_layout layout = metric ? layout_of(metric) : layouts[panel];
    const top_rows *rows = &figures->panels[panel];
    bool has_cursor = view->has_cursor && view->panel == panel;
    size_t cursor = has_cursor && rows->count ? LESSER(view->row, rows->count - 1) : 0;
    size_t first = cursor >= room ? cursor - room + 1 : 0;
    if (view->height >= ROOMY_HEIGHT)
        top_page_add(page, TOP_PLAIN, "%s", "");
    add_heading(page, &layout, panel == PANEL_GROWTH && !metric ? figures->growth_span_ns : 0,
                view->by[panel]);
    for (size_t index = first; index < LESSER(rows->count, first + room); index++)
        add_row(page, analysis, &layout, &rows->items[index], has_cursor && index == cursor,
                view->width);
    if (rows->count)
        return;
    const char *why = layout.when_empty;
    unsigned subject = panel < PANEL_LOCKS     ? RECORD_HEAP
                       : panel < PANEL_THREADS ? RECORD_LOCKS
                                               : RECORD_THREADS;
    if (metric)
        why = figures->metric_has_failed ? "a fork to read it failed" : metric_why_missing(metric, analysis) ?: why;
    else if (!(analysis->model->info.recorded & subject))
        why = "not recorded";
    else if (panel == PANEL_GROWTH && !figures->growth_span_ns)
        why = "not measured yet";
    top_page_add(page, has_cursor ? TOP_SELECTED : TOP_DIM, "%*s  (%s)", CELL_WIDTH, "", why);
}

// Each panel gets one line, and then they take turns for as long as they have rows.
static void share_lines(const struct top_figures *figures, size_t lines, size_t rooms[PANEL_COUNT])
{
    for (unsigned panel = 0; panel < PANEL_COUNT; panel++)
        rooms[panel] = 1;
    for (size_t given = PANEL_COUNT, before = 0; given != before;) {
        before = given;
        for (unsigned panel = 0; panel < PANEL_COUNT && given < lines; panel++) {
            bool wants = rooms[panel] < figures->panels[panel].count;
            rooms[panel] += wants;
            given += wants;
        }
    }
}

void top_page_overview(top_page *page, struct analysis *analysis, struct top_figures *figures,
                       const struct top_view *view)
{
    add_title(page, analysis, figures, view);
    add_totals(page, analysis, figures);
    if (analysis->model->info.recorded & RECORD_HEAP)
        add_chart(page, &figures->history, view);
    size_t taken = page->count + (size_t)PANEL_COUNT * (view->height >= ROOMY_HEIGHT ? 2 : 1);
    size_t rooms[PANEL_COUNT];
    share_lines(figures, view->height > taken ? view->height - taken : 0, rooms);
    for (enum top_panel panel = 0; panel < PANEL_COUNT; panel++) {
        top_figures_sort(figures, panel, view->by[panel]);
        add_panel(page, analysis, figures, view, panel, rooms[panel]);
    }
    while (page->count > view->height)
        free(page->items[--page->count].text);
}

static void add_stack(top_page *page, struct analysis *analysis, const char *heading, uint32_t id)
{
    const struct symbol_stack *stack = stack_resolve_folded(analysis, id);
    top_page_add(page, TOP_PLAIN, "%s", "");
    top_page_add(page, TOP_HEADING, "%s", heading);
    for (size_t index = 0; index < stack->frames.count; index++) {
        const struct symbol_frame *frame = stack->frames.items[index];
        enum top_style style = index < stack->caller ? TOP_DIM : TOP_PLAIN;
        if (frame->file && frame->line)
            top_page_add(page, style, "  %s  %s:%u", frame->label, frame->file, frame->line);
        else
            top_page_add(page, style, "  %s  %s", frame->label, frame->module ? frame->module : "");
    }
    if (stack_marker(stack) || !stack->frames.count)
        top_page_add(page, TOP_DIM, "  %s",
                     stack->frames.count ? stack_marker(stack) : "[unknown]");
}

void top_page_stacks(top_page *page, struct analysis *analysis, const struct top_row *row)
{
    *ARRAY_ADD(page) = (struct top_line){row_label(analysis, row), TOP_TITLE};
    for (size_t index = 0; index < row->stacks.count; index++)
        add_stack(page, analysis, row->stacks.items[index].heading, row->stacks.items[index].stack);
    if (!row->stacks.count)
        add_stack(page, analysis, "Allocated at", row->stack);
}
