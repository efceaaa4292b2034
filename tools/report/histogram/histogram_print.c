#include "tools/report/histogram/histogram_print.h"

#include <math.h>
#include <string.h>

#include "tools/report/labels.h"
#include "tools/report/output/table.h"
#include "tools/text/escape.h"
#include "tools/text/message.h"
#include "tools/text/terminal.h"
#include "tools/text/units.h"

enum { MARK_COLUMNS = 14, MOST_BAR_COLUMNS = 60 };
enum { SVG_WIDTH = 900, SVG_HEAD = 64, PANEL_HEIGHT = 280, MOST_TICKS = 8 };
enum { PLOT_LEFT = 72, PLOT_WIDTH = 780, PLOT_TOP = 50, PLOT_HEIGHT = 190 };

struct figures {
    const char *measure, *name;
    uint64_t count, partial, min_ns, median_ns, mean_ns, p99_ns, max_ns;
};

#define FIGURE(member, ...) COLUMN(struct figures, member, __VA_ARGS__)
static const struct column figure_columns[] = {
    FIGURE(measure, COLUMN_STRING), FIGURE(name, COLUMN_STRING),
    FIGURE(count, COLUMN_COUNT),    FIGURE(partial, COLUMN_COUNT),
    FIGURE(min_ns, COLUMN_TIME),    FIGURE(median_ns, COLUMN_TIME),
    FIGURE(mean_ns, COLUMN_TIME),   FIGURE(p99_ns, COLUMN_TIME),
    FIGURE(max_ns, COLUMN_TIME),    {0},
};

static const struct column bin_columns[] = {
    COLUMN(struct histogram_bin, scale, COLUMN_STRING),
    COLUMN(struct histogram_bin, from_ns, COLUMN_TIME),
    COLUMN(struct histogram_bin, to_ns, COLUMN_TIME),
    COLUMN(struct histogram_bin, count, COLUMN_COUNT),
    {0},
};

static const struct {
    const char *measure, *title, *events, *how;
} subjects[] = {
    [ZONE_DURATIONS] = {"zone_duration", "Durations of the zone", "whole zones",
                        "HOLDUP_ZONE(\"name\")"},
    [BETWEEN_ZONES] = {"between_zones", "Time between starts of the zone", "repeated zones",
                       "HOLDUP_ZONE(\"name\")"},
    [BETWEEN_MARKS] = {"between_marks", "Time between marks of the set",
                       "repeated marks of this set", "HOLDUP_FRAME_MARK()"},
    [BETWEEN_MESSAGES] = {"between_messages", "Time between messages with",
                          "repeated messages with this text", "holdup_message()"},
};

// With as many digits as it takes to tell the two edges of a bin apart.
static struct human edge_text(uint64_t edge, const struct histogram_bin *bin)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    double scale = 1, width = (double)(bin->to_ns - bin->from_ns);
    for (; unit + 1 < COUNT_OF(units) && (double)edge >= scale * 1000; unit++)
        scale *= 1000;
    double finest = strcmp(bin->scale, "log") == 0 ? fmin(width, (double)edge + 1) / 20 : width;
    int decimals = (int)fmin(fmax(ceil(log10(scale / finest) - 1e-9), 0), 3.0 * (double)unit);
    struct human text;
    snprintf(text.text, sizeof text.text, "%.*f %s", decimals, (double)edge / scale, units[unit]);
    return text;
}

static uint64_t highest_count(const bin_list *bins)
{
    uint64_t highest = 1;
    ARRAY_FOR_EACH (bin, bins)
        highest = GREATER(highest, bin->count);
    return highest;
}

static bool holds(const struct histogram_bin *bin, uint64_t value)
{
    return value >= bin->from_ns && value < bin->to_ns;
}

