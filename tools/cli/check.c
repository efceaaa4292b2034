#include <math.h>

#include "tools/cli/framework/command.h"
#include "tools/cli/profile_options.h"
#include "tools/report/compare/gate.h"

static const double default_tolerance_percent = 5;

static struct gate gate = {.tolerance_percent = NAN};
static struct profile_options settings = {PROFILE_SITE_FRAMES, FRAMES_DEFAULT_BUDGET_NS,
                                          .only_matching = true};
static const char *baseline_path;

static const char *add_limit(const char *text)
{
    return gate_add_limit(&gate, text);
}

static const struct command_option options[] = {
    {"max", .parse = add_limit, .value = "PATH=VALUE",
     .help = "The most that a figure may be; may be repeated"},
    {"baseline", .path = &baseline_path, .help = "A trace whose figures this one may not outgrow"},
    {"gate", .list = &gate.gated, .value = "PATH",
     .help = "Hold these figures to the baseline, in place of the usual ones; takes * and ?, and "
             "may be repeated"},
    {"tolerance", .percent = &gate.tolerance_percent,
     .help = "How far a figure may exceed the baseline's; 5 by default"},
    {"allow-incomplete", .flag = &gate.allows_incomplete,
     .help = "Let a trace pass although it is cut off, damaged or lacks events"},
    {"ignore-program", .list = &gate.ignored_programs, .value = "NAME",
     .help = "A program that need not have been recorded; takes * and ?, and may be repeated"},
    PROFILE_OPTIONS(&settings),
    {0},
};

static int run(const struct invocation *call)
{
    if (isnan(gate.tolerance_percent))
        gate.tolerance_percent = default_tolerance_percent;
    else if (!baseline_path)
        message_fail("--tolerance applies to a baseline; give --baseline FILE too");
    if (gate.gated.count && !baseline_path)
        message_fail("--gate applies to a baseline; give --baseline FILE too");
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    struct analysis *earlier = baseline_path ? analysis_open(baseline_path, call->options) : NULL;
    profile_run(analysis, &settings);
    if (earlier)
        profile_run(earlier, &settings);
    struct profile *profile = profile_create(analysis, &settings, earlier);
    struct profile *baseline = earlier ? profile_create(earlier, &settings, analysis) : NULL;

    struct report *report = report_begin(analysis);
    if (earlier)
        report_add_analysis(report, earlier);
    bool passed = gate_apply(report, &gate, profile, baseline);
    int status = report_end(report);
    if (earlier) {
        profile_destroy(baseline);
        analysis_close(earlier);
    }
    profile_destroy(profile);
    analysis_close(analysis);
    gate_free(&gate);
    return status ?: passed ? 0 : STATUS_LIMIT_EXCEEDED;
}

COMMAND(.name = "check", .group = GROUP_SHARING, .operands = "FILE", .run = run,
        .summary = "Hold a trace to limits or to a baseline, for CI",
        .description =
            "Exits with 1 where a limit is exceeded, and names the sites to blame. PATH names a "
            "number in the JSON of `holdup summary`, or any figure of `holdup diff`: a total such "
            "as "
            "resident.peak_bytes, or LIST.NAME.FIGURE, such as zones.parse.p50_ns, where NAME "
            "takes * and ?. "
            "Against a baseline, the allocations, the allocated, peak and leaked bytes, the peak "
            "of "
            "resident size, the lock acquisitions and waiting, and the medians of zones and frames "
            "are "
            "checked.\n\n"
            "A trace that is incomplete fails, as does one in which any program ran unrecorded, "
            "such as "
            "a static one. So do a limit on what was not recorded, and a timespan or filter that "
            "selects nothing. With no limit and no baseline, only these are checked.",
        .options = options, .formats = "text|json|csv", .shows_leaks = true,
        .examples = {
            {"holdup check test.holdup --max heap.leaked_bytes=1M --max locks.wait_ns=50ms",
             "Fail on a leak or on contention"},
            {"holdup check test.holdup --max 'zones.*.p99_ns=5ms'",
             "Fail where any zone has a slow tail"},
            {"holdup check test.holdup --baseline main.holdup --tolerance 10",
             "Fail where a total has grown by over a tenth"},
        })
