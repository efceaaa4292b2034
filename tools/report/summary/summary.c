#include "tools/report/summary/summary.h"
#include "tools/model/memory/resident.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/heap/heap_report.h"
#include "tools/report/locks/cycles.h"
#include "tools/report/stack.h"
#include "tools/report/summary/processes.h"
#include "tools/report/summary/threads.h"

#define TOTAL(name, member, ...)                                                             \
    {                                                                                        \
        name, offsetof(struct summary_totals, member), sizeof(uint64_t), .kind = __VA_ARGS__ \
    }
#define OWN(member, ...) TOTAL(#member, member, __VA_ARGS__)
#define HEAP(member, ...) TOTAL(#member, heap.member, __VA_ARGS__, .estimated = true)
#define LOCKS(member, ...) TOTAL(#member, locks.member, __VA_ARGS__)
#define FLIGHT(member) TOTAL(#member, flight.member, COLUMN_COUNT, #member)

static const struct column own_columns[] = {
    OWN(duration_ns, COLUMN_TIME),
    OWN(from_ns, COLUMN_TIME),
    OWN(to_ns, COLUMN_TIME),
    OWN(events, COLUMN_COUNT),
    OWN(dropped_events, COLUMN_COUNT),
    OWN(process_count, COLUMN_COUNT),
    OWN(thread_count, COLUMN_COUNT),
    OWN(finding_count, COLUMN_COUNT),
    {0},
};

static const struct column resident_columns[] = {
    TOTAL("peak_bytes", resident_peak_bytes, COLUMN_BYTES, "peak"),
    {0},
};

static const struct column heap_columns[] = {
    HEAP(allocations, COLUMN_COUNT, "allocations"),
    HEAP(temporary_allocations, COLUMN_COUNT, "temporary"),
    HEAP(frees, COLUMN_COUNT, "frees"),
    HEAP(allocated_bytes, COLUMN_BYTES, "allocated"),
    HEAP(peak_bytes, COLUMN_BYTES, "peak"),
    HEAP(leaked_bytes, COLUMN_BYTES, "leaked"),
    HEAP(unreachable_bytes, COLUMN_BYTES, "unreachable", .hide_empty = true),
    HEAP(leaked_allocations, COLUMN_COUNT),
    HEAP(suppressed_bytes, COLUMN_BYTES),
    TOTAL("errors", heap_errors, COLUMN_COUNT, "bad frees", .hide_empty = true),
    HEAP(allocations_error, COLUMN_COUNT),
    HEAP(allocated_bytes_error, COLUMN_BYTES),
    HEAP(peak_bytes_error, COLUMN_BYTES),
    HEAP(leaked_bytes_error, COLUMN_BYTES),
    {0},
};

static const struct column lock_total_columns[] = {
    LOCKS(acquisitions, COLUMN_COUNT, "acquired", .hide_empty = true),
    LOCKS(contended, COLUMN_COUNT, "waits"),
    LOCKS(wait_ns, COLUMN_TIME, "waited"),
    LOCKS(longest_wait_ns, COLUMN_TIME, "longest wait", .hide_empty = true),
    LOCKS(hold_ns, COLUMN_TIME, "held", .hide_empty = true),
    LOCKS(longest_hold_ns, COLUMN_TIME),
    LOCKS(blocked_ns, COLUMN_TIME),
    LOCKS(handoff_ns, COLUMN_TIME),
    LOCKS(condition_wait_ns, COLUMN_TIME),
    OWN(order_cycle_count, COLUMN_COUNT, "order cycles", .hide_empty = true),
    OWN(deadlock_count, COLUMN_COUNT, "deadlocks", .hide_empty = true),
    {0},
};

static const struct column flight_columns[] = {
    FLIGHT(observed),
    FLIGHT(stored),
    FLIGHT(retained),
    FLIGHT(overwritten),
    FLIGHT(dropped),
    FLIGHT(oversized),
    {0},
};

static const struct {
    const char *name;
    const struct column *columns;
} groups[] = {
    {"", own_columns},          {"resident", resident_columns},
    {"heap", heap_columns},     {"locks", lock_total_columns},
    {"flight", flight_columns},
};

void summary_attach(struct analysis *analysis)
{
    findings_attach(analysis);
    summary_attach_threads(analysis);
}

static void count_processes(const struct model *model, struct summary_totals *totals)
{
    ARRAY_FOR_EACH (each, &model->processes) {
        const struct model_process *process = *each;
        if (!summary_lists_process(model, process))
            continue;
        // An exec keeps the process and one of its threads.
        bool is_new = !process->parent || process->parent->pid != process->pid ||
                      !summary_lists_process(model, process->parent);
        totals->process_count += is_new;
        totals->thread_count += GREATER(process->thread_count, 1) - !is_new;
    }
}

static struct summary_totals totals_of(const struct summary *summary)
{
    const struct analysis *analysis = summary->analysis;
    lock_cycles cycles = lock_distinct_order_cycles(summary->locks);
    struct summary_totals totals = {
        .duration_ns = analysis->to - analysis->from,
        .from_ns = analysis->from,
        .to_ns = analysis->to,
        .events = analysis->model->events,
        // A flight recorder's count takes in what the threads dropped.
        .dropped_events = GREATER(analysis->model->dropped_events, analysis->flight.dropped),
        .finding_count = summary->findings.list.count,
        .heap = heap_shown_figures(summary->analysis, heap_totals(summary->analysis)),
        .resident_peak_bytes = resident_total(analysis->model).peak_bytes ?: TABLE_UNKNOWN,
        .locks = summary->locks->shown,
        .order_cycle_count = cycles.count,
        .deadlock_count = summary->locks->locks->deadlocks.count,
        .flight = analysis->flight,
    };
    ARRAY_FREE(&cycles);
    ARRAY_FOR_EACH (error, &summary->heap->errors)
        if (!analysis->options.match || stack_matches(summary->analysis, error->stack))
            totals.heap_errors += error->count;
    count_processes(analysis->model, &totals);
    return totals;
}

struct summary *summary_create(struct analysis *analysis)
{
    struct summary *summary = memory_zeroed(1, sizeof *summary);
    summary->analysis = analysis;
    summary->heap = heap_results(analysis);
    summary->locks = lock_rows_create(analysis);
    lock_order_warn(summary->locks);
    summary->findings = findings_create(analysis, summary->locks);
    summary->totals = totals_of(summary);
    return summary;
}

void summary_destroy(struct summary *summary)
{
    findings_free(&summary->findings);
    lock_rows_destroy(summary->locks);
    free(summary);
}

bool summary_field_at(const struct summary *summary, size_t index, struct summary_field *field)
{
    for (size_t group = 0; group < COUNT_OF(groups); group++) {
        const struct column *column = groups[group].columns;
        for (; column->name && index > 0; index--)
            column++;
        if (!column->name)
            continue;
        *field = (struct summary_field){.value = TABLE_UNKNOWN};
        snprintf(field->path, sizeof field->path, "%s%s%s", groups[group].name, group ? "." : "",
                 column->name);
        if (summary && (groups[group].columns != flight_columns || summary->analysis->is_flight))
            memcpy(&field->value, (const char *)&summary->totals + column->offset, column->size);
        field->is_estimate = summary && column->estimated && summary->analysis->estimated;
        return true;
    }
    return false;
}

void summary_print_totals(struct report *report, const struct summary *summary, const char *group)
{
    for (size_t index = 0; index < COUNT_OF(groups); index++)
        if (strcmp(groups[index].name, group ?: "") == 0)
            table_print_record(report, group, groups[index].columns, &summary->totals);
}
