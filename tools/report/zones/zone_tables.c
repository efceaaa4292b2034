#include "tools/report/zones/zone_tables.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/locks/locks.h"
#include "tools/model/ordering.h"
#include "tools/model/zones/groups.h"
#include "tools/report/labels.h"
#include "tools/report/threads/story.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { LIST_ROWS = 20, TREE_ROWS = 40, TREE_MAX_INDENT = 12 };

struct zone_row {
    const char *name;
    char *label; // For text: the name indented, or the source location.
    uint32_t id, depth;
    uint64_t parent;
    uint64_t count, total_ns, self_ns;
    uint64_t min_ns, mean_ns, p50_ns, p90_ns, p99_ns, max_ns;
    uint64_t allocations, allocated_bytes, wait_ns;
    uint64_t self_allocations, self_allocated_bytes, self_wait_ns;
    uint64_t suspended_ns, partial, cpu_ns;
    const char *function, *file;
    uint64_t line;
    char *color;
};

typedef ARRAY(struct zone_row) zone_row_list;

#define ZONE(member, ...) COLUMN(struct zone_row, member, __VA_ARGS__)
#define ZONE_FIGURES                                                                               \
    ZONE(count, COLUMN_COUNT, "count"), ZONE(total_ns, COLUMN_TIME, "total"),                      \
        ZONE(self_ns, COLUMN_TIME, "self"), ZONE(min_ns, COLUMN_TIME), ZONE(mean_ns, COLUMN_TIME), \
        ZONE(p50_ns, COLUMN_TIME, "p50"), ZONE(p90_ns, COLUMN_TIME),                               \
        ZONE(p99_ns, COLUMN_TIME, "p99", .optional = true),                                        \
        ZONE(max_ns, COLUMN_TIME, "max", .optional = true),                                        \
        ZONE(allocations, COLUMN_COUNT, "allocs", .estimated = true, .hide_empty = true),          \
        ZONE(allocated_bytes, COLUMN_BYTES, "bytes", .estimated = true, .hide_empty = true,        \
             .optional = true),                                                                    \
        ZONE(wait_ns, COLUMN_TIME, "waited", .hide_empty = true),                                  \
        ZONE(cpu_ns, COLUMN_TIME, "~CPU", .hide_empty = true, .optional = true),                   \
        ZONE(self_allocations, COLUMN_COUNT), ZONE(self_allocated_bytes, COLUMN_BYTES),            \
        ZONE(self_wait_ns, COLUMN_TIME),                                                           \
        ZONE(suspended_ns, COLUMN_TIME, "suspended", .hide_empty = true, .optional = true),        \
        ZONE(partial, COLUMN_COUNT, "partial", .hide_empty = true, .optional = true),              \
        ZONE(function, COLUMN_STRING), ZONE(file, COLUMN_STRING), ZONE(line, COLUMN_ID),           \
        ZONE(color, COLUMN_STRING)

const struct column zone_columns[] = {ZONE(name, COLUMN_STRING, "zone"), ZONE_FIGURES, {0}};

static const struct column location_columns[] = {
    ZONE(name, COLUMN_STRING, "zone"),
    ZONE_FIGURES,
    ZONE(label, COLUMN_STRING, "location", .text_only = true),
    {0},
};

static const struct column tree_columns[] = {
    ZONE(label, COLUMN_STRING, "zone", .text_only = true),
    ZONE(name, COLUMN_STRING),
    ZONE(id, COLUMN_ID),
    ZONE(parent, COLUMN_ID),
    ZONE(depth, COLUMN_ID),
    ZONE_FIGURES,
    {0},
};

struct zones *zone_tables_attach(struct analysis *analysis)
{
    model_attach(analysis->model, &locks_part);
    explain_zones(analysis->model);
    return model_attach(analysis->model, &zones_part);
}

// A checkpoint does not have it, and without perf events nothing tells it.
static uint64_t sampled_cpu_ns(const struct analysis *analysis, enum account_kind kind, uint32_t id)
{
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    const struct activity *account = account_of(analysis, kind, id);
    if (!threads || !threads->period_ns || threads->lacks & SAMPLING_LACKS_RUNNING ||
        analysis->from < analysis->model->checkpoint_time)
        return TABLE_UNKNOWN;
    return account ? account->total.time.cpu_ns : 0;
}

