#include "tools/report/locks/rows.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/keyed.h"
#include "tools/model/ordering.h"
#include "tools/report/locks/names.h"
#include "tools/report/output/json.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

// A row while its groups are being added up.
struct draft {
    const struct lock_group *leader;
    uint64_t instances, handoff_ns;
    struct distribution waits, holds;
    KEYED(struct lock_site) sites;
};

static int compare_holders(const void *first, const void *second)
{
    const struct lock_use *a = first, *b = second;
    return COMPARE(b->counts.blocked_ns, a->counts.blocked_ns)
               ?: COMPARE(b->counts.hold_ns, a->counts.hold_ns)
               ?: COMPARE(a->stack, b->stack);
}

static int compare_waiters(const void *first, const void *second)
{
    const struct lock_use *a = first, *b = second;
    return COMPARE(b->counts.wait_ns, a->counts.wait_ns)
               ?: COMPARE(b->counts.condition_wait_ns, a->counts.condition_wait_ns)
               ?: COMPARE(a->stack, b->stack);
}

// A use has the counts of one role only, so one of these orders leaves it to the other.
static int compare_uses(const void *first, const void *second)
{
    const struct lock_use *a = first, *b = second;
    bool are_holders =
        a->counts.blocked_ns || a->counts.hold_ns || b->counts.blocked_ns || b->counts.hold_ns;
    return are_holders ? compare_holders(a, b) : compare_waiters(a, b);
}

static int compare_drafts(const void *first, const void *second)
{
    const struct draft *a = first, *b = second;
    return COMPARE(b->waits.sum, a->waits.sum)
               ?: COMPARE(b->holds.sum, a->holds.sum)
               ?: COMPARE(a->leader->id, b->leader->id);
}

// Scripts compute with these, so JSON gives what contention has shown of them, and says so.
static const char *const bounded_figures[] = {"acquisitions", "hold_ns", "condition_wait_ns",
                                              "allocations"};

static bool shows_bounds(const struct analysis *analysis)
{
    return analysis->model->info.mode == MODE_LIGHT && analysis->options.format == FORMAT_JSON;
}

bool lock_figure_is_bound(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(bounded_figures); index++)
        if (strcmp(bounded_figures[index], name) == 0)
            return true;
    return false;
}

void lock_scope_print(struct report *report)
{
    if (!(report->analysis->model->info.recorded & RECORD_LOCKS))
        report_paragraph(report, 2, STYLE_DIM,
                         "Only the locks that the program announced; see --only.");
}

void lock_bounds_print(struct report *report)
{
    if (!shows_bounds(report->analysis))
        return;
    json_begin_array(report->json, "lock_lower_bounds");
    for (size_t index = 0; index < COUNT_OF(bounded_figures); index++)
        json_string(report->json, NULL, bounded_figures[index]);
    json_end_array(report->json);
}

static struct lock_counts as_shown(const struct analysis *analysis, struct lock_counts counts,
                                   bool knows_holds)
{
    if (knows_holds)
        return counts;
    counts.longest_hold_ns = counts.allocated_bytes = counts.condition_waits = TABLE_UNKNOWN;
    if (analysis->options.format == FORMAT_JSON) {
        counts.acquisitions = counts.blocking_holds;
        counts.hold_ns = counts.blocking_hold_ns;
    } else {
        counts.acquisitions = counts.hold_ns = TABLE_UNKNOWN;
        counts.allocations = counts.condition_wait_ns = TABLE_UNKNOWN;
    }
    return counts;
}

static void add_site(struct draft *draft, const struct lock_site *site)
{
    struct lock_site *sum = KEYED_GET(&draft->sites, map_pair_key(site->stack, site->location));
    sum->stack = site->stack;
    sum->location = site->location;
    lock_counts_add(&sum->counts, &site->counts);
    if (site->allocation_votes > sum->allocation_votes) {
        sum->allocation_stack = site->allocation_stack;
        sum->allocation_votes = site->allocation_votes;
    }
}

static void add_group(struct draft *draft, const struct lock_group *group)
{
    draft->instances += group->instances;
    draft->handoff_ns += group->handoff_ns;
    distribution_merge(&draft->waits, &group->waits);
    distribution_merge(&draft->holds, &group->holds);
    ARRAY_FOR_EACH (site, &group->sites)
        add_site(draft, *site);
}

