#include "tools/report/frames/cycles_print.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/ordering.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"
#include "tools/report/output/table.h"
#include "tools/text/escape.h"
#include "tools/text/units.h"

enum { WAIT = '#', NO_ZONE = '.', OTHER_ZONES = '*', BUDGET_LINE = '|', CUT = '>' };
enum { TIME_COLUMNS = 9, WAIT_COLOR = 160, OTHER_ZONES_COLOR = 245 };

// Of the 256 terminal colours: light, far apart also for colour-blind readers, and none of them
// red.
static const uint8_t palette[] = {39, 214, 42, 227, 175, 111, 137, 123, 141, 149, 223, 67};

struct legend_row {
    const char *kind; // "zone", "other_zones", "lock_wait" or "no_zone".
    const char *name, *label;
    char symbol[2];
    uint32_t zone_name;
    uint8_t terminal_color; // 0 for none.
    uint32_t own_color;     // The program's choice, or 0.
    uint64_t mean_ns;
};

typedef ARRAY(struct legend_row) legend;

struct cycle_row {
    uint32_t pid, tid;
    uint64_t number, start_ns, duration_ns, wait_ns, resolution_ns;
    bool over_budget, cut;
    char *cells, *busy_threads;
};

#define CYCLE(member, ...) COLUMN(struct cycle_row, member, __VA_ARGS__)
static const struct column cycle_columns[] = {
    CYCLE(number, COLUMN_ID),
    CYCLE(pid, COLUMN_ID),
    CYCLE(tid, COLUMN_ID),
    CYCLE(start_ns, COLUMN_TIME),
    CYCLE(duration_ns, COLUMN_TIME),
    CYCLE(wait_ns, COLUMN_TIME),
    CYCLE(over_budget, COLUMN_BOOL),
    CYCLE(cut, COLUMN_BOOL),
    CYCLE(resolution_ns, COLUMN_TIME),
    CYCLE(cells, COLUMN_STRING),
    CYCLE(busy_threads, COLUMN_STRING),
    {0},
};

static const struct legend_row *row_of_symbol(const legend *rows, char symbol)
{
    ARRAY_FOR_EACH (row, rows)
        if (row->symbol[0] == symbol)
            return row;
    return NULL;
}

// The first letter of the name that is still free.
static char free_letter(const legend *rows, const char *name)
{
    for (; *name; name++) {
        char letter = (char)toupper((unsigned char)*name);
        if (letter >= 'A' && letter <= 'Z' && !row_of_symbol(rows, letter))
            return letter;
    }
    char letter = 'a';
    while (row_of_symbol(rows, letter))
        letter++;
    return letter;
}

static uint32_t own_color(const struct catalog *catalog, const struct zones *zones, uint32_t name)
{
    for (uint32_t id = 1; id < zones_node_count(zones); id++)
        if (zones_node(zones, id)->name == name)
            return catalog_location(catalog, zones_node(zones, id)->location).color;
    return 0;
}

static int by_falling_time(const void *left, const void *right)
{
    const struct cycle_zone *a = left, *b = right;
    return COMPARE(b->ns, a->ns) ?: COMPARE(a->name, b->name);
}

static void add_special(legend *rows, struct legend_row row, uint64_t total_ns, size_t frames)
{
    row.mean_ns = total_ns / frames;
    if (total_ns)
        *ARRAY_ADD(rows) = row;
}

static legend make_legend(const struct analysis *analysis, const struct cycles *cycles)
{
    const struct catalog *catalog = analysis->catalog;
    legend rows = {0};
    size_t frames = cycles->frames.count ?: 1;
    uint64_t outside_ns = 0, wait_ns = 0, others_ns = 0;
    ARRAY_FOR_EACH (cycle, &cycles->frames) {
        outside_ns += cycle_ns(cycle) - cycle->wait_ns;
        wait_ns += cycle->wait_ns;
    }
    ARRAY(struct cycle_zone) zones = {0};
    ARRAY_FOR_EACH (zone, &cycles->zones)
        *ARRAY_ADD(&zones) = (struct cycle_zone){zone->name, (int64_t)zone->ns < 0 ? 0 : zone->ns};
    ARRAY_SORT(&zones, by_falling_time);
    ARRAY_FOR_EACH (zone, &zones) {
        outside_ns -= LESSER(zone->ns, outside_ns);
        if (rows.count == COUNT_OF(palette)) {
            others_ns += zone->ns;
            continue;
        }
        const char *name = zones_name_text(catalog, zone->name);
        struct legend_row row = {"zone",
                                 name,
                                 name,
                                 {free_letter(&rows, name)},
                                 zone->name,
                                 palette[rows.count],
                                 own_color(catalog, cycles->zones_part, zone->name),
                                 zone->ns / frames};
        *ARRAY_ADD(&rows) = row;
    }
    ARRAY_FREE(&zones);
    add_special(
        &rows,
        (struct legend_row){
            "other_zones", NULL, "other zones", {OTHER_ZONES}, .terminal_color = OTHER_ZONES_COLOR},
        others_ns, frames);
    add_special(&rows,
                (struct legend_row){
                    "lock_wait", NULL, "waiting for a lock", {WAIT}, .terminal_color = WAIT_COLOR},
                wait_ns, frames);
    const char *outside = analysis->options.zone ? "outside --zone" : "in no zone";
    add_special(&rows, (struct legend_row){"no_zone", NULL, outside, .symbol = {NO_ZONE}},
                outside_ns, frames);
    return rows;
}

