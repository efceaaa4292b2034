// The heap report's distributions of sizes and lifetimes.
#include "tools/report/heap/sections.h"

enum { BAR_CELLS = 30, MOST_TEXT_ROWS = 16 };

struct bucket_row {
    uint64_t from, below, count;
    double share;
    const char *bar;
};

#define BUCKET_COLUMNS(unit, kind_of_bound, count_title)                                         \
    {                                                                                            \
        {"from_" unit, offsetof(struct bucket_row, from), sizeof(uint64_t), kind_of_bound,       \
         .title = "from"},                                                                       \
            {"below_" unit, offsetof(struct bucket_row, below), sizeof(uint64_t), kind_of_bound, \
             .title = "below"},                                                                  \
            COLUMN(struct bucket_row, count, COLUMN_COUNT, count_title, .estimated = true),      \
            COLUMN(struct bucket_row, share, COLUMN_SHARE, "share"),                             \
            COLUMN(struct bucket_row, bar, COLUMN_STRING, "", .text_only = true), {0},           \
    }

static const struct column size_columns[] = BUCKET_COLUMNS("bytes", COLUMN_BYTES, "allocs");
static const struct column lifetime_columns[] = BUCKET_COLUMNS("ns", COLUMN_TIME, "frees");

static uint64_t least_value_of(unsigned bucket)
{
    if (bucket >= HEAP_BUCKETS)
        return TABLE_UNKNOWN;
    return bucket ? UINT64_C(1) << (bucket - 1) : 0;
}

// Text joins neighbouring buckets where there are many.
static size_t make_rows(const uint64_t *counts, bool join, struct bucket_row *rows)
{
    unsigned first = 0, end = HEAP_BUCKETS;
    size_t count = 0;
    while (first < end && !counts[first])
        first++;
    while (first < end && !counts[end - 1])
        end--;
    unsigned width = join ? (end - first + MOST_TEXT_ROWS - 1) / MOST_TEXT_ROWS : 1;
    for (unsigned bucket = first; bucket < end; bucket += width) {
        struct bucket_row row = {.from = least_value_of(bucket),
                                 .below = least_value_of(bucket + width)};
        for (unsigned each = bucket; each < LESSER(bucket + width, end); each++)
            row.count += counts[each];
        if (row.count)
            rows[count++] = row;
    }
    return count;
}

static void print_distribution(struct report *report, const char *name,
                               const struct column *columns, const uint64_t *counts)
{
    static const char bar[BAR_CELLS + 1] = "##############################";
    struct bucket_row rows[HEAP_BUCKETS];
    size_t count = make_rows(counts, report->format == FORMAT_TEXT, rows);
    double total = 0, most = 0;
    for (size_t index = 0; index < count; index++) {
        total += (double)rows[index].count;
        most = GREATER(most, (double)rows[index].count);
    }
    for (struct bucket_row *row = rows; row < rows + count; row++) {
        row->share = (double)row->count / total;
        row->bar = bar + BAR_CELLS - (size_t)((double)row->count / most * BAR_CELLS + 0.5);
    }
    table_print(report, &(struct table){name, columns, rows, count, sizeof *rows,
                                        .top = HEAP_BUCKETS, .indent = 2, .if_empty = "None."});
}

void heap_distributions_print(struct report *report)
{
    const struct heap_pool *pool = &heap_results(report->analysis)->pools.items[0];
    const char *scope = report->options->match ? ", of all sites" : "";
    report_heading(report, "Sizes%s", scope);
    report_explain(report,
                   "How many blocks were taken from malloc, by the size that was asked for. "
                   "Pools of the API are left out.");
    print_distribution(report, "sizes", size_columns, pool->sizes);
    report_heading(report, "Lifetimes%s", scope);
    report_explain(report, "The time from allocation to free, of the blocks that were freed. It "
                           "includes the recorder's own time, so the shortest are overstated.");
    print_distribution(report, "lifetimes", lifetime_columns, pool->lifetimes);
}
