#include "tools/report/flame/svg.h"

#include <math.h>
#include <string.h>

#include "tools/report/flame/script.h"
#include "tools/text/escape.h"
#include "tools/text/wrap.h"

// flame.js has the same geometry.
enum { WIDTH = 1200, MARGIN = 10, GRAPH_WIDTH = WIDTH - 2 * MARGIN, ROW = 17, HEADER = 64 };
enum { NOTE_CELLS = 160, LEAST_LABEL_CELLS = 3 };
static const double cell_pixels = 7.3;
// Narrower frames are left out, which bounds the file. Zoom can still show a tenth of a pixel.
static const double least_pixels = 0.1;

static const char style[] =
    "text{font:12px ui-monospace,'DejaVu Sans Mono',Menlo,monospace;fill:#1b1b1b}"
    "#heading{font-size:17px;font-weight:bold}.faint{fill:#595959}.warning{fill:#8a3b00}"
    ".button{fill:#0b57a4;cursor:pointer}.frame{cursor:pointer}.frame text{pointer-events:none}"
    ".frame rect{stroke:#fff;stroke-width:.4}.frame:hover rect{stroke:#000;stroke-width:1}"
    ".ancestor{opacity:.55}.hidden{display:none}.match rect{fill:#d58cf5}";

struct canvas {
    FILE *out;
    const struct flame_picture *picture;
    const struct flame_node *root;
    uint32_t depth; // Of the deepest frame that is drawn.
};

static double share_of(const struct canvas *canvas, uint64_t weight)
{
    return (double)weight / (double)canvas->root->width;
}

static bool is_drawn(const struct canvas *canvas, const struct flame_node *node)
{
    return canvas->root->width && share_of(canvas, node->width) * GRAPH_WIDTH >= least_pixels;
}

// A function keeps its colour everywhere. The hue tells heap, lock and time metrics apart.
static void print_color(const struct canvas *canvas, const struct flame_node *node)
{
    enum { WARM_HUES = 60 };
    if (canvas->picture->tree->has_old) {
        double change = (double)node->total[FLAME_NEW] - (double)node->total[FLAME_OLD];
        double strength = fmin(1, fabs(change) / (double)node->width);
        int high = 236 + (int)(19 * strength), low = 236 - (int)(126 * strength);
        fprintf(canvas->out, "rgb(%d,%d,%d)", change > 0 ? high : low, 236 - (int)(96 * strength),
                change > 0 ? low : high);
        return;
    }
    unsigned hue = canvas->picture->metric->source->hue;
    uint64_t hash = hash_bytes(0, node->label, strlen(node->label));
    fprintf(canvas->out, "hsl(%u,%u%%,%u%%)", hue + (unsigned)(hash % 36),
            hue < WARM_HUES ? 88 : 58, 64 + (unsigned)((hash >> 16) % 14));
}

static void print_amount(const struct canvas *canvas, const struct flame_node *node)
{
    const struct flame_picture *picture = canvas->picture;
    struct human (*human)(uint64_t) = unit_of(picture->metric->figure.name)->human;
    uint64_t now = node->total[FLAME_NEW], before = node->total[FLAME_OLD];
    bool is_estimate = metric_is_estimate(picture->metric, picture->analyses[FLAME_NEW]);
    if (picture->tree->has_old) {
        fprintf(canvas->out, "%s to %s, %s", human(before).text, human(now).text,
                human_change((int64_t)(now - before), human).text);
        return;
    }
    fprintf(canvas->out, "%s%s, ", is_estimate ? "~" : "", human(now).text);
    escape_markup(canvas->out, text_of(human_percent(share_of(canvas, now)).text));
}

static void print_label(FILE *out, const char *label, double pixels)
{
    size_t cells = (size_t)fmax(0, (pixels - 4) / cell_pixels);
    struct text text = text_of(label);
    if (cells < LEAST_LABEL_CELLS)
        return;
    bool fits = escape_prefix_length(text, cells) == text.length;
    if (!fits)
        text.length = escape_prefix_length(text, cells - 2);
    escape_markup(out, text);
    fputs(fits ? "" : "..", out);
}