static const char *describe_mark(struct lock_rows *rows, uint32_t id)
{
    if (!id)
        return NULL;
    const struct catalog *catalog = rows->analysis->catalog;
    struct catalog_location location = catalog_location(catalog, id);
    const char *file = catalog_name(catalog, location.file);
    char *mark =
        string_format("%s (%s:%u)", catalog_name(catalog, location.name ?: location.function),
                      basename(file), location.line);
    *ARRAY_ADD(&rows->strings) = mark;
    return mark;
}

static void add_use(const struct lock_rows *rows, const struct lock_row *row, lock_uses *uses,
                    struct lock_use use)
{
    uint64_t waiting = use.counts.wait_ns + use.counts.blocked_ns;
    if (!use.count && !waiting && !use.counts.hold_ns)
        return;
    use.lock = row->name;
    use.share = row->counts.wait_ns ? (double)waiting / (double)row->counts.wait_ns : 0;
    use.knows_holds = row->knows_holds;
    use.shown = as_shown(rows->analysis, use.counts, use.knows_holds);
    *ARRAY_ADD(uses) = use;
}

static void add_uses(struct lock_rows *rows, struct lock_row *row, const struct lock_site *site)
{
    const struct lock_counts *all = &site->counts;
    struct lock_use waiter = {.stack = site->stack, .count = all->contended};
    waiter.counts.contended = all->contended;
    waiter.counts.wait_ns = all->wait_ns;
    waiter.counts.longest_wait_ns = all->longest_wait_ns;
    waiter.counts.timeouts = all->timeouts;
    waiter.counts.unfinished = all->unfinished;
    waiter.counts.shared_wait_ns = all->shared_wait_ns;
    add_use(rows, row, &row->waiters, waiter);

    struct lock_use sleeper = {.stack = site->stack, .count = all->condition_waits};
    sleeper.counts.condition_waits = all->condition_waits;
    sleeper.counts.condition_wait_ns = all->condition_wait_ns;
    add_use(rows, row, &row->condition_waiters, sleeper);

    struct lock_use holder = {
        .stack = site->stack,
        .allocation_stack = site->allocation_stack,
        .mark = describe_mark(rows, site->location),
        .count = GREATER(all->acquisitions, all->blocking_holds),
        .counts = *all,
    };
    holder.counts.contended = holder.counts.wait_ns = holder.counts.longest_wait_ns = 0;
    holder.counts.timeouts = holder.counts.condition_waits = holder.counts.condition_wait_ns = 0;
    add_use(rows, row, &row->holders, holder);
}

static uint64_t percentile(const struct distribution *distribution, double percent)
{
    return distribution->count ? distribution_percentile(distribution, percent) : TABLE_UNKNOWN;
}

static struct lock_row begin_row(const struct lock_rows *rows, const struct draft *draft)
{
    static const char *const kinds[] = {"mutex", "rwlock", "custom"};
    static const char *const origins[] = {"name", "variable", "allocation", "first_use"};
    const struct lock_origin *origin = &draft->leader->origin;
    bool is_object = lock_group_is_of_objects(draft->leader);
    struct lock_row row = {
        .name = rows->groups[draft->leader->id].name,
        .kind = is_object ? wait_kind_name(origin->lock_kind - LOCK_KIND_OBJECT)
                          : kinds[origin->lock_kind],
        .is_object = is_object,
        .knows_holds = !is_object && rows->analysis->model->info.mode != MODE_LIGHT,
        .origin = origins[origin->kind],
        .stack = origin->kind == LOCK_IN_BLOCK    ? origin->id
                 : origin->kind == LOCK_FIRST_USE ? origin->first_use
                                                  : 0,
        .instances = draft->instances,
        .counts.handoff_ns = draft->handoff_ns,
        .wait_p50_ns = percentile(&draft->waits, 50),
        .wait_p99_ns = percentile(&draft->waits, 99),
        .hold_p50_ns = percentile(&draft->holds, 50),
        .hold_p99_ns = percentile(&draft->holds, 99),
    };
    if (lock_allocator_of(rows->analysis, origin)) {
        row.origin = "allocator";
        row.stack = 0;
    }
    ARRAY_FOR_EACH (site, &draft->sites)
        lock_counts_add(&row.counts, &site->counts);
    row.shown = as_shown(rows->analysis, row.counts, row.knows_holds);
    return row;
}

static bool any_stack_matches(struct analysis *analysis, const lock_uses *uses)
{
    ARRAY_FOR_EACH (use, uses)
        if (stack_matches(analysis, use->stack))
            return true;
    return false;
}

