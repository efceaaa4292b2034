#include "tools/report/threads/thread_tables.h"

#include "tools/report/labels.h"
#include "tools/report/output/json.h"
#include "tools/report/stack.h"
#include "tools/report/threads/places.h"
#include "tools/report/threads/reach.h"
#include "tools/text/units.h"

enum { STACKS_OF_THREAD = 3, TEXT_STACKS = 5, JSON_STACKS = 100 };

static const struct {
    const char *key, *heading, *word;
} kinds[TIME_KINDS] = {
    {"cpu_stacks", NULL, "on a CPU"},
    {"run_queue_stacks", "Waiting for a CPU, by where the thread was last seen", "queued"},
    {"off_cpu_stacks", "Asleep", "asleep"},
};

struct thread_row {
    uint32_t pid, tid;
    const char *name;
    uint64_t life_ns, cpu_ns, run_queue_ns, off_cpu_ns, page_faults, cache_misses;
    uint64_t samples, lost_samples, throttled_ns, period_ns;
    const struct activity *activity;
};

#define THREAD(member, ...) COLUMN(struct thread_row, member, __VA_ARGS__)
#define TIMES                                                                                \
    THREAD(cpu_ns, COLUMN_TIME, "on a CPU"), THREAD(run_queue_ns, COLUMN_TIME, "run queue"), \
        THREAD(off_cpu_ns, COLUMN_TIME, "asleep"),                                           \
        THREAD(page_faults, COLUMN_COUNT, "page faults", .hide_empty = true),                \
        THREAD(cache_misses, COLUMN_COUNT, "cache misses", .hide_empty = true)

static const struct column total_columns[] = {
    TIMES,
    THREAD(throttled_ns, COLUMN_TIME, "held back by a quota", .hide_empty = true),
    THREAD(samples, COLUMN_COUNT, "CPU samples"),
    THREAD(lost_samples, COLUMN_COUNT, "lost samples", .hide_empty = true),
    THREAD(period_ns, COLUMN_TIME),
    {0},
};

const struct column thread_time_columns[] = {
    THREAD(pid, COLUMN_ID, "pid", .optional = true),
    THREAD(tid, COLUMN_ID, "tid"),
    THREAD(life_ns, COLUMN_TIME, "life", .optional = true),
    TIMES,
    THREAD(name, COLUMN_STRING, "name"),
    {0},
};

struct place_row {
    const char *function, *kind, *call, *place;
    uint64_t time_ns, self_ns, total_ns;
    double share, total_share;
    uint32_t stack;
    const struct activity_site *last_site; // Keeps recursion from counting twice.
};

#define PLACE(member, ...) COLUMN(struct place_row, member, __VA_ARGS__)

const struct column cpu_function_columns[] = {
    PLACE(share, COLUMN_SHARE, "self"),         PLACE(total_share, COLUMN_SHARE, "total"),
    PLACE(self_ns, COLUMN_TIME, "self time"),   PLACE(total_ns, COLUMN_TIME),
    PLACE(function, COLUMN_STRING, "function"), {0},
};

static const struct column stack_columns[] = {
    PLACE(share, COLUMN_SHARE, "share"),
    PLACE(time_ns, COLUMN_TIME, "time"),
    PLACE(kind, COLUMN_STRING),
    PLACE(call, COLUMN_STRING, "call", .hide_empty = true, .optional = true),
    PLACE(place, COLUMN_STRING, "where"),
    PLACE(stack, COLUMN_STACK),
    {0},
};

static struct thread_row row_of(const struct activity *activity)
{
    const struct activity_counts *total = &activity->total;
    return (struct thread_row){.life_ns = time_spent_sum(&total->time),
                               .cpu_ns = total->time.cpu_ns,
                               .run_queue_ns = total->time.run_queue_ns,
                               .off_cpu_ns = total->time.off_cpu_ns,
                               .page_faults = total->page_faults,
                               .cache_misses = total->cache_misses,
                               .samples = total->samples,
                               .activity = activity};
}

// Stacks that differ only in their lines or inside the C library are one row, under the heaviest of
// them.
static void print_stacks(struct report *report, const struct activity *activity,
                         enum time_kind kind, size_t top)
{
    KEYED(struct place_row) rows = {0};
    ARRAY_FOR_EACH (site, &activity->sites) {
        uint64_t time = time_of(&site->counts.time, kind), key = hash_word(site->place.call);
        if (!time)
            continue;
        const struct symbol_stack *stack =
            stack_resolve_folded(report->analysis, site->place.stack);
        for (size_t i = stack_first_telling(stack); i < stack->frames.count; i++)
            key = hash_combine(key, (uintptr_t)stack->frames.items[i]->label);
        struct place_row *row = KEYED_GET(&rows, key);
        row->time_ns += time;
        if (!row->last_site || time > time_of(&row->last_site->counts.time, kind))
            row->last_site = site;
    }
    ARRAY_FOR_EACH (row, &rows) {
        struct activity_place place = row->last_site->place;
        row->stack = place.stack;
        row->place = place_text(report->analysis, place);
        row->kind = kind == TIME_OFF_CPU ? sleep_kind_name(place.kind) : NULL;
        row->call =
            kind == TIME_OFF_CPU ? name_or_null(report->analysis->catalog, place.call) : NULL;
        row->share = (double)row->time_ns /
                     (double)GREATER(time_of(&activity->total.time, kind), row->time_ns);
    }
    table_print(report, &(struct table){kinds[kind].key, stack_columns, TABLE_ROWS(&rows),
                                        .sort = "time_ns", .is_main = true, .top = top,
                                        .always_top = true, .if_empty = "No stack is known."});
    ARRAY_FOR_EACH (row, &rows)
        free((char *)row->place);
    KEYED_FREE(&rows);
}

