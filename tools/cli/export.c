// holdup export: a trace in the format of another tool.
#include <string.h>
#include <unistd.h>

#include "tools/cli/framework/command.h"
#include "tools/report/export/chrome.h"
#include "tools/report/export/compressed.h"
#include "tools/report/export/heaptrack.h"
#include "tools/report/export/pprof.h"
#include "tools/report/metrics/weights.h"
#include "tools/report/repeatable.h"
#include "tools/report/report.h"
#include "tools/report/sysprof/export.h"

static unsigned holds = HOLDS_ALL;
static const char *pool, *kind;
static struct string_list labels;

static const struct command_option options[] = {
    {"holds", .choice = &holds, .choices = CHROME_HOLD_NAMES,
     .help = "For chrome: every hold, those that kept somebody waiting, or none"},
    {"label", .list = &labels, .value = "KEY=VALUE",
     .help = "For pprof: a label for every sample, such as the host; may be repeated"},
    {"pool", .text = &pool, .value = "NAME",
     .help = "For pprof: a pool of the API, in place of malloc"},
    {"kind", .text = &kind, .value = "NAME", .help = "For pprof: one kind of sample"},
    {0},
};

static void check_options(const struct report_options *common)
{
    if (common->format != FORMAT_PPROF && (common->metric || labels.count || pool || kind))
        message_fail("--metric, --label, --pool and --kind need --format pprof");
    if (common->format != FORMAT_CHROME && holds != HOLDS_ALL)
        message_fail("--holds needs --format chrome");
    for (size_t index = 0; index < labels.count; index++) {
        const char *equals = strchr(labels.items[index], '=');
        if (!equals || equals == labels.items[index] || !equals[1])
            message_fail("--label '%s': expected KEY=VALUE", labels.items[index]);
    }
}

static const char *explanation_of(enum report_format format, const struct metric *metric)
{
    if (format == FORMAT_PPROF)
        return metric->explanation;
    if (format == FORMAT_CHROME)
        return "Each thread has its zones and lock waits, and lanes of its own for holds, from "
               "which "
               "arrows lead to the waiters. Fibers, frames and GPU contexts appear as threads. "
               "Single allocations and whole stacks are left out.";
    if (format == FORMAT_SYSPROF)
        return "Zones, waits and frames are marks, grouped by thread. Samples have no "
               "weights, and their frames are names alone. Holds and allocations are left out.";
    return "heaptrack sees the blocks of malloc, but no pools, threads or locks. Blocks from "
           "before "
           "the timespan are live in it without counting as allocations.";
}

static int run(const struct invocation *call)
{
    const struct report_options *common = call->options;
    struct chrome_settings chrome = {.holds = holds};
    check_options(common);
    const struct metric *metric = common->metric ?: metric_named("allocated_bytes");
    struct pprof_settings pprof = {metric, weights_subset(metric, pool, kind), labels};
    bool is_timeline = common->format == FORMAT_CHROME || common->format == FORMAT_SYSPROF;
    struct analysis *analysis =
        (is_timeline ? analysis_open_repeatable : analysis_open)(call->operands[0], common);
    struct report *report = report_begin(analysis);
    enum compression compression =
        common->format == FORMAT_PPROF ? COMPRESSION_GZIP : compression_of_path(common->output);
    if ((compression != COMPRESSION_NONE || common->format == FORMAT_SYSPROF) &&
        isatty(fileno(report->out)))
        message_fail("this export is binary; give it a file with -o");
    report_explain(report, explanation_of(common->format, pprof.metric));

    FILE *out = compressed_open(report->out, compression);
    if (is_timeline) {
        struct analysis *first_pass = analysis_open(call->operands[0], common);
        chrome_learn_lock_names(&chrome, first_pass);
        analysis_close(first_pass);
        (common->format == FORMAT_CHROME ? chrome_export : sysprof_export)(out, analysis, &chrome);
        chrome_settings_free(&chrome);
    } else if (common->format == FORMAT_PPROF) {
        metric_attach(metric, analysis);
        analysis_run(analysis);
        pprof_export(out, analysis, &pprof);
    } else {
        heaptrack_export(out, analysis);
    }
    fclose(out);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "export", .group = GROUP_SHARING, .operands = "FILE", .run = run,
        .summary = "Convert a trace for Perfetto, Tracy, pprof, heaptrack or Sysprof",
        .description =
            "chrome: a timeline of zones, waits, holds and counters, with an arrow from each "
            "holder "
            "to its waiter, for Perfetto's UI and Tracy's importer.\n\n"
            "pprof: the profile that holds --metric (allocated_bytes unless given): heap, waits, "
            "holds, blame, zones or samples. Profiles of several hosts merge with pprof itself.\n\n"
            "heaptrack: every allocation, for heaptrack_print and heaptrack's GUI.\n\n"
            "sysprof: zones, waits, frames, counters, messages and samples, for Sysprof's "
            "viewer.\n\n"
            "Without --format, the output's name chooses: NAME.pb.gz is pprof, heaptrack.NAME.zst "
            "is heaptrack, NAME.syscap is sysprof, and NAME.json is chrome. A name that ends in "
            ".gz or .zst is compressed "
            "so; pprof is always gzipped.",
        .options = options, .formats = "chrome|pprof|heaptrack|sysprof", .takes_metric = true,
        .compresses = true, .omitted = WITHOUT_TOP,
        .examples = {{"holdup export app.holdup -f chrome -t 2s-3s -o app.json",
                      "Open one second in Perfetto"},
                     {"holdup export app.holdup -f pprof --metric blocked_ns -o blame.pb.gz",
                      "See in pprof who kept others waiting"},
                     {"holdup export app.holdup -f heaptrack -o heaptrack.app.zst",
                      "Browse the heap in heaptrack_gui"}})
