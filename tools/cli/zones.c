// holdup zones: where the time of a program's zones went.
#include "tools/cli/framework/command.h"
#include "tools/report/zones/slowest_print.h"
#include "tools/report/zones/unbalanced.h"
#include "tools/report/zones/zone_tables.h"

enum { USUAL_SLOWEST = 3 };
#define NOT_GIVEN UINT64_MAX

static unsigned view = VIEW_BY_NAME;
static uint64_t slowest_count = NOT_GIVEN;

static const struct command_option options[] = {
    {"by", .choice = &view, .choices = ZONE_VIEW_NAMES,
     .help = "Sum up by name, by the path of nested zones, or by source location"},
    {"slowest", .count = &slowest_count,
     .help = "Show this many of the slowest instances of --zone (3 unless given), or of all "
             "outermost zones; 0 for all"},
    {0},
};

static int run(const struct invocation *call)
{
    if (view == VIEW_TREE && call->options->sort)
        message_fail("a tree is ordered by total time; --sort needs --by name or --by location");
    bool asked_for_slowest = slowest_count != NOT_GIVEN;
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    struct zones *zones = zone_tables_attach(analysis);
    locks_ignore_order(model_part(analysis->model, PART_LOCKS));
    struct slowest *slowest = NULL;
    if (asked_for_slowest || call->options->zone)
        slowest =
            slowest_create(analysis->model, asked_for_slowest ? slowest_count : USUAL_SLOWEST);
    analysis_run(analysis);

    struct report *report = report_begin(analysis);
    const char *telling_zone = NULL;
    if (!asked_for_slowest || report->format != FORMAT_CSV)
        telling_zone = zone_tables_print(report, zones, view);
    unbalanced_zones_print(report, zones);
    if (slowest) {
        slowest_print(report, slowest_instances(slowest));
        slowest_destroy(slowest);
    } else if (telling_zone) {
        report_blank_line(report);
        report_line(report, 0, STYLE_DIM, "Add --zone '%s' for its slowest instances.",
                    telling_zone);
    }
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "zones", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "Time, allocations and waits by zone",
        .description =
            "Lists the zones that the program marked with HOLDUP_ZONE: how often each ran, its "
            "total and self time, its percentiles, and the allocations and waits that the "
            "hooks saw inside it.\n\n"
            "With --zone, only that zone and the zones nested in it count, and its slowest "
            "instances follow: their text, which nested zone allocated, and who held each lock "
            "that they waited for. With --slowest, CSV lists those instances.",
        .options = options, .formats = "text|json|csv", .sort_by = {zone_columns},
        .examples = {
            {"holdup zones app.holdup --by tree", "See how the zones nest"},
            {"holdup zones app.holdup --zone request", "Explain the slowest requests"},
            {"holdup zones app.holdup --sort wait_ns", "Find the zones that wait for locks"}})
