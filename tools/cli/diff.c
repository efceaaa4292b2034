#include "tools/cli/framework/command.h"
#include "tools/cli/profile_options.h"
#include "tools/report/compare/comparison.h"
#include "tools/report/flame/svg.h"
#include "tools/report/html/diff_page.h"
#include "tools/report/html/flames.h"

static struct profile_options settings = {.site_frames = PROFILE_SITE_FRAMES,
                                          .budget_ns = FRAMES_DEFAULT_BUDGET_NS};
static struct timespan windows[FLAME_SIDES]; // Zeroed where not given.
static bool shows_noise;

static const struct command_option options[] = {
    {"old-timespan", .timespan = &windows[FLAME_OLD], .help = "The window of the old trace"},
    {"new-timespan", .timespan = &windows[FLAME_NEW], .help = "The window of the new trace"},
    {"all", .flag = &shows_noise, .help = "In text, also list what has not changed"},
    PROFILE_OPTIONS(&settings),
    {0},
};

static bool is_given(struct timespan window)
{
    return window.from || window.to;
}

static struct analysis *open_side(const struct invocation *call, enum flame_side side)
{
    struct report_options own = *call->options;
    if (is_given(windows[side]))
        own.timespan = windows[side];
    return analysis_open(call->operands[side == FLAME_NEW ? call->operand_count - 1 : 0], &own);
}

static struct report *begin_report(struct analysis *sides[FLAME_SIDES])
{
    struct report *report = report_begin(sides[FLAME_NEW]);
    report_add_analysis(report, sides[FLAME_OLD]);
    return report;
}

static int draw_flame_graph(struct analysis *sides[FLAME_SIDES], const struct metric *metric)
{
    struct flame_tree tree = {0};
    for (unsigned side = 0; side < FLAME_SIDES; side++) {
        metric_attach(metric, sides[side]);
        analysis_run(sides[side]);
        struct weights weights = weights_collect(sides[side], metric, NULL);
        flame_tree_add(&tree, side, sides[side], &weights, 0);
        weights_free(&weights);
    }
    flame_tree_finish(&tree);
    struct report *report = begin_report(sides);
    char *subtitle = string_format("%s against %s", sides[FLAME_NEW]->path, sides[FLAME_OLD]->path);
    if (report->format == FORMAT_FOLDED)
        flame_print_folded(report->out, &tree);
    else
        flame_print_svg(report->out, &(struct flame_picture){&tree, metric, subtitle,
                                                             .analyses = {sides[0], sides[1]}});
    free(subtitle);
    flame_tree_free(&tree);
    return report_end(report);
}

static int print_report(struct analysis *sides[FLAME_SIDES], const struct comparison *comparison)
{
    struct report *report = begin_report(sides);
    comparison_print(report, comparison, shows_noise);
    return report_end(report);
}

static int print_changes(struct analysis *sides[FLAME_SIDES])
{
    bool is_page = sides[FLAME_NEW]->options.format == FORMAT_HTML;
    for (unsigned side = 0; side < FLAME_SIDES; side++) {
        if (is_page)
            page_flames_attach(sides[side]);
        profile_run(sides[side], &settings);
    }
    struct profile *old = profile_create(sides[FLAME_OLD], &settings, sides[FLAME_NEW]);
    struct profile *new = profile_create(sides[FLAME_NEW], &settings, sides[FLAME_OLD]);
    struct comparison comparison = comparison_create(old, new);
    int status = is_page ? diff_page_write(&comparison) : print_report(sides, &comparison);
    comparison_free(&comparison);
    profile_destroy(old);
    profile_destroy(new);
    return status;
}

static int run(const struct invocation *call)
{
    const struct report_options *common = call->options;
    bool is_picture = common->format == FORMAT_SVG || common->format == FORMAT_FOLDED;
    if (call->operand_count == 1 && !(is_given(windows[FLAME_OLD]) && is_given(windows[FLAME_NEW])))
        message_fail("diff needs two traces, or one with --old-timespan and --new-timespan");
    if (common->metric && !is_picture)
        message_fail("--metric chooses what the flame graph shows; give -f svg or -f folded too");
    struct analysis *sides[FLAME_SIDES];
    sides[FLAME_OLD] = open_side(call, FLAME_OLD);
    sides[FLAME_NEW] = open_side(call, FLAME_NEW);
    const struct metric *metric = common->metric ?: metric_named("allocated_bytes");
    int status = is_picture ? draw_flame_graph(sides, metric) : print_changes(sides);
    analysis_close(sides[FLAME_OLD]);
    analysis_close(sides[FLAME_NEW]);
    return status;
}

COMMAND(.name = "diff", .group = GROUP_SHARING, .operands = "OLD [NEW]", .run = run,
        .summary = "What changed between two traces, or two windows of one",
        .description =
            "Compares the totals, resident memory, heap sites, locks, zones and frames. They are "
            "matched by name, so rebuilds and address randomisation do not matter. Differences "
            "that two runs of one program could show are set apart as noise.\n\n"
            "With -f svg it draws a differential flame graph: red has grown, and blue has shrunk. "
            "With -f html it writes both as one page.",
        .options = options, .formats = "text|json|csv|svg|folded|html", .takes_metric = true,
        .sort_by = {change_columns},
        .examples = {
            {"holdup diff before.holdup after.holdup", "See what a change did"},
            {"holdup diff app.holdup --old-timespan 10s-20s --new-timespan 50s-60s",
             "Compare two windows of one run"},
            {"holdup diff before.holdup after.holdup -f svg --metric blocked_ns -o blame.svg",
             "Draw the change in who keeps others waiting"},
        })