static bool row_matches(struct analysis *analysis, const struct lock_row *row)
{
    return report_matches(&analysis->options, row->name) || stack_matches(analysis, row->stack) ||
           any_stack_matches(analysis, &row->holders) || any_stack_matches(analysis, &row->waiters);
}

static void finish_row(struct lock_rows *rows, struct draft *draft)
{
    struct lock_row row = begin_row(rows, draft);
    ARRAY_FOR_EACH (site, &draft->sites)
        add_uses(rows, &row, site);
    ARRAY_SORT(&row.holders, compare_holders);
    ARRAY_SORT(&row.waiters, compare_waiters);
    ARRAY_SORT(&row.condition_waiters, compare_waiters);
    row.matches = row_matches(rows->analysis, &row);
    if (row.holders.count || row.waiters.count || row.condition_waiters.count) {
        *ARRAY_ADD(&rows->list) = row;
        rows->groups[draft->leader->id].row = rows->list.count;
    }
    if (row.matches)
        lock_counts_add(&rows->totals, &row.counts);
    distribution_free(&draft->waits);
    distribution_free(&draft->holds);
    KEYED_FREE(&draft->sites);
}

struct lock_rows *lock_rows_create(struct analysis *analysis)
{
    struct lock_rows *rows = memory_zeroed(1, sizeof *rows);
    rows->analysis = analysis;
    rows->locks = model_part(analysis->model, PART_LOCKS);
    rows->signs = wait_signs_create(analysis, model_part(analysis->model, PART_LOCKS));
    rows->groups = lock_names_create(analysis, rows->locks);
    KEYED(struct draft) drafts = {0};
    ARRAY_FOR_EACH (group, &rows->locks->groups) {
        size_t leader = rows->groups[(*group)->id].leader;
        struct draft *draft = KEYED_GET(&drafts, leader);
        draft->leader = rows->locks->groups.items[leader];
        add_group(draft, *group);
    }
    ARRAY_SORT(&drafts, compare_drafts);
    ARRAY_FOR_EACH (draft, &drafts)
        finish_row(rows, draft);
    rows->shown = as_shown(analysis, rows->totals, analysis->model->info.mode != MODE_LIGHT);
    KEYED_FREE(&drafts);
    return rows;
}

void lock_rows_destroy(struct lock_rows *rows)
{
    ARRAY_FOR_EACH (row, &rows->list) {
        ARRAY_FREE(&row->waiters);
        ARRAY_FREE(&row->holders);
        ARRAY_FREE(&row->condition_waiters);
    }
    ARRAY_FOR_EACH (string, &rows->strings)
        free(*string);
    ARRAY_FREE(&rows->strings);
    ARRAY_FREE(&rows->list);
    lock_names_destroy(rows->groups);
    free(rows->signs);
    free(rows);
}

const char *lock_rows_name(const struct lock_rows *rows, const struct lock_group *group)
{
    return rows->groups[rows->groups[group->id].leader].name;
}

const char *lock_rows_exact_name(const struct lock_rows *rows, const struct lock_group *group)
{
    return rows->groups[group->id].exact_name;
}

const char *lock_rows_site(const struct lock_rows *rows, uint32_t stack)
{
    return stack ? stack_site(rows->analysis, stack) : "an unseen holder";
}

const struct lock_row *lock_rows_find(const struct lock_rows *rows, const struct lock_group *group)
{
    size_t position = rows->groups[rows->groups[group->id].leader].row;
    return position ? &rows->list.items[position - 1] : NULL;
}

lock_uses lock_uses_by_caller(struct analysis *analysis, const lock_uses *uses)
{
    KEYED(struct lock_use) merged = {0};
    ARRAY_FOR_EACH (use, uses) {
        const char *caller = use->mark ?: stack_site(analysis, use->stack);
        struct lock_use *sum = KEYED_GET(&merged, hash_bytes(0, caller, strlen(caller)));
        if (!sum->lock) {
            *sum = *use;
            continue;
        }
        sum->count += use->count;
        sum->share += use->share;
        sum->allocation_stack = sum->allocation_stack ?: use->allocation_stack;
        lock_counts_add(&sum->counts, &use->counts);
        sum->shown = as_shown(analysis, sum->counts, sum->knows_holds);
    }
    map_free(&merged.index);
    ARRAY_SORT(&merged, compare_uses);
    return (lock_uses){merged.items, merged.count, merged.capacity};
}