static struct zone_row make_row(const struct catalog *catalog, uint32_t name, uint32_t location,
                                const struct zone_totals *totals,
                                const struct distribution *durations)
{
    struct catalog_location place = catalog_location(catalog, location);
    return (struct zone_row){
        .name = zones_name_text(catalog, name),
        .count = totals->count,
        .total_ns = totals->total_ns,
        .self_ns = totals->self_ns,
        .min_ns = zone_percentile(totals, durations, 0),
        .mean_ns = durations->count ? distribution_mean(durations) : totals->longest_cut,
        .p50_ns = zone_percentile(totals, durations, 50),
        .p90_ns = zone_percentile(totals, durations, 90),
        .p99_ns = zone_percentile(totals, durations, 99),
        .max_ns = GREATER(durations->most, totals->longest_cut),
        .allocations = totals->costs.allocations,
        .allocated_bytes = totals->costs.allocated_bytes,
        .wait_ns = totals->costs.wait_ns,
        .self_allocations = totals->self_costs.allocations,
        .self_allocated_bytes = totals->self_costs.allocated_bytes,
        .self_wait_ns = totals->self_costs.wait_ns,
        .suspended_ns = totals->costs.suspended_ns,
        .partial = totals->count - durations->count,
        .function = name_or_null(catalog, place.function),
        .file = name_or_null(catalog, place.file),
        .line = place.line ?: TABLE_UNKNOWN,
        .color = place.color ? name_copy(color_text(place.color).text) : NULL,
    };
}

static zone_row_list list_rows(const struct analysis *analysis, const struct zones *zones,
                               enum zone_grouping by)
{
    const struct catalog *catalog = analysis->catalog;
    zone_row_list rows = {0};
    zone_group_list groups = zone_groups_collect(zones, by);
    ARRAY_FOR_EACH (group, &groups) {
        struct zone_row *row = ARRAY_ADD(&rows);
        *row = make_row(catalog, group->name, group->location, &group->totals, &group->durations);
        row->cpu_ns = by == ZONES_BY_LOCATION
                          ? sampled_cpu_ns(analysis, ACCOUNT_ZONE_LOCATION, group->location)
                          : sampled_cpu_ns(analysis, ACCOUNT_ZONE_NAME, group->name);
        row->label = by == ZONES_BY_LOCATION ? location_label(catalog, group->location) : NULL;
    }
    zone_groups_free(&groups);
    return rows;
}

struct tree {
    const struct analysis *analysis;
    const struct zones *zones;
    uint64_t *ranks; // By node: above 0 where it is shown, and never less than a child's.
    size_t left_out;
    zone_row_list rows;
};

static int compare_ranks(const void *left, const void *right, void *context)
{
    const uint64_t *ranks = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return COMPARE(ranks[b], ranks[a]) ?: COMPARE(a, b);
}

// Keeps the largest nodes that match, each with its ancestors, so the result is still a tree.
static void choose_nodes(struct tree *tree, const struct report_options *options, size_t limit)
{
    ARRAY(uint32_t) chosen = {0};
    for (uint32_t id = zones_node_count(tree->zones) - 1; id > 0; id--) {
        const struct zone_node *node = zones_node(tree->zones, id);
        if (node->totals.count &&
            report_matches(options, zones_name_text(tree->analysis->catalog, node->name)))
            tree->ranks[id] = GREATER(tree->ranks[id], node->totals.total_ns | 1);
        tree->ranks[node->parent] = GREATER(tree->ranks[node->parent], tree->ranks[id]);
        if (tree->ranks[id])
            *ARRAY_ADD(&chosen) = id;
    }
    if (chosen.count > limit) {
        qsort_r(chosen.items, chosen.count, sizeof *chosen.items, compare_ranks, tree->ranks);
        for (size_t index = limit; index < chosen.count; index++)
            tree->ranks[chosen.items[index]] = 0;
        tree->left_out = chosen.count - limit;
    }
    ARRAY_FREE(&chosen);
}

