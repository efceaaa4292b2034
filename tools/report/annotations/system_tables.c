#include "tools/report/annotations/system_tables.h"

#include <math.h>
#include <string.h>

#include "tools/report/labels.h"

enum { TEXT_ROWS = 16 };

struct printing {
    struct report *report;
    const struct system *system;
    enum system_table only;
    const char *thread;
    struct map recorded_threads; // By tid.
    bool has_rows;
};

static void print(struct printing *printing, const char *heading, const char *explanation,
                  struct table table)
{
    struct report *report = printing->report;
    printing->has_rows |= table.row_count > 0;
    if (table.row_count) {
        report_heading(report, "%s", heading);
        report_explain(report, explanation);
    }
    table.is_main = true;
    table.top = TEXT_ROWS;
    if (table.row_count || report->json || printing->only != SYSTEM_ALL_TABLES)
        table_print(report, &table);
    free((void *)table.rows);
}

static bool is_chosen(const struct printing *printing, uint64_t tid)
{
    const char *wanted = printing->thread;
    if (!wanted)
        return true;
    const struct model_thread *recorded = map_get_pointer(&printing->recorded_threads, tid);
    if (recorded && recorded->name && strcmp(recorded->name, wanted) == 0)
        return true;
    char *end;
    return strtoull(wanted, &end, 10) == tid && end != wanted && !*end;
}

struct thread_row {
    uint64_t tid, pid;
    const char *thread, *process;
    uint64_t cpu_ns, runs, migrations, wakeups, mean_wake_latency_ns, max_wake_latency_ns;
};

#define THREAD(member, ...) COLUMN(struct thread_row, member, __VA_ARGS__)
const struct column system_thread_columns[] = {
    THREAD(tid, COLUMN_ID, "tid"),
    THREAD(thread, COLUMN_STRING, "thread", .hide_empty = true),
    THREAD(pid, COLUMN_ID, "pid", .hide_empty = true),
    THREAD(process, COLUMN_STRING, "process", .hide_empty = true),
    THREAD(cpu_ns, COLUMN_TIME, "on CPU"),
    THREAD(runs, COLUMN_COUNT, "runs"),
    THREAD(migrations, COLUMN_COUNT, "moves", .optional = true),
    THREAD(wakeups, COLUMN_COUNT, "woken", .hide_empty = true),
    THREAD(mean_wake_latency_ns, COLUMN_TIME, "latency", .hide_empty = true),
    THREAD(max_wake_latency_ns, COLUMN_TIME, "worst", .hide_empty = true, .optional = true),
    {0},
};

static struct thread_row make_thread_row(const struct printing *printing,
                                         const struct system_thread *thread)
{
    const struct model_thread *recorded =
        map_get_pointer(&printing->recorded_threads, thread->state.tid);
    uint64_t timed = thread->totals.timed_wakeups;
    return (struct thread_row){
        .tid = thread->state.tid,
        .pid = thread->state.pid ?: (recorded ? recorded->process->pid : TABLE_UNKNOWN),
        .thread = recorded ? recorded->name : NULL,
        .process = name_or_null(printing->system->model->catalog, thread->state.process_name),
        .cpu_ns = thread->totals.cpu_ns,
        .runs = thread->totals.runs,
        .migrations = thread->totals.migrations,
        .wakeups = thread->totals.wakeups,
        .mean_wake_latency_ns = timed ? thread->totals.wake_latency_ns / timed : TABLE_UNKNOWN,
        .max_wake_latency_ns = timed ? thread->totals.longest_wake_latency_ns : TABLE_UNKNOWN,
    };
}

static void print_threads(struct printing *printing)
{
    ARRAY(struct thread_row) rows = {0};
    ARRAY_FOR_EACH (thread, &printing->system->threads)
        if ((thread->totals.runs || thread->totals.cpu_ns || thread->totals.wakeups ||
             thread->state.pid) &&
            is_chosen(printing, thread->state.tid))
            *ARRAY_ADD(&rows) = make_thread_row(printing, thread);
    print(printing, "Threads",
          "A thread's time on a CPU is known only between a switch to it and the next switch from "
          "it, so a run whose switch was not supplied is missing. A move is a run on another CPU "
          "than the one before. Latency is the time from a wake-up to the next run.",
          (struct table){"threads", system_thread_columns, TABLE_ROWS(&rows), .sort = "cpu_ns"});
}

