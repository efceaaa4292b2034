#include "tools/report/memory/sites.h"

#include <stdlib.h>

#include "tools/model/heap/heap.h"
#include "tools/model/memory/holdings.h"
#include "tools/report/heap/results.h"
#include "tools/report/heap/sections.h"
#include "tools/report/output/table.h"
#include "tools/report/stack.h"

enum { TEXT_SITES = 4, JSON_BLOCK_SITES = 100 };

uint64_t site_mean_size(const struct heap_site *site)
{
    return site->figures.allocated_bytes / GREATER(site->figures.allocations, 1);
}

uint64_t site_most_blocks(const struct heap_site *site)
{
    uint64_t size = site_mean_size(site);
    return GREATER(size ? site->figures.peak_bytes / size : 0, site->figures.leaked_allocations);
}

static uint64_t padding_of(const struct heap_site *site, enum allocator_kind allocator)
{
    uint64_t size = site_mean_size(site);
    return site->pool ? 0 : site_most_blocks(site) * (heap_padded_size(allocator, size) - size);
}

const struct heap_site *most_padded_site(const struct heap_summary *summary,
                                         enum allocator_kind allocator)
{
    const struct heap_site *most = NULL;
    ARRAY_FOR_EACH (site, &summary->sites)
        if (padding_of(site, allocator) > (most ? padding_of(most, allocator) : 0))
            most = site;
    return most;
}

static bool passes(struct report *report, uint32_t stack)
{
    return !report->options->match || stack_matches(report->analysis, stack);
}

struct block_row {
    uint64_t live_bytes, overhead_bytes;
    uint32_t stack;
};

void memory_block_sites_print(struct report *report, enum allocator_kind allocator)
{
    static const struct column columns[] = {
        COLUMN(struct block_row, live_bytes, COLUMN_BYTES, "live", .estimated = true),
        COLUMN(struct block_row, overhead_bytes, COLUMN_BYTES, "overhead", .estimated = true),
        COLUMN(struct block_row, stack, COLUMN_STACK, "site"),
        {0},
    };
    ARRAY(struct block_row) rows = {0};
    ARRAY_FOR_EACH (site, &heap_results(report->analysis)->sites)
        if (site->pool == 0 && (site->figures.peak_bytes || site->figures.leaked_allocations) &&
            passes(report, site->stack))
            *ARRAY_ADD(&rows) = (struct block_row){site->figures.peak_bytes,
                                                   padding_of(site, allocator), site->stack};
    if (rows.count) {
        report_heading(report, "Live blocks");
        report_explain(report, "At the peak of the heap, over all processes. A site's overhead is "
                               "worked out from the mean size of its blocks.");
    }
    table_print(report, &(struct table){"sites", columns, TABLE_ROWS(&rows), .sort = "live_bytes",
                                        .top = report->json ? JSON_BLOCK_SITES : TEXT_SITES,
                                        .always_top = true, .indent = 2});
    ARRAY_FREE(&rows);
}

struct mapping_row {
    uint64_t peak_bytes, final_bytes;
    double growth_bytes_per_s;
    const char *kind;
    uint32_t stack;
};

static void print_mappings(struct report *report, const struct model_process *process)
{
    static const struct column columns[] = {
        COLUMN(struct mapping_row, peak_bytes, COLUMN_BYTES, "at most"),
        COLUMN(struct mapping_row, final_bytes, COLUMN_BYTES, "at the end"),
        COLUMN(struct mapping_row, growth_bytes_per_s, COLUMN_BYTE_RATE, "growth",
               .hide_empty = true),
        COLUMN(struct mapping_row, kind, COLUMN_STRING, "kind"),
        COLUMN(struct mapping_row, stack, COLUMN_STACK, "resident mappings, by site"),
        {0},
    };
    ARRAY(struct mapping_row) rows = {0};
    ARRAY_FOR_EACH (site, &holdings_of(process)->sites)
        if (site->peak_bytes && passes(report, site->stack))
            *ARRAY_ADD(&rows) = (struct mapping_row){
                site->peak_bytes, site->bytes.value,
                holdings_growth(report->analysis->model, process, &site->bytes).bytes_per_s,
                mapping_kind(site->flags), site->stack};
    if (rows.count)
        report_blank_line(report);
    table_print(report, &(struct table){"mappings", columns, TABLE_ROWS(&rows),
                                        .sort = "peak_bytes", .top = TEXT_SITES, .indent = 2});
    ARRAY_FREE(&rows);
}

void memory_process_sites_print(struct report *report, const struct model_process *process)
{
    static const struct column pin_columns[] = {
        COLUMN(struct pin, pinned_bytes, COLUMN_BYTES, "free below"),
        COLUMN(struct pin, blocks, COLUMN_COUNT, "blocks"),
        COLUMN(struct pin, stack, COLUMN_STACK, "what pins free space, by site"),
        {0},
    };
    static const struct column thread_columns[] = {
        COLUMN(struct unjoined_threads, count, COLUMN_COUNT, "threads"),
        COLUMN(struct unjoined_threads, stack, COLUMN_STACK, "ended but not joined, most from"),
        {0},
    };
    const struct holdings *holdings = holdings_of(process);
    struct unjoined_threads threads = holdings_unjoined(process);
    print_mappings(report, process);
    if (holdings->pins.count || threads.count)
        report_blank_line(report);
    table_print(report, &(struct table){"pins", pin_columns, TABLE_ROWS(&holdings->pins),
                                        .top = TEXT_SITES, .indent = 2});
    table_print(report, &(struct table){"unjoined_threads", thread_columns, &threads,
                                        threads.count > 0, sizeof threads, .indent = 2});
}
