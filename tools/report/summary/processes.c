#include "tools/report/summary/processes.h"

#include <string.h>

#include "runtime/shared/base/map.h"
#include "tools/report/labels.h"
#include "tools/report/output/table.h"
#include "tools/text/command_line.h"
#include "tools/text/message.h"

enum { TEXT_PROCESSES = 10 };

struct process_row {
    const struct model_process *process;
    uint32_t pid, parent;
    uint64_t start_ns, end_ns, threads, allocations, allocated_bytes, peak_bytes;
    const char *ending;
    uint64_t exit_status, signal;
    char *outcome;
    const char *allocator;
    struct text command;
    struct buffer command_room;
};

#define PROCESS_COLUMN(...) COLUMN(struct process_row, __VA_ARGS__)
static const struct column process_columns[] = {
    PROCESS_COLUMN(pid, COLUMN_ID, "pid"),
    PROCESS_COLUMN(parent, COLUMN_ID, "parent", .optional = true),
    PROCESS_COLUMN(start_ns, COLUMN_TIME),
    PROCESS_COLUMN(end_ns, COLUMN_TIME),
    PROCESS_COLUMN(threads, COLUMN_COUNT, "threads", .optional = true),
    PROCESS_COLUMN(allocations, COLUMN_COUNT, "allocs", .estimated = true, .hide_empty = true),
    PROCESS_COLUMN(allocated_bytes, COLUMN_BYTES),
    PROCESS_COLUMN(peak_bytes, COLUMN_BYTES, "peak", .estimated = true, .hide_empty = true),
    PROCESS_COLUMN(allocator, COLUMN_STRING),
    PROCESS_COLUMN(ending, COLUMN_STRING),
    PROCESS_COLUMN(exit_status, COLUMN_ID),
    PROCESS_COLUMN(signal, COLUMN_ID),
    PROCESS_COLUMN(outcome, COLUMN_STRING, "outcome"),
    PROCESS_COLUMN(command, COLUMN_TEXT, "command"),
    {0},
};

static const char *const ending_names[] = {
    [ENDING_UNKNOWN] = "unknown",
    [ENDING_EXITED] = "exited",
    [ENDING_SIGNALED] = "signaled",
    [ENDING_EXEC] = "exec",
    [ENDING_STILL_RUNNING] = "still_running",
};

static const char *const allocator_names[] = {
    [ALLOCATOR_GLIBC] = "glibc",       [ALLOCATOR_JEMALLOC] = "jemalloc",
    [ALLOCATOR_TCMALLOC] = "tcmalloc", [ALLOCATOR_MIMALLOC] = "mimalloc",
    [ALLOCATOR_UNHOOKED] = "unhooked",
};

static enum process_ending ending_of(const struct model_process *process)
{
    return process->ended ? process->ending : ENDING_STILL_RUNNING;
}

static char *outcome_of(const struct model_process *process)
{
    const char *signal = signal_name(process->status);
    switch (ending_of(process)) {
    case ENDING_EXITED:
        return string_format("exited with %u", process->status);
    case ENDING_SIGNALED:
        return signal ? string_format("killed by SIG%s", signal)
                      : string_format("killed by signal %u", process->status);
    case ENDING_EXEC:
        return string_format("called exec");
    case ENDING_STILL_RUNNING:
        return string_format("still running");
    default:
        return string_format("ended without exit");
    }
}

static void describe(struct process_row *row, const struct model_process *process, uint64_t now)
{
    enum process_ending ending = ending_of(process);
    free(row->outcome);
    row->process = process;
    row->pid = process->pid;
    row->parent = process->parent_pid;
    row->end_ns = process->ended ? process->end_time : now;
    row->threads = process->thread_count;
    row->ending = ending_names[ending];
    row->exit_status = ending == ENDING_EXITED ? process->status : TABLE_UNKNOWN;
    row->signal = ending == ENDING_SIGNALED ? process->status : TABLE_UNKNOWN;
    row->outcome = outcome_of(process);
    row->allocator = allocator_names[process->allocator];
    row->command = command_line_of(process->command, &row->command_room);
}

static void print_arguments(struct report *report, const void *row, void *context)
{
    (void)context;
    struct text command = ((const struct process_row *)row)->process->command;
    if (!report->json)
        return;
    json_begin_array(report->json, "arguments");
    for (size_t at = 0, length; at < command.length; at += length + 1) {
        length = strnlen(command.bytes + at, command.length - at);
        json_text(report->json, NULL, (struct text){command.bytes + at, length});
    }
    json_end_array(report->json);
}

bool summary_lists_process(const struct model *model, const struct model_process *process)
{
    return process->selected && (!process->ended || process->end_time >= model->filter.from);
}

static bool follows_fork(const struct model_process *process)
{
    const struct model_process *before = process->parent;
    return before && before->pid == process->pid && before->origin == ORIGIN_FORK &&
           process->origin == ORIGIN_EXEC;
}

// The root leads; after it, where not all fit, come those that crashed and then the busiest.
static int compare_importance(const void *a, const void *b)
{
    const struct process_row *first = a, *second = b;
    if (!first->process->parent != !second->process->parent)
        return first->process->parent ? 1 : -1;
    if (first->signal != second->signal)
        return first->signal < second->signal ? -1 : 1;
    if (first->allocations != second->allocations)
        return first->allocations > second->allocations ? -1 : 1;
    return first->process->id < second->process->id ? -1 : 1;
}

void summary_print_processes(struct report *report, const struct heap_summary *heap)
{
    const struct model *model = report->analysis->model;
    ARRAY(struct process_row) rows = {0};
    struct map row_of_process = {0};
    for (size_t index = 0; index < model->processes.count; index++) {
        const struct model_process *process = model->processes.items[index];
        if (!summary_lists_process(model, process))
            continue;
        uint64_t number = follows_fork(process) ? map_get(&row_of_process, process->parent->id) : 0;
        if (!number) {
            ARRAY_ADD(&rows)->start_ns = process->start_time;
            number = rows.count;
        }
        map_put(&row_of_process, process->id, number);
        describe(&rows.items[number - 1], process, report->analysis->to);
    }
    for (size_t index = 0; index < heap->processes.count; index++) {
        const struct heap_process *figures = &heap->processes.items[index];
        uint64_t number = map_get(&row_of_process, figures->process);
        if (number == 0 || number > rows.count)
            continue;
        struct process_row *row = &rows.items[number - 1];
        row->allocations += figures->allocations;
        row->allocated_bytes += figures->allocated_bytes;
        row->peak_bytes = GREATER(row->peak_bytes, figures->peak_bytes);
    }
    if (!report->json && rows.count > TEXT_PROCESSES)
        ARRAY_SORT(&rows, compare_importance);

    report_heading(report, "Processes");
    report_explain(report, "A process has a row for each program that it ran. \"Ended without "
                           "exit\" means a signal or _exit, where holdup could not learn which.");
    table_print(report,
                &(struct table){"processes", process_columns, TABLE_ROWS(&rows),
                                .top = TEXT_PROCESSES, .indent = 2,
                                .if_empty = "None was recorded.", .details = print_arguments});
    ARRAY_FOR_EACH (row, &rows) {
        free(row->outcome);
        buffer_free(&row->command_room);
    }
    ARRAY_FREE(&rows);
    map_free(&row_of_process);
}