static char cell_symbol(const struct cycle_cell *cell, uint64_t length, const legend *rows)
{
    if (cell->wait_ns && cell->wait_ns >= length - length / 2)
        return WAIT;
    if (!cell->zone_ns || cell->zone_ns < length - LESSER(cell->zones_ns, length))
        return NO_ZONE;
    ARRAY_FOR_EACH (row, rows)
        if (row->name && row->zone_name == cell->zone_name)
            return row->symbol[0];
    return OTHER_ZONES;
}

static char busy_symbol(const struct cycle_cell *cell, uint64_t length)
{
    if (cell->others_ns <= cell->others_wait_ns || !length)
        return ' ';
    double threads = (double)(cell->others_ns - cell->others_wait_ns) / (double)length;
    return ".123456789+"[(size_t)LESSER(threads + 0.5, 10)];
}

static struct cycle_row make_row(const struct cycle *cycle, const struct cycle_settings *settings,
                                 const legend *rows)
{
    uint64_t left_ns = cycle_ns(cycle);
    struct cycle_row row = {cycle->pid,
                            cycle->tid,
                            cycle->number,
                            cycle->start,
                            left_ns,
                            cycle->wait_ns,
                            settings->resolution_ns,
                            left_ns > settings->budget_ns,
                            .cells = memory_zeroed(cycle->cells.count + 1, 1),
                            .busy_threads = memory_zeroed(cycle->cells.count + 1, 1)};
    for (size_t index = 0; index < cycle->cells.count; index++) {
        uint64_t length = LESSER(left_ns, settings->resolution_ns);
        row.cells[index] = cell_symbol(&cycle->cells.items[index], length, rows);
        row.busy_threads[index] = busy_symbol(&cycle->cells.items[index], length);
        left_ns -= length;
    }
    row.cut = left_ns > 0;
    return row;
}

// With colour, a run of one zone shows its letter once.
static void print_cell(struct report *report, const legend *rows, char symbol, bool continues)
{
    const struct legend_row *row = report->color ? row_of_symbol(rows, symbol) : NULL;
    if (!row || !row->terminal_color) {
        fputc(symbol, report->out);
        return;
    }
    uint32_t color = row->own_color;
    if (color)
        fprintf(report->out, "\033[30;48;2;%u;%u;%um", color >> 16 & 255, color >> 8 & 255,
                color & 255);
    else
        fprintf(report->out, "\033[30;48;5;%um", row->terminal_color);
    fprintf(report->out, "%c\033[0m", continues && symbol != WAIT ? ' ' : symbol);
}

// Whether a multiple of the budget lies nearest to the end of this many cells.
static bool has_line_after(const struct cycle_settings *settings, size_t cells)
{
    double budgets_per_cell = (double)settings->resolution_ns / (double)settings->budget_ns;
    uint64_t before = (uint64_t)LESSER(((double)cells - 0.5) * budgets_per_cell, 0x1p62);
    uint64_t after = (uint64_t)LESSER(((double)cells + 0.5) * budgets_per_cell, 0x1p62);
    return after > before;
}

// A lane is padded up to the first line of the budget, and no further. `rows` is NULL for digits.
static void print_lane(struct report *report, const struct cycle_settings *settings,
                       const char *cells, const legend *rows)
{
    size_t length = strlen(cells), spaces = 0;
    bool has_line = false;
    for (size_t index = 0; index < length || (!has_line && index < settings->max_cells); index++) {
        if (index >= length || cells[index] == ' ') {
            spaces++;
        } else {
            fprintf(report->out, "%*s", (int)spaces, "");
            spaces = 0;
            if (rows)
                print_cell(report, rows, cells[index], index && cells[index - 1] == cells[index]);
            else
                fputc(cells[index], report->out);
        }
        if (has_line_after(settings, index + 1)) {
            fprintf(report->out, "%*s%c", (int)spaces, "", BUDGET_LINE);
            spaces = 0;
            has_line = true;
        }
    }
}

static int number_columns(const struct cycles *cycles)
{
    int columns = (int)strlen("frame");
    ARRAY_FOR_EACH (cycle, &cycles->frames)
        columns = GREATER(columns, snprintf(NULL, 0, "%" PRIu64, cycle->number));
    return columns;
}

unsigned cycles_bar_columns(const struct report *report, const struct cycles *cycles)
{
    // Besides the figures: a mark for a dropped frame, with its gaps, and one for a cut.
    return report->width - (unsigned)number_columns(cycles) - TIME_COLUMNS - 4;
}