static void print_bins(struct report *report, const char *title, const bin_list *bins,
                       const struct figures *figures)
{
    if (!bins->count)
        return;
    uint64_t highest = highest_count(bins);
    int edge_columns = 4, count_columns = GREATER((int)strlen(human_exact(highest).text), 5);
    ARRAY_FOR_EACH (bin, bins)
        edge_columns = GREATER(edge_columns, (int)strlen(edge_text(bin->from_ns, bin).text));
    int room = (int)report->width - edge_columns - count_columns - 6 - MARK_COLUMNS;
    double bar_columns = LESSER(GREATER(room, 1), MOST_BAR_COLUMNS);
    const char *block = terminal_has_blocks() ? "█" : "#";
    report_heading(report, "%s", title);
    report_line(report, 2, STYLE_DIM, "%*s  %*s", edge_columns, "from", count_columns, "count");
    ARRAY_FOR_EACH (bin, bins) {
        fprintf(report->out, "  %*s  %*s%s", edge_columns, edge_text(bin->from_ns, bin).text,
                count_columns, human_exact(bin->count).text, bin->count ? "  " : "");
        report_style(report, STYLE_NAME);
        for (int left = (int)ceil((double)bin->count / (double)highest * bar_columns); left > 0;
             left--)
            fputs(block, report->out);
        report_style(report, STYLE_DIM);
        bool has_median = holds(bin, figures->median_ns), has_mean = holds(bin, figures->mean_ns);
        if (has_median || has_mean)
            fprintf(report->out, "%s%s%s", bin->count ? " " : "  ", has_median ? "median" : "",
                    has_mean ? has_median ? ", mean" : "mean" : "");
        report_style(report, STYLE_PLAIN);
        fputc('\n', report->out);
    }
}

// Bins are drawn equally wide on both scales.
static double x_of(const bin_list *bins, uint64_t value)
{
    size_t index = 0;
    while (index + 1 < bins->count && value >= bins->items[index].to_ns)
        index++;
    const struct histogram_bin *bin = &bins->items[index];
    double within = (double)(value - bin->from_ns) / (double)(bin->to_ns - bin->from_ns);
    return PLOT_LEFT + ((double)index + within) * PLOT_WIDTH / (double)bins->count;
}

static void svg_marker(FILE *out, const bin_list *bins, const char *name, uint64_t value, int y)
{
    double x = x_of(bins, value);
    bool is_left = x < PLOT_LEFT + PLOT_WIDTH / 2.0;
    fprintf(out, "<path class='%s' d='M%.1f %dV%d'/>", name, x, y - 10, PLOT_TOP + PLOT_HEIGHT);
    fprintf(out, "<text x='%.1f' y='%d' text-anchor='%s'>%s %s</text>\n", x + (is_left ? 5 : -5), y,
            is_left ? "start" : "end", name, human_time(value).text);
}

static void svg_panel(FILE *out, const char *title, const bin_list *bins,
                      const struct figures *figures, int top)
{
    uint64_t highest = highest_count(bins);
    double width = (double)PLOT_WIDTH / (double)bins->count;
    int base = PLOT_TOP + PLOT_HEIGHT;
    fprintf(out, "<g transform='translate(0 %d)'><text x='16' y='12' class='title'>%s</text>\n",
            top, title);
    fprintf(out, "<path class='axis' d='M%d %dV%dh%d'/>", PLOT_LEFT, PLOT_TOP, base, PLOT_WIDTH);
    fprintf(out, "<text x='%d' y='%d' text-anchor='end'>%s</text>", PLOT_LEFT - 6, PLOT_TOP + 4,
            human_count(highest).text);
    fprintf(out, "<text x='%d' y='%d' text-anchor='end'>0</text>\n", PLOT_LEFT - 6, base + 4);
    for (size_t index = 0; index < bins->count; index++) {
        const struct histogram_bin *bin = &bins->items[index];
        double x = PLOT_LEFT + (double)index * width;
        double height = fmax((double)bin->count / (double)highest * PLOT_HEIGHT, 1.5);
        if (bin->count)
            fprintf(out,
                    "<rect class='bin' x='%.2f' y='%.2f' width='%.2f' height='%.2f'>"
                    "<title>%s to %s: %s</title></rect>\n",
                    x + width * 0.04, base - height, width * 0.92, height,
                    edge_text(bin->from_ns, bin).text, edge_text(bin->to_ns, bin).text,
                    human_exact(bin->count).text);
        if (index % ((bins->count - 1) / MOST_TICKS + 1) == 0)
            fprintf(out,
                    "<path class='axis' d='M%.2f %dv4'/>"
                    "<text x='%.2f' y='%d' text-anchor='middle'>%s</text>\n",
                    x, base, x, base + 18, edge_text(bin->from_ns, bin).text);
    }
    bool mean_is_above = (figures->mean_ns < figures->median_ns) ==
                         (x_of(bins, figures->median_ns) < PLOT_LEFT + PLOT_WIDTH / 2.0);
    svg_marker(out, bins, "median", figures->median_ns, PLOT_TOP - (mean_is_above ? 6 : 20));
    svg_marker(out, bins, "mean", figures->mean_ns, PLOT_TOP - (mean_is_above ? 20 : 6));
    fputs("</g>\n", out);
}

