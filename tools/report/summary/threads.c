#include "tools/report/summary/threads.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/heap/heap.h"
#include "tools/model/keyed.h"
#include "tools/model/locks/locks.h"
#include "tools/model/ordering.h"
#include "tools/report/output/table.h"

enum { TEXT_THREADS = 5 };

struct thread_tally {
    double allocations;
    uint64_t allocated_bytes, wait_ns;
};

// A thread's own totals run from its start, so a filter needs totals of its own.
struct thread_tallies {
    const struct model *model;
    KEYED(struct thread_tally) list;
    struct heap_block sample; // The latest, in light mode.
};

static struct thread_tally *tally_of(struct thread_tallies *tallies,
                                     const struct model_thread *thread)
{
    return KEYED_GET(&tallies->list, model_thread_key(thread));
}

static void note_sample(void *state, enum heap_change change, const struct heap_block *block)
{
    if (change == HEAP_ALLOCATED)
        ((struct thread_tallies *)state)->sample = *block;
}

static void on_allocation(void *state, struct model_thread *thread, const struct event *event)
{
    struct thread_tallies *tallies = state;
    if (!model_counts(tallies->model, thread))
        return;
    struct thread_tally *tally = tally_of(tallies, thread);
    bool is_sample = tallies->model->info.mode == MODE_LIGHT;
    tally->allocations += is_sample ? tallies->sample.estimated_count : 1;
    tally->allocated_bytes += is_sample ? tallies->sample.estimated_bytes : event->alloc.size;
}

static void on_wait(void *state, const struct lock_span *span)
{
    if (span->counted)
        tally_of(state, span->thread)->wait_ns += span->end - span->start;
}

void summary_attach_threads(struct analysis *analysis)
{
    struct model *model = analysis->model;
    if (analysis->thread_tallies ||
        (!model->filter.from && !model->filter.zone && !model->filter.thread))
        return;
    struct thread_tallies *tallies = analysis->thread_tallies = memory_zeroed(1, sizeof *tallies);
    tallies->model = model;
    struct heap *heap = model_attach(model, &heap_part);
    if (model->info.mode == MODE_LIGHT)
        heap_observe(heap, note_sample, tallies);
    model_subscribe(model, EVENT_ALLOC, on_allocation, tallies);
    locks_observe(model_attach(model, &locks_part),
                  (struct lock_observer){.wait = on_wait, .context = tallies});
}

void thread_tallies_destroy(struct thread_tallies *tallies)
{
    if (tallies)
        KEYED_FREE(&tallies->list);
    free(tallies);
}

static struct thread_tally figures_of(const struct analysis *analysis,
                                      const struct model_thread *thread)
{
    if (analysis->thread_tallies)
        return *tally_of(analysis->thread_tallies, thread);
    return (struct thread_tally){.allocations = (double)thread->allocations,
                                 .allocated_bytes = thread->allocated_bytes,
                                 .wait_ns = thread->wait_ns};
}

struct thread_row {
    uint32_t pid, tid;
    uint64_t start_ns, end_ns, allocations, allocated_bytes, wait_ns;
    const char *name;
};

#define THREAD_COLUMN(...) COLUMN(struct thread_row, __VA_ARGS__)
static const struct column thread_columns[] = {
    THREAD_COLUMN(pid, COLUMN_ID, "pid"),
    THREAD_COLUMN(tid, COLUMN_ID, "tid"),
    THREAD_COLUMN(start_ns, COLUMN_TIME),
    THREAD_COLUMN(end_ns, COLUMN_TIME),
    THREAD_COLUMN(allocations, COLUMN_COUNT, "allocs", .estimated = true, .hide_empty = true),
    THREAD_COLUMN(allocated_bytes, COLUMN_BYTES, "bytes", .estimated = true, .hide_empty = true),
    THREAD_COLUMN(wait_ns, COLUMN_TIME, "lock wait", .hide_empty = true),
    THREAD_COLUMN(name, COLUMN_STRING, "name", .hide_empty = true),
    {0},
};

static int compare_activity(const void *a, const void *b)
{
    const struct thread_row *first = a, *second = b;
    return COMPARE(second->wait_ns, first->wait_ns)
               ?: COMPARE(second->allocations, first->allocations)
               ?: COMPARE(first->tid, second->tid);
}

void summary_print_threads(struct report *report)
{
    const struct model *model = report->analysis->model;
    ARRAY(struct thread_row) rows = {0};
    for (size_t index = 0; index < model->threads.count; index++) {
        const struct model_thread *thread = model->threads.items[index];
        if (!thread->selected || (thread->ended && thread->end_time < model->filter.from))
            continue;
        struct thread_tally figures = figures_of(report->analysis, thread);
        *ARRAY_ADD(&rows) = (struct thread_row){
            .pid = thread->process->pid,
            .tid = thread->tid,
            .start_ns = thread->start_time,
            .end_ns = thread->ended ? thread->end_time : report->analysis->to,
            .allocations = (uint64_t)LESSER(figures.allocations + 0.5, 0x1p62),
            .allocated_bytes = figures.allocated_bytes,
            .wait_ns = figures.wait_ns,
            .name = thread->name,
        };
    }
    ARRAY_SORT(&rows, compare_activity);
    if (report->json || rows.count > 1) {
        report_heading(report, "Threads");
        report_explain(report, "The threads that allocated, locked or used the API, by their time "
                               "spent waiting for locks. Of those that ended, only the last few "
                               "thousand are listed.");
        table_print(report, &(struct table){"threads", thread_columns, TABLE_ROWS(&rows),
                                            .top = TEXT_THREADS, .indent = 2});
    }
    ARRAY_FREE(&rows);
}