static void print_leaders(struct report *report, const void *item, void *context)
{
    const struct thread_row *row = item;
    (void)context;
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++) {
        if (report->json) {
            print_stacks(report, row->activity, kind, STACKS_OF_THREAD);
            continue;
        }
        struct leading_place leader = activity_leader(report->analysis, row->activity, kind);
        if (leader.text && time_of(&row->activity->total.time, kind) >= row->life_ns / 20)
            report_line(report, 6, STYLE_DIM, "%-8s %9s in %s", kinds[kind].word,
                        human_time(leader.time_ns).text, leader.text);
        free(leader.text);
    }
}

static void print_threads(struct report *report)
{
    ARRAY(struct thread_row) rows = {0};
    ARRAY_FOR_EACH (thread, &report->analysis->model->threads) {
        const struct activity *activity = thread_activity(*thread);
        if (!activity || !time_spent_sum(&activity->total.time))
            continue;
        struct thread_row *row = ARRAY_ADD(&rows);
        *row = row_of(activity);
        row->pid = (*thread)->process->pid;
        row->tid = (*thread)->tid;
        row->name = (*thread)->name;
    }
    report_heading(report, "Threads");
    table_print(report,
                &(struct table){"threads", thread_time_columns, TABLE_ROWS(&rows), .sort = "cpu_ns",
                                .is_main = true, .is_filtered = true, .details = print_leaders});
    ARRAY_FREE(&rows);
}

static void print_functions(struct report *report, const struct activity *all)
{
    KEYED(struct place_row) rows = {0};
    uint64_t total = activity_unplaced(all).time.cpu_ns;
    if (total)
        *KEYED_GET(&rows, 0) =
            (struct place_row){.function = "[not sampled]", .self_ns = total, .total_ns = total};
    ARRAY_FOR_EACH (site, &all->sites) {
        uint64_t time = site->counts.time.cpu_ns;
        total += time;
        const struct symbol_stack *stack =
            stack_resolve_folded(report->analysis, site->place.stack);
        for (size_t depth = 0; time && depth < GREATER(stack->frames.count, 1); depth++) {
            const char *label =
                stack->frames.count ? stack->frames.items[depth]->label : "[no stack]";
            struct place_row *row = KEYED_GET(&rows, (uintptr_t)label);
            row->function = label;
            row->self_ns += depth ? 0 : time;
            row->total_ns += row->last_site == site ? 0 : time;
            row->last_site = site;
        }
    }
    ARRAY_FOR_EACH (row, &rows) {
        row->share = (double)row->self_ns / (double)total;
        row->total_share = (double)row->total_ns / (double)total;
    }
    report_heading(report, "On a CPU");
    table_print(report, &(struct table){"functions", cpu_function_columns, TABLE_ROWS(&rows),
                                        .sort = "self_ns", .is_main = true});
    KEYED_FREE(&rows);
}

void thread_tables_print(struct report *report, const struct threads *threads)
{
    const char *why_missing = threads_why_missing(report->analysis);
    if (why_missing)
        analysis_warn(report->analysis, "%s", why_missing);
    if (why_missing && report->format == FORMAT_TEXT)
        return;
    threads_warn_of_running(report->analysis);
    threads_warn_of_sleeping(report->analysis);
    struct thread_row total = row_of(&threads->all);
    total.lost_samples = threads->lost_samples;
    total.throttled_ns = threads->throttled_ns;
    total.period_ns = threads->period_ns;
    report_heading(report, "All threads");
    report_explain(
        report, "A thread is on a CPU, on the run queue (ready, but without a CPU), or asleep. The "
                "kernel counts the first two, and sleep is the rest of the thread's life. Stacks "
                "come from samples, so their times are estimates. Sleep includes idleness; "
                "'holdup waits' tells the two apart. A thread that lives for less than one "
                "sampling period may be missed.");
    table_print_record(report, "totals", total_columns, &total);
    print_threads(report);
    print_functions(report, &threads->all);
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++) {
        if (!report->json && !kinds[kind].heading)
            continue;
        report_heading(report, "%s", kinds[kind].heading ?: "");
        print_stacks(report, &threads->all, kind, report->json ? JSON_STACKS : TEXT_STACKS);
    }
}
