// The heap report's tables of sites.
#include "tools/report/heap/keepers.h"
#include "tools/report/heap/sections.h"
#include "tools/report/stack.h"

enum { RANKED_ROWS = 5 };

struct site_row {
    uint32_t stack;
    const char *pool, *suppressed;
    struct heap_figures figures;
    double peak_share, growth_bytes_per_s;
    uint64_t largest_bytes, mean_lifetime_ns, oldest_age_ns, mean_age_ns, newest_age_ns;
};

struct site_rows {
    ARRAY(struct site_row) list;
};

#define SITE(...) COLUMN(struct site_row, __VA_ARGS__)
#define SITE_FIGURE(...) FIGURE(struct site_row, __VA_ARGS__)

const struct column heap_site_columns[] = {
    SITE_FIGURE(allocations, COLUMN_COUNT, "allocs", .estimated = true),
    SITE_FIGURE(allocated_bytes, COLUMN_BYTES, "bytes", .estimated = true),
    SITE_FIGURE(allocated_bytes_error, COLUMN_BYTES, "+/-", .hide_empty = true),
    SITE_FIGURE(temporary_allocations, COLUMN_COUNT, "temporary", .estimated = true),
    SITE_FIGURE(peak_bytes, COLUMN_BYTES, "at peak", .estimated = true),
    SITE_FIGURE(leaked_bytes, COLUMN_BYTES, "leaked", .estimated = true),
    SITE_FIGURE(leaked_allocations, COLUMN_COUNT),
    SITE(growth_bytes_per_s, COLUMN_BYTE_RATE, "growth", .estimated = true, .optional = true,
         .hide_empty = true),
    SITE(peak_share, COLUMN_SHARE),
    SITE_FIGURE(frees, COLUMN_COUNT),
    SITE_FIGURE(reallocations, COLUMN_COUNT),
    SITE_FIGURE(initial_bytes, COLUMN_BYTES),
    SITE(largest_bytes, COLUMN_BYTES),
    SITE(mean_lifetime_ns, COLUMN_TIME),
    SITE(oldest_age_ns, COLUMN_TIME),
    SITE(mean_age_ns, COLUMN_TIME),
    SITE(newest_age_ns, COLUMN_TIME),
    SITE(suppressed, COLUMN_STRING),
    SITE_FIGURE(suppressed_bytes, COLUMN_BYTES),
    SITE_FIGURE(allocations_error, COLUMN_COUNT),
    SITE_FIGURE(peak_bytes_error, COLUMN_BYTES),
    SITE_FIGURE(leaked_bytes_error, COLUMN_BYTES),
    SITE(pool, COLUMN_STRING, "pool", .hide_empty = true),
    SITE(stack, COLUMN_STACK, "site"),
    SITE_FIGURE(unreachable_bytes, COLUMN_BYTES),
    SITE_FIGURE(unreachable_allocations, COLUMN_COUNT),
    {0},
};

static const struct column peak_columns[] = {
    SITE_FIGURE(peak_bytes, COLUMN_BYTES, "at peak", .estimated = true),
    SITE_FIGURE(peak_bytes_error, COLUMN_BYTES, "+/-", .hide_empty = true),
    SITE(peak_share, COLUMN_SHARE, "share"),
    SITE(pool, COLUMN_STRING, "pool", .hide_empty = true),
    SITE(stack, COLUMN_STACK, "site"),
    {0},
};

#define LEAK_COLUMNS                                                                \
    SITE_FIGURE(leaked_bytes, COLUMN_BYTES, "leaked", .estimated = true),           \
        SITE_FIGURE(leaked_bytes_error, COLUMN_BYTES, "+/-", .hide_empty = true),   \
        SITE_FIGURE(leaked_allocations, COLUMN_COUNT, "blocks", .estimated = true), \
        SITE(oldest_age_ns, COLUMN_TIME, "oldest"),                                 \
        SITE(mean_age_ns, COLUMN_TIME, "mean age", .optional = true),               \
        SITE(newest_age_ns, COLUMN_TIME, "newest", .optional = true),               \
        SITE(pool, COLUMN_STRING, "pool", .hide_empty = true), SITE(stack, COLUMN_STACK, "site")

static const struct column leak_columns[] = {LEAK_COLUMNS, {0}};

static const struct column unreachable_columns[] = {
    SITE_FIGURE(unreachable_bytes, COLUMN_BYTES, "lost"),
    SITE_FIGURE(unreachable_allocations, COLUMN_COUNT, "blocks"),
    SITE(stack, COLUMN_STACK, "site"),
    {0},
};

static const struct column growth_columns[] = {
    SITE(growth_bytes_per_s, COLUMN_BYTE_RATE, "growth", .estimated = true),
    LEAK_COLUMNS,
    {0},
};