struct cpu_row {
    uint64_t cpu, package, die, core, switches, wakeups, busy_ns, idle_ns;
    double busy_share;
};

#define CPU(member, ...) COLUMN(struct cpu_row, member, __VA_ARGS__)
const struct column system_cpu_columns[] = {
    CPU(cpu, COLUMN_ID, "cpu"),
    CPU(package, COLUMN_ID, "package"),
    CPU(die, COLUMN_ID, "die"),
    CPU(core, COLUMN_ID, "core"),
    CPU(switches, COLUMN_COUNT, "switches"),
    CPU(wakeups, COLUMN_COUNT, "wake-ups", .hide_empty = true),
    CPU(busy_ns, COLUMN_TIME, "busy"),
    CPU(idle_ns, COLUMN_TIME, "idle"),
    CPU(busy_share, COLUMN_SHARE, "share"),
    {0},
};

static void print_cpus(struct printing *printing)
{
    ARRAY(struct cpu_row) rows = {0};
    ARRAY_FOR_EACH (cpu, &printing->system->cpus) {
        uint64_t unknown = cpu->state.has_topology ? 0 : TABLE_UNKNOWN;
        double known_ns = (double)cpu->totals.busy_ns + (double)cpu->totals.idle_ns;
        *ARRAY_ADD(&rows) =
            (struct cpu_row){cpu->state.id,
                             unknown ?: cpu->state.package,
                             unknown ?: cpu->state.die,
                             unknown ?: cpu->state.core,
                             cpu->totals.switches,
                             cpu->totals.wakeups,
                             cpu->totals.busy_ns,
                             cpu->totals.idle_ns,
                             known_ns > 0 ? (double)cpu->totals.busy_ns / known_ns : NAN};
    }
    print(printing, "CPUs",
          "A CPU is busy while a thread other than the idle task runs on it. Its share is of the "
          "time that the supplied switches account for.",
          (struct table){"cpus", system_cpu_columns, TABLE_ROWS(&rows), .sort = "cpu"});
}

static void print_reasons(struct printing *printing)
{
    struct row {
        const char *reason;
        uint64_t switches, off_cpu_ns;
    };
    static const struct column columns[] = {
        COLUMN(struct row, reason, COLUMN_STRING, "reason"),
        COLUMN(struct row, switches, COLUMN_COUNT, "switches"),
        COLUMN(struct row, off_cpu_ns, COLUMN_TIME, "off CPU"),
        {0},
    };
    ARRAY(struct row) rows = {0};
    ARRAY_FOR_EACH (reason, &printing->system->reasons)
        *ARRAY_ADD(&rows) =
            (struct row){name_or_null(printing->system->model->catalog, reason->state.name),
                         reason->totals.switches, reason->totals.off_cpu_ns};
    print(printing, "Why threads left a CPU",
          "The time off CPU runs from such a switch to the thread's next run, if there was one.",
          (struct table){"reasons", columns, TABLE_ROWS(&rows), .sort = "off_cpu_ns"});
}

static void print_wakeups(struct printing *printing)
{
    struct row {
        uint64_t waker_tid, tid, count;
    };
    static const struct column columns[] = {
        COLUMN(struct row, waker_tid, COLUMN_ID, "waker"),
        COLUMN(struct row, tid, COLUMN_ID, "woken"),
        COLUMN(struct row, count, COLUMN_COUNT, "count"),
        {0},
    };
    ARRAY(struct row) rows = {0};
    ARRAY_FOR_EACH (waker, &printing->system->wakers)
        if (is_chosen(printing, waker->state.waker_tid) || is_chosen(printing, waker->state.tid))
            *ARRAY_ADD(&rows) =
                (struct row){waker->state.waker_tid, waker->state.tid, waker->totals.wakeups};
    print(printing, "Who woke whom",
          "Threads are given by tid; 0 is the idle task, or an interrupt.",
          (struct table){"wakeups", columns, TABLE_ROWS(&rows), .sort = "count"});
}