static void add_tree_row(void *context, uint32_t id)
{
    struct tree *tree = context;
    const struct zone_node *node = zones_node(tree->zones, id);
    if (!tree->ranks[id])
        return;
    struct zone_row *row = ARRAY_ADD(&tree->rows);
    *row = make_row(tree->analysis->catalog, node->name, node->location, &node->totals,
                    &node->durations);
    row->id = id;
    row->cpu_ns = sampled_cpu_ns(tree->analysis, ACCOUNT_ZONE_NODE, id);
    row->parent = node->parent ?: TABLE_UNKNOWN;
    row->depth = node->depth - 1;
    if (row->depth <= TREE_MAX_INDENT)
        row->label = string_format("%*s%.200s", 2 * (int)row->depth, "", row->name);
    else
        row->label =
            string_format("%*s[%u] %.200s", 2 * TREE_MAX_INDENT, "", row->depth, row->name);
}

static zone_row_list print_tree(struct report *report, const struct zones *zones)
{
    const struct report_options *options = report->options;
    struct tree tree = {report->analysis, zones,
                        .ranks = memory_zeroed(zones_node_count(zones), sizeof *tree.ranks)};
    size_t usual_limit = report->format == FORMAT_TEXT ? TREE_ROWS : SIZE_MAX;
    choose_nodes(&tree, options, report_top(options, usual_limit));
    zones_walk(zones, add_tree_row, NULL, &tree);
    free(tree.ranks);
    table_print(report,
                &(struct table){"zones", tree_columns, TABLE_ROWS(&tree.rows), .is_main = true,
                                .is_filtered = true, .top = SIZE_MAX,
                                .if_empty = options->match ? "Nothing passes --match." : NULL});
    if (tree.left_out)
        report_line(report, 0, STYLE_DIM, "... and %s smaller (--top 0 lists all)",
                    human_exact(tree.left_out).text);
    return tree.rows;
}

static zone_row_list print_list(struct report *report, const struct zones *zones, bool by_location)
{
    zone_row_list rows =
        list_rows(report->analysis, zones, by_location ? ZONES_BY_LOCATION : ZONES_BY_NAME);
    table_print(report, &(struct table){"zones", by_location ? location_columns : zone_columns,
                                        TABLE_ROWS(&rows), .sort = "total_ns", .is_main = true,
                                        .top = LIST_ROWS});
    return rows;
}

static bool has_zones(const struct zones *zones)
{
    for (uint32_t id = 1; id < zones_node_count(zones); id++)
        if (zones_node(zones, id)->totals.count)
            return true;
    return false;
}

// A zone that recurs, such as a request, says more than one that spans the program.
static bool is_more_telling(const struct zone_row *row, const struct zone_row *other)
{
    if (!other || (row->count > 1) != (other->count > 1))
        return !other || row->count > 1;
    return row->total_ns > other->total_ns;
}

const char *zone_tables_print(struct report *report, const struct zones *zones, enum zone_view view)
{
    static const char *const headings[] = {"Zones", "Zones, as they nest", "Zones by location"};
    if (has_zones(zones))
        report_heading(report, "%s", headings[view]);
    else
        report_no_events(report, "zones", "HOLDUP_ZONE(\"name\")");
    report_explain(
        report,
        "Times are wall-clock times, so they include sleeping, waiting and the time in which a "
        "fiber was suspended. Total time, allocations and waits include nested zones, and "
        "count recursion once; self time leaves nested zones out. An instance that is cut by the "
        "timespan or never ends is 'partial': it counts with the part that was seen, but enters "
        "the percentiles only where no instance was seen whole. Percentiles are interpolated. "
        "Work that a zone hands to another thread is not counted in it. CPU time is from samples, "
        "and for an ordinary user leaves out system calls.");
    zone_row_list rows = view == VIEW_TREE ? print_tree(report, zones)
                                           : print_list(report, zones, view == VIEW_BY_LOCATION);
    uint64_t recorded = report->analysis->model->info.recorded;
    if (rows.count && !(recorded & RECORD_HEAP))
        report_line(report, 0, STYLE_DIM, "Allocations were not recorded.");
    if (rows.count && !(recorded & RECORD_LOCKS))
        report_line(report, 0, STYLE_DIM, "Waits for pthread locks were not recorded.");
    const struct zone_row *telling = NULL;
    ARRAY_FOR_EACH (row, &rows) {
        telling = row->count && is_more_telling(row, telling) ? row : telling;
        free(row->label);
        free(row->color);
    }
    const char *name = telling ? telling->name : NULL;
    ARRAY_FREE(&rows);
    return name;
}