static struct site_row row_of(struct analysis *analysis, const struct heap_site *site)
{
    static const char *const reasons[] = {
        [HEAP_RUNTIME_OWNED] = "runtime", [HEAP_SUPPRESSED_BY_USER] = "file"};
    uint64_t all_peaks = heap_results(analysis)->pools.items[site->pool].figures.peak_bytes;
    bool has_live = site->figures.leaked_allocations || site->figures.suppressed_allocations;
    return (struct site_row){
        .stack = site->stack,
        .pool = heap_pool_name(analysis, site->pool),
        .suppressed = reasons[site->suppression],
        .figures = heap_shown_figures(analysis, site->figures),
        .peak_share = all_peaks ? (double)site->figures.peak_bytes / (double)all_peaks : 0,
        .growth_bytes_per_s = site->growth.bytes_per_s,
        .largest_bytes = site->largest_size,
        .mean_lifetime_ns = site->figures.frees ? site->mean_lifetime_ns : TABLE_UNKNOWN,
        .oldest_age_ns = has_live ? site->oldest_age_ns : TABLE_UNKNOWN,
        .mean_age_ns = has_live ? site->mean_age_ns : TABLE_UNKNOWN,
        .newest_age_ns = has_live ? site->newest_age_ns : TABLE_UNKNOWN,
    };
}

// A NULL `wanted` takes all.
static struct site_rows rows_where(struct analysis *analysis,
                                   bool (*wanted)(const struct heap_site *))
{
    const struct heap_summary *summary = heap_results(analysis);
    struct site_rows rows = {0};
    for (size_t index = 0; index < summary->sites.count; index++) {
        const struct heap_site *site = &summary->sites.items[index];
        if (wanted && !wanted(site))
            continue;
        const char *pool = heap_pool_name(analysis, site->pool);
        if (!analysis->options.match || stack_matches(analysis, site->stack) ||
            (pool && report_matches(&analysis->options, pool)))
            *ARRAY_ADD(&rows.list) = row_of(analysis, site);
    }
    return rows;
}

static const char *why_empty(const struct analysis *analysis)
{
    if (!(analysis->model->info.recorded & RECORD_HEAP))
        return "None was recorded.";
    return analysis->options.match ? "No site passes --match." : "Nothing was allocated.";
}

static void print_keepers(struct report *report, const void *item, void *unused)
{
    const struct site_row *row = item;
    (void)unused;
    keepers_print(report, row->pool ? 0 : row->stack);
}

void heap_sites_print(struct report *report, const char *name, size_t top)
{
    struct site_rows rows = rows_where(report->analysis, NULL);
    table_print(report, &(struct table){name, heap_site_columns, TABLE_ROWS(&rows.list),
                                        .sort = "allocations", .is_main = true, .is_filtered = true,
                                        .top = top, .always_top = top > 0, .indent = 2,
                                        .if_empty = why_empty(report->analysis),
                                        .details = report->json ? print_keepers : NULL});
    ARRAY_FREE(&rows.list);
}

void heap_sites_print_by(struct report *report, const char *name, const char *const *sorts,
                         size_t count)
{
    struct site_rows rows = rows_where(report->analysis, NULL);
    json_begin_array(report->json, name);
    for (size_t index = 0; index < count; index++)
        table_print(report, &(struct table){NULL, heap_site_columns, TABLE_ROWS(&rows.list),
                                            .sort = sorts[index], .is_main = true,
                                            .is_filtered = true, .details = print_keepers});
    json_end_array(report->json);
    ARRAY_FREE(&rows.list);
}

static bool is_growing(const struct heap_site *site)
{
    return site->growth.bytes_per_s > 0;
}

static bool is_in_peak(const struct heap_site *site)
{
    return site->figures.peak_bytes > 0;
}

static bool is_lost(const struct heap_site *site)
{
    return site->figures.unreachable_allocations > 0;
}

static bool is_leaking(const struct heap_site *site)
{
    return site->figures.leaked_allocations > 0;
}

static const struct ranking {
    const char *heading;
    bool (*wanted)(const struct heap_site *);
    const struct column *columns;
    const char *explanation;
} rankings[] = {
    {"Unreachable", is_lost, unreachable_columns,
     "Blocks to which a leak check found no chain of pointers from a global, a stack, a register "
     "or a mapping. Any word that points into a block counts, so a stale one can hide a leak."},
    {"Still growing", is_growing, growth_columns,
     "Growth counts only where the least that a site holds has kept rising to the end, so a cache "
     "that has filled is not here, however large it is. A leak has blocks of every age, from the "
     "site's first use to just now. A container that is still filling looks the same."},
    {"At the peak", is_in_peak, peak_columns,
     "What each site held at the moment when its process's heap was largest, which need not be the "
     "site's own largest moment. The share is of all sites in the same pool."},
    {"Leaked", is_leaking, leak_columns,
     "Blocks that were live when their process, or the window, ended. This includes what a "
     "program keeps on purpose; --leak-check tells the two apart. Ages are at that "
     "moment."},
};

void heap_rankings_print(struct report *report)
{
    for (const struct ranking *each = rankings; each < rankings + COUNT_OF(rankings); each++) {
        struct site_rows rows = rows_where(report->analysis, each->wanted);
        if (rows.list.count) {
            report_heading(report, "%s", each->heading);
            report_explain(report, each->explanation);
            table_print(
                report,
                &(struct table){NULL, each->columns, TABLE_ROWS(&rows.list),
                                .sort = each->columns[0].name, .is_main = true, .is_filtered = true,
                                .top = RANKED_ROWS, .indent = 2,
                                .details = each->wanted == is_leaking || each->wanted == is_growing
                                               ? print_keepers
                                               : NULL});
        }
        ARRAY_FREE(&rows.list);
    }
}