static void print_load(struct printing *printing)
{
    struct row {
        uint64_t readings;
        double min_percent, mean_percent, max_percent, last_percent;
    };
    static const struct column columns[] = {
        COLUMN(struct row, readings, COLUMN_COUNT, "readings"),
        COLUMN(struct row, min_percent, COLUMN_REAL, "min %"),
        COLUMN(struct row, mean_percent, COLUMN_REAL, "mean %"),
        COLUMN(struct row, max_percent, COLUMN_REAL, "max %"),
        COLUMN(struct row, last_percent, COLUMN_REAL, "last %"),
        {0},
    };
    const struct system_load *load = &printing->system->load;
    ARRAY(struct row) rows = {0};
    if (load->readings)
        *ARRAY_ADD(&rows) =
            (struct row){load->readings, load->least, load->sum / (double)load->readings,
                         load->most, load->last};
    print(printing, "System time: how busy all CPUs were",
          "The mean is that of the readings, however they are spaced in time.",
          (struct table){"load", columns, TABLE_ROWS(&rows)});
}

static void print_power(struct printing *printing)
{
    struct row {
        const char *domain;
        uint64_t readings, microjoules;
        double joules, mean_watts, max_watts;
    };
    static const struct column columns[] = {
        COLUMN(struct row, domain, COLUMN_STRING, "domain"),
        COLUMN(struct row, readings, COLUMN_COUNT, "readings"),
        COLUMN(struct row, microjoules, COLUMN_COUNT),
        COLUMN(struct row, joules, COLUMN_REAL, "joules", .text_only = true),
        COLUMN(struct row, mean_watts, COLUMN_REAL, "mean W"),
        COLUMN(struct row, max_watts, COLUMN_REAL, "max W"),
        {0},
    };
    ARRAY(struct row) rows = {0};
    ARRAY_FOR_EACH (domain, &printing->system->domains) {
        __auto_type totals = &domain->totals;
        double timed_ns = (double)totals->timed_ns;
        if (totals->readings)
            *ARRAY_ADD(&rows) = (struct row){
                name_or_null(printing->system->model->catalog, domain->state.name),
                totals->readings,
                totals->microjoules,
                (double)totals->microjoules / 1e6,
                totals->timed_ns ? (double)totals->timed_microjoules * 1e3 / timed_ns : NAN,
                totals->timed_ns ? totals->most_watts : NAN};
    }
    print(printing, "Power",
          "Watts are a reading's energy over the time since the one before, so the first reading "
          "adds only to the energy.",
          (struct table){"power", columns, TABLE_ROWS(&rows), .sort = "microjoules"});
}

static void warn_of_thread(const struct printing *printing)
{
    bool is_known = false;
    ARRAY_FOR_EACH (thread, &printing->system->threads)
        is_known |= is_chosen(printing, thread->state.tid);
    ARRAY_FOR_EACH (waker, &printing->system->wakers)
        is_known |= is_chosen(printing, waker->state.waker_tid);
    struct analysis *analysis = printing->report->analysis;
    if (!is_known)
        analysis_warn(analysis, "No system event tells of a thread with the id or name '%s'.",
                      printing->thread);
    analysis_warn(analysis, "--thread has no effect on the CPUs, reasons, load and power.");
}

void system_tables_print(struct report *report, const struct system *system, enum system_table only,
                         const char *thread)
{
    static void (*const printers[SYSTEM_ALL_TABLES])(struct printing *) = {
        print_threads, print_cpus, print_reasons, print_wakeups, print_load, print_power};
    struct printing printing = {report, system, .only = only, .thread = thread};
    ARRAY_FOR_EACH (recorded, &system->model->threads)
        map_put_pointer(&printing.recorded_threads, (*recorded)->tid, *recorded);
    if (thread)
        warn_of_thread(&printing);
    for (enum system_table table = 0; table < SYSTEM_ALL_TABLES; table++)
        if (only == SYSTEM_ALL_TABLES || only == table)
            printers[table](&printing);
    map_free(&printing.recorded_threads);
    if (printing.has_rows)
        return;
    if (report->format == FORMAT_CSV)
        table_csv_header(report, system_thread_columns);
    report_no_events(report, only == SYSTEM_ALL_TABLES ? "system events" : "events for this table",
                     "holdup_context_switch(), holdup_system_time() and the like");
    report_explain(report, "holdup does not watch the scheduler or read power meters itself.");
}
