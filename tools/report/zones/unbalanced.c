#include "tools/report/zones/unbalanced.h"

#include "tools/model/zones/groups.h"
#include "tools/report/labels.h"
#include "tools/report/output/table.h"
#include "tools/text/units.h"

enum imbalance { NEVER_ENDED, CLOSED_BY_OUTER, END_WITHOUT_BEGIN, TOO_DEEP };

struct unbalanced_row {
    const char *kind, *problem, *name, *file;
    uint64_t line, count;
    char *label;
};

typedef ARRAY(struct unbalanced_row) unbalanced_list;

static const struct column unbalanced_columns[] = {
    COLUMN(struct unbalanced_row, name, COLUMN_STRING, "zone"),
    COLUMN(struct unbalanced_row, count, COLUMN_COUNT, "count"),
    COLUMN(struct unbalanced_row, kind, COLUMN_STRING),
    COLUMN(struct unbalanced_row, problem, COLUMN_STRING, "problem", .text_only = true),
    COLUMN(struct unbalanced_row, label, COLUMN_STRING, "location", .text_only = true),
    COLUMN(struct unbalanced_row, file, COLUMN_STRING),
    COLUMN(struct unbalanced_row, line, COLUMN_ID),
    {0},
};

static void add_imbalance(unbalanced_list *rows, const struct catalog *catalog, enum imbalance kind,
                          const struct zone_group *zone, uint64_t count)
{
    static const char *const words[][2] = {
        [NEVER_ENDED] = {"never_ended", "still open at the end"},
        [CLOSED_BY_OUTER] = {"closed_by_outer", "left open when an outer zone ended"},
        [END_WITHOUT_BEGIN] = {"end_without_begin", "ended, but was not open"},
        [TOO_DEEP] = {"too_deep", "nested too deeply, and left out"},
    };
    if (!count)
        return;
    uint32_t location = zone ? zone->location : 0;
    struct catalog_location place = catalog_location(catalog, location);
    *ARRAY_ADD(rows) = (struct unbalanced_row){words[kind][0],
                                               words[kind][1],
                                               zone ? zones_name_text(catalog, zone->name) : NULL,
                                               name_or_null(catalog, place.file),
                                               place.line ?: TABLE_UNKNOWN,
                                               count,
                                               location_label(catalog, location)};
}

static unbalanced_list unbalanced_rows(const struct catalog *catalog, const struct zones *zones)
{
    unbalanced_list rows = {0};
    zone_group_list groups = zone_groups_collect(zones, ZONES_BY_LOCATION);
    ARRAY_FOR_EACH (group, &groups) {
        add_imbalance(&rows, catalog, CLOSED_BY_OUTER, group, group->totals.abandoned);
        add_imbalance(&rows, catalog, NEVER_ENDED, group, group->totals.unfinished);
    }
    zone_groups_free(&groups);
    MAP_FOR_EACH (entry, zones_stray_ends(zones)) {
        struct zone_group zone = {.name = zones_location_name(catalog, (uint32_t)entry->key),
                                  .location = (uint32_t)entry->key};
        add_imbalance(&rows, catalog, END_WITHOUT_BEGIN, &zone, entry->value);
    }
    add_imbalance(&rows, catalog, TOO_DEEP, NULL, zones_too_deep(zones));
    return rows;
}

void unbalanced_zones_print(struct report *report, const struct zones *zones)
{
    unbalanced_list rows = unbalanced_rows(report->analysis->catalog, zones);
    if (rows.count) {
        report_heading(report, "Unbalanced zones");
        report_explain(
            report,
            "A zone that is still open at the end was either never ended, or was under way when "
            "its thread, its process or the recording stopped. One that ends without being open "
            "began on another thread, in a parent process or in events that were lost, or was "
            "ended out of order or twice.");
    }
    table_print(report, &(struct table){"unbalanced", unbalanced_columns, TABLE_ROWS(&rows),
                                        .sort = "count"});
    uint64_t count = 0;
    ARRAY_FOR_EACH (row, &rows) {
        count += row->count;
        free(row->label);
    }
    if (count && report->format == FORMAT_CSV)
        analysis_warn(report->analysis,
                      "Zones were unbalanced %s time%s; the text report lists them.",
                      human_exact(count).text, plural(count));
    if (zones_too_deep(zones))
        analysis_warn(report->analysis,
                      "Zones nested more than %d deep are counted in the self time of the deepest.",
                      ZONE_MAX_DEPTH);
    ARRAY_FREE(&rows);
}