static void print_svg(FILE *out, const struct histogram *histogram, const struct figures *figures,
                      const char *title, const char *summary)
{
    int height = SVG_HEAD + PANEL_HEIGHT * (!!histogram->linear.count + !!histogram->log.count);
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "role='img' font-family='sans-serif' font-size='12'>\n",
            SVG_WIDTH, height, SVG_WIDTH, height);
    fputs("<style>.page{fill:#fff}text{fill:#222}.title{font-size:14px;font-weight:bold}"
          ".bin{fill:#3b7dbf}path{fill:none}.axis{stroke:#888}.median{stroke:#222}"
          ".mean{stroke:#d55e00;stroke-dasharray:4 3}@media(prefers-color-scheme:dark){"
          ".page{fill:#16181c}text{fill:#ddd}.median{stroke:#ddd}}</style>\n"
          "<rect class='page' width='100%' height='100%'/><text x='16' y='24' class='title'>",
          out);
    escape_markup(out, text_of(title));
    fprintf(out, "</text><text x='16' y='43'>%s</text>\n", summary);
    if (histogram->linear.count)
        svg_panel(out, "Linear", &histogram->linear, figures, SVG_HEAD);
    if (histogram->log.count)
        svg_panel(out, "Logarithmic", &histogram->log, figures, height - PANEL_HEIGHT);
    fputs("</svg>\n", out);
}

static void print_data(struct report *report, const struct histogram *histogram,
                       const struct figures *figures)
{
    bin_list bins = {0};
    ARRAY_FOR_EACH (bin, &histogram->linear)
        *ARRAY_ADD(&bins) = *bin;
    ARRAY_FOR_EACH (bin, &histogram->log)
        *ARRAY_ADD(&bins) = *bin;
    table_print_record(report, NULL, figure_columns, figures);
    table_print(report, &(struct table){"bins", bin_columns, TABLE_ROWS(&bins), .is_main = true,
                                        .is_filtered = true});
    ARRAY_FREE(&bins);
}

static char *summary_of(const struct figures *figures)
{
    if (!figures->count)
        return name_copy("No values");
    return string_format("%s value%s: least %s, median %s, mean %s, p99 %s, most %s",
                         human_exact(figures->count).text, plural(figures->count),
                         human_time(figures->min_ns).text, human_time(figures->median_ns).text,
                         human_time(figures->mean_ns).text, human_time(figures->p99_ns).text,
                         human_time(figures->max_ns).text);
}

void histogram_print(struct report *report, const struct histogram *histogram)
{
    const struct distribution *values = &histogram->values;
    __auto_type subject = &subjects[histogram->subject];
    struct figures figures = {subject->measure,
                              histogram->name,
                              values->count,
                              histogram->partial,
                              values->least,
                              distribution_percentile(values, 50),
                              distribution_mean(values),
                              distribution_percentile(values, 99),
                              values->most};
    char *title = string_format("%s '%s'", subject->title, histogram->name);
    char *summary = summary_of(&figures);
    if (values->count) {
        report_heading(report, "%s", title);
        report_paragraph(report, 0, STYLE_PLAIN, "%s", summary);
    } else {
        report_no_events(report, subject->events, subject->how);
    }
    if (histogram->partial)
        report_paragraph(report, 0, STYLE_DIM, "%s more did not begin and end within the timespan.",
                         human_exact(histogram->partial).text);
    report_explain(
        report,
        "A bin counts the values from its own edge up to the next. On the logarithmic scale each "
        "edge is a fixed multiple of the one before, which shows both ends of a wide range. "
        "Occurrences follow one another within a process, on any of its threads: use --thread for "
        "one. Events that a flight ring has overwritten are not counted.");
    if (report->format == FORMAT_SVG) {
        print_svg(report->out, histogram, &figures, title, summary);
    } else if (report->format == FORMAT_TEXT) {
        print_bins(report, "Linear", &histogram->linear, &figures);
        print_bins(report, "Logarithmic", &histogram->log, &figures);
    } else {
        print_data(report, histogram, &figures);
    }
    free(title);
    free(summary);
}
