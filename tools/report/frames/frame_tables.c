#include "tools/report/frames/frame_tables.h"

#include <math.h>

#include "tools/model/ordering.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"
#include "tools/text/units.h"

enum { DETAILED_SETS = 3, TEXT_SLOWEST = 5, TEXT_OTHER_THREAD_ZONES = 3 };

struct set_row {
    const char *name;
    uint64_t count, over_budget;
    double over_budget_share, frames_per_s;
    uint64_t total_ns, min_ns, mean_ns, p50_ns, p90_ns, p99_ns, max_ns;
    uint64_t unbalanced;
    const struct set_breakdown *breakdown;
};

#define SET(member, ...) COLUMN(struct set_row, member, __VA_ARGS__)
const struct column frame_set_columns[] = {
    SET(name, COLUMN_STRING, "set"),
    SET(count, COLUMN_COUNT, "frames"),
    SET(over_budget, COLUMN_COUNT, "over"),
    SET(over_budget_share, COLUMN_SHARE, "share", .optional = true),
    SET(frames_per_s, COLUMN_REAL, "per s"),
    SET(total_ns, COLUMN_TIME),
    SET(min_ns, COLUMN_TIME, "min", .optional = true),
    SET(mean_ns, COLUMN_TIME, "mean", .optional = true),
    SET(p50_ns, COLUMN_TIME, "p50"),
    SET(p90_ns, COLUMN_TIME, "p90", .optional = true),
    SET(p99_ns, COLUMN_TIME, "p99"),
    SET(max_ns, COLUMN_TIME, "max"),
    SET(unbalanced, COLUMN_COUNT, "unbalanced", .hide_empty = true),
    {0},
};

struct share_row {
    const char *name; // NULL for the time outside all zones.
    const char *label;
    uint64_t slow_mean_ns, usual_mean_ns;
    int64_t extra_ns;
    uint64_t slow_mean_wait_ns;
};

#define SHARE(member, ...) COLUMN(struct share_row, member, __VA_ARGS__)
static const struct column share_columns[] = {
    SHARE(name, COLUMN_STRING),
    SHARE(label, COLUMN_STRING, "zone", .text_only = true),
    SHARE(slow_mean_ns, COLUMN_TIME, "per slow frame"),
    SHARE(usual_mean_ns, COLUMN_TIME, "per other frame"),
    SHARE(extra_ns, COLUMN_TIME_CHANGE, "difference"),
    SHARE(slow_mean_wait_ns, COLUMN_TIME, "waited", .hide_empty = true),
    {0},
};

struct frame_row {
    uint32_t pid;
    uint64_t number, start_ns, duration_ns, wait_ns, zone_ns;
    const char *zone;
};

#define FRAME(member, ...) COLUMN(struct frame_row, member, __VA_ARGS__)
static const struct column frame_columns[] = {
    FRAME(pid, COLUMN_ID),
    FRAME(number, COLUMN_ID, "frame"),
    FRAME(start_ns, COLUMN_TIME, "from"),
    FRAME(duration_ns, COLUMN_TIME, "took"),
    FRAME(wait_ns, COLUMN_TIME, "waited", .hide_empty = true),
    FRAME(zone, COLUMN_STRING, "longest zone", .hide_empty = true),
    FRAME(zone_ns, COLUMN_TIME, "its self time", .hide_empty = true),
    {0},
};

static struct share_row make_share_row(const struct set_breakdown *set,
                                       const struct frame_share *share, const char *name)
{
    uint64_t slow = share->slow_ns / set->slow_frames;
    uint64_t usual = set->usual_frames ? share->usual_ns / set->usual_frames : 0;
    return (struct share_row){name,
                              name ?: "[no zone]",
                              slow,
                              set->usual_frames ? usual : TABLE_UNKNOWN,
                              (int64_t)(slow - usual),
                              share->slow_wait_ns / set->slow_frames};
}

static void print_shares(struct report *report, const struct set_row *row, bool other_threads)
{
    const struct set_breakdown *set = row->breakdown;
    ARRAY(struct share_row) rows = {0};
    ARRAY_FOR_EACH (share, &set->shares)
        if (share->other_threads == other_threads && share->slow_ns)
            *ARRAY_ADD(&rows) =
                make_share_row(set, share, zones_name_text(report->analysis->catalog, share->name));
    if (rows.count && other_threads)
        report_heading(report, "What other threads did meanwhile");
    if (rows.count && !other_threads) {
        *ARRAY_ADD(&rows) = make_share_row(set, &set->outside_zones, NULL);
        if (report->options->zone)
            rows.items[rows.count - 1].label = "[outside --zone]";
        report_heading(report, "Where the %s slow frame%s of '%s' spent %s time",
                       human_exact(set->slow_frames).text, plural(set->slow_frames), row->name,
                       set->slow_frames == 1 ? "its" : "their");
    }
    table_print(report, &(struct table){other_threads ? "other_thread_zones" : "slow_zones",
                                        share_columns, TABLE_ROWS(&rows), .sort = "extra_ns",
                                        .top = other_threads ? TEXT_OTHER_THREAD_ZONES : 0});
    ARRAY_FREE(&rows);
}

