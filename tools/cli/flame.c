// holdup flame: a flame graph or folded stacks, for one metric.
#include <stdlib.h>
#include <string.h>

#include "tools/cli/framework/command.h"
#include "tools/report/flame/svg.h"
#include "tools/report/report.h"

static bool inverted, lines;
static const char *pool, *kind;

static const struct command_option options[] = {
    {"inverted", .flag = &inverted, .help = "Grow from the callers that matter outward"},
    {"lines", .flag = &lines, .help = "Keep the lines of a function apart"},
    {"pool", .value = "NAME", .text = &pool,
     .help = "Show this pool of the API in place of malloc"},
    {"kind", .value = "NAME", .text = &kind, .help = "Show only this kind of sample"},
    {0},
};

static void draw(struct report *report, const struct flame_tree *tree, const struct metric *metric)
{
    struct analysis *analysis = report->analysis;
    char *subtitle =
        string_format("%s, %s to %s: %s in all", basename(analysis->path),
                      human_time(analysis->from).text, human_time(analysis->to).text,
                      unit_of(metric->figure.name)->human(tree->nodes.items->width).text);
    flame_print_svg(report->out,
                    &(struct flame_picture){tree, metric, subtitle, inverted, {analysis}});
    free(subtitle);
}

// What a Sysprof capture, or a recording of the API alone, is weighed by where no metric is given.
static const char *const without_heap[] = {"samples", "zone_ns"};

static int run(const struct invocation *call)
{
    const struct metric *metric =
        call->options->metric ?: metric_named(kind ? "samples" : "allocations");
    const char *subset = weights_subset(metric, pool, kind);
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    bool may_choose =
        !call->options->metric && !subset && analysis->model->info.recorded == RECORD_API;
    metric_attach(metric, analysis);
    for (size_t index = 0; may_choose && index < COUNT_OF(without_heap); index++)
        metric_attach(metric_named(without_heap[index]), analysis);
    analysis_run(analysis);
    struct weights weights = weights_collect(analysis, metric, subset);
    for (size_t index = 0; may_choose && !weights.total && index < COUNT_OF(without_heap);
         index++) {
        weights_free(&weights);
        metric = metric_named(without_heap[index]);
        weights = weights_collect(analysis, metric, NULL);
    }
    if (!weights.total)
        weights_warn_of_empty(analysis, metric, "graph");
    struct flame_tree tree = {0};
    flame_tree_add(&tree, FLAME_NEW, analysis, &weights,
                   (inverted ? FLAME_INVERTED : 0) | (lines ? FLAME_WITH_LINES : 0));
    flame_tree_finish(&tree);

    struct report *report = report_begin(analysis);
    if (report->format == FORMAT_FOLDED) {
        report_explain(report, metric->explanation);
        flame_print_folded(report->out, &tree);
    } else {
        draw(report, &tree, metric);
    }
    int status = report_end(report);
    flame_tree_free(&tree);
    weights_free(&weights);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "flame", .group = GROUP_REPORTS, .operands = "FILE", .run = run,
        .summary = "Draw a flame graph, or write folded stacks",
        .description =
            "Merges call stacks and weighs them by a metric, by default allocations. wait_ns shows "
            "who waited for locks, and blocked_ns who kept them waiting.\n\n"
            "The SVG opens in a browser: click a frame to zoom, press / to search and Esc to "
            "reset. "
            "Folded stacks are for flamegraph.pl and speedscope.",
        .options = options, .formats = "svg|folded", .takes_metric = true,
        .examples = {{"holdup flame run.holdup -o churn.svg", "See who allocates most often"},
                     {"holdup flame run.holdup --metric blocked_ns -o blame.svg",
                      "See which holders keep other threads waiting"},
                     {"holdup flame run.holdup --metric leaked_bytes -f folded",
                      "Write the stacks of leaks for another tool"}})