static void print_bar(struct report *report, const struct cycles *cycles,
                      const struct cycle_row *row, const legend *rows, int columns)
{
    report_style(report, row->over_budget ? STYLE_BAD : STYLE_PLAIN);
    fprintf(report->out, "%*" PRIu64 "%*s %c ", columns, row->number, TIME_COLUMNS,
            human_time(row->duration_ns).text, row->over_budget ? '!' : ' ');
    report_style(report, STYLE_PLAIN);
    print_lane(report, &cycles->settings, row->cells, rows);
    fprintf(report->out, "%.*s\n", row->cut, (const char[]){CUT});
    if (!row->busy_threads[strspn(row->busy_threads, " ")])
        return;
    report_style(report, STYLE_DIM);
    fprintf(report->out, "%*s   ", columns + TIME_COLUMNS, "others");
    print_lane(report, &cycles->settings, row->busy_threads, NULL);
    report_style(report, STYLE_PLAIN);
    fputc('\n', report->out);
}

static void print_legend(struct report *report, const legend *rows)
{
    report_heading(report, "Mean time in the frames shown");
    ARRAY_FOR_EACH (row, rows) {
        fputs("  ", report->out);
        print_cell(report, rows, row->symbol[0], false);
        fprintf(report->out, "%*s  ", TIME_COLUMNS + 1, human_time(row->mean_ns).text);
        escape_fitted(report->out, text_of(row->label), report->width - TIME_COLUMNS - 6);
        fputc('\n', report->out);
    }
    report_paragraph(report, 2, STYLE_DIM,
                     "%c a multiple of the budget, ! over the budget, %c cut; 'others' counts the "
                     "other threads that are busy in zones",
                     BUDGET_LINE, CUT);
}

static void json_head(struct report *report, const struct cycles *cycles, const legend *rows)
{
    struct json *json = report->json;
    json_string(json, "set",
                cycles->has_set ? frames_set_name(report->analysis->catalog, cycles->set) : NULL);
    json_number(json, "count", cycles->set_frames);
    json_number(json, "over_budget", cycles->over_budget);
    json_number(json, "budget_ns", cycles->settings.budget_ns);
    json_begin_array(json, "legend");
    ARRAY_FOR_EACH (row, rows) {
        json_begin_object(json, NULL);
        json_string(json, "symbol", row->symbol);
        json_string(json, "kind", row->kind);
        json_string(json, "name", row->name);
        json_number(json, "mean_ns", row->mean_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_head(struct report *report, const struct cycles *cycles)
{
    const struct cycle_settings *settings = &cycles->settings;
    if (report->options->match && !cycles->has_set) {
        analysis_warn(report->analysis, "No set of frames passes --match; 'holdup frames' lists "
                                        "them, and --zone chooses frames by a zone.");
    } else if (settings->set && !cycles->has_set) {
        analysis_warn(report->analysis,
                      "No set of frames is named '%s'; 'holdup frames' lists them.", settings->set);
    } else if (!cycles->set_frames) {
        report_no_events(report, "whole frames", "HOLDUP_FRAME_MARK()");
    } else {
        report_heading(report, "The %s %zu of %s frames of '%s'",
                       settings->order == CYCLES_FIRST ? "first" : "slowest", cycles->frames.count,
                       human_exact(cycles->set_frames).text,
                       frames_set_name(report->analysis->catalog, cycles->set));
        report_paragraph(report, 0, STYLE_PLAIN, "%s over the budget of %s. A cell is %s.",
                         human_exact(cycles->over_budget).text,
                         human_time(settings->budget_ns).text,
                         human_time(settings->resolution_ns).text);
    }
    report_explain(
        report,
        "Each bar is one frame on the thread that began it. A cell shows the innermost zone that "
        "filled most of it, or a lock wait that filled half; so what is shorter than a cell shows "
        "only in the legend, whose zones leave out their waits. The lane beneath gives the mean "
        "number of other threads that were inside a zone and not waiting for a lock ('.' for less "
        "than half of one, '+' for ten or more). Threads without zones are not seen.");
}

void cycles_print(struct report *report, const struct cycles *cycles)
{
    legend rows = make_legend(report->analysis, cycles);
    ARRAY(struct cycle_row) bars = {0};
    ARRAY_FOR_EACH (cycle, &cycles->frames)
        *ARRAY_ADD(&bars) = make_row(cycle, &cycles->settings, &rows);
    print_head(report, cycles);
    if (report->json)
        json_head(report, cycles, &rows);
    if (report->format != FORMAT_TEXT) {
        table_print(report, &(struct table){"frames", cycle_columns, TABLE_ROWS(&bars),
                                            .is_main = true, .is_filtered = true});
    } else if (bars.count) {
        int columns = number_columns(cycles);
        report_line(report, 0, STYLE_DIM, "%*s%*s", columns, "frame", TIME_COLUMNS, "took");
        ARRAY_FOR_EACH (bar, &bars)
            print_bar(report, cycles, bar, &rows, columns);
        print_legend(report, &rows);
    }
    ARRAY_FOR_EACH (bar, &bars) {
        free(bar->cells);
        free(bar->busy_threads);
    }
    ARRAY_FREE(&bars);
    ARRAY_FREE(&rows);
}