static void print_slowest(struct report *report, const struct set_row *row)
{
    ARRAY(struct frame_row) rows = {0};
    ARRAY_FOR_EACH (frame, &row->breakdown->slowest)
        if (report->json || rows.count < TEXT_SLOWEST)
            *ARRAY_ADD(&rows) = (struct frame_row){
                frame->pid,
                frame->number,
                frame->start,
                frame->duration,
                frame->wait_ns,
                frame->zone_ns,
                frame->zone_ns ? zones_name_text(report->analysis->catalog, frame->zone_name)
                               : NULL};
    if (rows.count)
        report_heading(report, "Slowest frames of '%s'", row->name);
    table_print(report, &(struct table){"slowest", frame_columns, TABLE_ROWS(&rows)});
    ARRAY_FREE(&rows);
}

static void print_details(struct report *report, const void *row, void *context)
{
    (void)context;
    print_shares(report, row, false);
    print_shares(report, row, true);
    print_slowest(report, row);
}

static struct set_row make_set_row(struct analysis *analysis, const struct frame_set *set,
                                   const struct breakdown *breakdown)
{
    static const struct set_breakdown no_breakdown;
    const struct distribution *times = &set->durations;
    uint64_t unknown = times->count ? 0 : TABLE_UNKNOWN;
    if (set->over_budget_is_estimate)
        analysis_warn(analysis, "Frames that the flight ring has overwritten are known to within "
                                "3%%, so the number over the budget is an estimate.");
    return (struct set_row){
        .name = frames_set_name(analysis->catalog, set->name),
        .count = times->count,
        .over_budget = set->over_budget,
        .over_budget_share = times->count ? (double)set->over_budget / (double)times->count : NAN,
        .frames_per_s = times->sum ? (double)times->count * 1e9 / (double)times->sum : NAN,
        .total_ns = times->sum,
        .min_ns = unknown ?: times->least,
        .mean_ns = unknown ?: distribution_mean(times),
        .p50_ns = unknown ?: distribution_percentile(times, 50),
        .p90_ns = unknown ?: distribution_percentile(times, 90),
        .p99_ns = unknown ?: distribution_percentile(times, 99),
        .max_ns = unknown ?: times->most,
        .unbalanced = set->unbalanced,
        .breakdown = breakdown_of(breakdown, set->name) ?: &no_breakdown,
    };
}

static int compare_sets(const void *left, const void *right)
{
    const struct set_row *a = left, *b = right;
    return COMPARE(b->over_budget, a->over_budget) ?: COMPARE(b->count, a->count);
}

static void explain(struct report *report)
{
    report_explain(
        report,
        "N marks of a set bound N - 1 frames; a start and its end bound one. A frame counts if it "
        "lies wholly in the timespan, and is over the budget if it is longer. The rate is frames "
        "per second of frame time, so gaps between an end and the next start do not lower it. "
        "'unbalanced' counts starts and ends without a partner.");
    report_explain(
        report,
        "For slow frames, each zone's mean self time on the thread that began the frame stands "
        "beside its mean in the frames that kept the budget: the difference shows what made them "
        "slow. Lock waits are part of a zone's time, and are not seen outside zones.");
}

void frame_tables_print(struct report *report, const struct breakdown *breakdown,
                        uint64_t budget_ns)
{
    struct analysis *analysis = report->analysis;
    ARRAY(struct set_row) rows = {0};
    ARRAY_FOR_EACH (set, frames_sets(model_part(analysis->model, PART_FRAMES)))
        *ARRAY_ADD(&rows) = make_set_row(analysis, set, breakdown);
    ARRAY_SORT(&rows, compare_sets);
    if (rows.count)
        report_heading(report, "Frames, against a budget of %s", human_time(budget_ns).text);
    else
        report_no_events(report, "frames", "HOLDUP_FRAME_MARK()");
    explain(report);
    if (report->json)
        json_number(report->json, "budget_ns", budget_ns);
    table_print(report,
                &(struct table){"sets", frame_set_columns, TABLE_ROWS(&rows), .is_main = true,
                                .details = report->json ? print_details : NULL});
    size_t detailed = 0;
    ARRAY_FOR_EACH (row, &rows)
        if (report->format == FORMAT_TEXT && (row->over_budget || !detailed) &&
            report_matches(report->options, row->name) && detailed++ < DETAILED_SETS)
            print_details(report, row, NULL);
    ARRAY_FREE(&rows);
}