static void print_frame(const struct canvas *canvas, const struct flame_node *node)
{
    FILE *out = canvas->out;
    double start = share_of(canvas, node->start), size = share_of(canvas, node->width);
    double left = MARGIN + start * GRAPH_WIDTH;
    unsigned row = canvas->picture->hangs_down ? node->depth : canvas->depth - node->depth;
    fprintf(out,
            "<g class=\"frame\" data-start=\"%.9f\" data-size=\"%.9f\" data-depth=\"%u\"><title>",
            start, size, node->depth);
    escape_markup(out, text_of(node->label));
    fputs(" (", out);
    print_amount(canvas, node);
    fprintf(out, ")</title><rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" rx=\"2\" fill=\"",
            left, HEADER + row * ROW, size * GRAPH_WIDTH, ROW - 1);
    print_color(canvas, node);
    fprintf(out, "\"/><text x=\"%.2f\" y=\"%u\">", left + 3, HEADER + row * ROW + 12);
    print_label(out, node->label, size * GRAPH_WIDTH);
    fputs("</text></g>\n", out);
}

static void print_text(FILE *out, const char *attributes, int left, unsigned baseline,
                       struct text text)
{
    fprintf(out, "<text %s x=\"%d\" y=\"%u\">", attributes, left, baseline);
    escape_markup(out, text);
    fputs("</text>\n", out);
}

// Returns the baseline of the line that follows. Only measures where `out` is NULL.
static unsigned print_note(FILE *out, const char *attributes, unsigned baseline, const char *note)
{
    for (struct text rest = text_of(note); rest.length; baseline += ROW) {
        struct text line = {rest.bytes, wrap_line_length(rest, NOTE_CELLS)};
        if (out)
            print_text(out, attributes, MARGIN, baseline, line);
        rest = (struct text){rest.bytes + line.length, rest.length - line.length};
    }
    return baseline;
}

static unsigned print_notes(FILE *out, const struct flame_picture *picture, unsigned baseline)
{
    bool explained = picture->analyses[FLAME_NEW]->options.explain;
    for (int side = 0; side < FLAME_SIDES && picture->analyses[side]; side++) {
        struct analysis *analysis = picture->analyses[side];
        for (size_t index = 0, count = analysis_warnings(analysis); index < count; index++)
            baseline =
                print_note(out, "class=\"warning\"", baseline, analysis->warnings.items[index]);
    }
    if (picture->tree->has_old)
        baseline = print_note(out, "class=\"faint\"", baseline,
                              "Red grew and blue shrank. A stack is as wide as its greater side.");
    if (explained)
        baseline = print_note(out, "class=\"faint\"", baseline, picture->metric->explanation);
    return baseline;
}

static void print_header(FILE *out, const struct flame_picture *picture, unsigned height)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\">\n<style>%s</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, height, WIDTH, height, style);
    print_text(out, "id=\"heading\"", MARGIN, 26, text_of(picture->metric->title));
    print_text(out, "class=\"faint\"", MARGIN, 46, text_of(picture->subtitle));
    print_text(out, "id=\"reset\" class=\"button hidden\" text-anchor=\"end\"", WIDTH - 120, 26,
               text_of("Reset (Esc)"));
    print_text(out, "id=\"search\" class=\"button\" text-anchor=\"end\"", WIDTH - MARGIN, 26,
               text_of("Search (/)"));
    print_text(out, "id=\"matched\" text-anchor=\"end\"", WIDTH - MARGIN, 46, text_of(""));
}

void flame_print_svg(FILE *out, const struct flame_picture *picture)
{
    const struct flame_node *nodes = picture->tree->nodes.items;
    size_t count = picture->tree->nodes.count;
    struct canvas canvas = {out, picture, nodes, 0};
    for (size_t index = 0; index < count; index++)
        if (is_drawn(&canvas, &nodes[index]))
            canvas.depth = GREATER(canvas.depth, nodes[index].depth);
    unsigned details = HEADER + (canvas.depth + 2) * ROW;

    print_header(out, picture, print_notes(NULL, picture, details + ROW));
    if (!nodes->width)
        print_text(out, "class=\"faint\"", MARGIN, HEADER + 12,
                   text_of("Nothing was recorded for this metric."));
    for (size_t index = 0; index < count; index++)
        if (is_drawn(&canvas, &nodes[index]))
            print_frame(&canvas, &nodes[index]);
    print_text(out, "id=\"details\"", MARGIN, details, text_of(""));
    print_notes(out, picture, details + ROW);
    fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", (const char *)flame_script);
}
