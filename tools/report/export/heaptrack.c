// heaptrack's readers know no threads, and see a temporary only in a free right after its
// allocation. So each thread's latest allocation is held back until its fate is known, except where
// that would lower the peak or hide a large block from the charts.
#include "tools/report/export/heaptrack.h"

#include "tools/model/heap/heap.h"
#include "tools/model/keyed.h"
#include "tools/model/memory/resident.h"
#include "tools/report/export/heaptrack_writer.h"
#include "tools/report/heap/results.h"
#include "tools/report/stack.h"
#include "tools/text/command_line.h"

enum { NS_PER_MS = 1000000, TICK_NS = 10 * NS_PER_MS, LARGE_BYTES = 64 << 10 };

struct latest_allocation {
    uint64_t block; // By block_key; 0 once it is freed.
    uint64_t bytes;
    uint32_t kind;
    bool is_held_back, is_listed;
};

struct exporting {
    struct analysis *analysis;
    struct heap *heap;
    struct heaptrack_writer writer;
    bool has_started;
    uint64_t next_tick;
    uint64_t thread;                         // Of the event that is being applied.
    KEYED(struct latest_allocation) threads; // By process and tid.
    ARRAY(size_t) listed;                    // Each of those that is held back is among these.
    struct map held_back;                    // By block: its place in `threads`, plus 1.
    uint64_t live_bytes, peak_bytes;
    bool is_at_peak;
    struct map processes; // Those that have allocated.
};

static uint64_t block_key(const struct heap_block *block)
{
    return hash_combine(hash_word(block->process->id), block->address) ?: 1;
}

static void write_latest(struct exporting *exporting, struct latest_allocation *latest)
{
    if (!latest->is_held_back)
        return;
    latest->is_held_back = false;
    map_remove(&exporting->held_back, latest->block);
    heaptrack_allocate(&exporting->writer, latest->kind);
}

// `except` is a place in `threads`, or SIZE_MAX.
static void write_held_back(struct exporting *exporting, uint64_t least_bytes, size_t except)
{
    size_t kept = 0;
    ARRAY_FOR_EACH (place, &exporting->listed) {
        struct latest_allocation *latest = &exporting->threads.items[*place];
        if (*place != except && latest->bytes >= least_bytes)
            write_latest(exporting, latest);
        latest->is_listed = latest->is_held_back;
        if (latest->is_listed)
            exporting->listed.items[kept++] = *place;
    }
    exporting->listed.count = kept;
}

static bool is_exported(const struct exporting *exporting, const struct heap_site *site)
{
    return !site->pool && stack_matches(exporting->analysis, site->stack);
}

// Blocks from before the window or the checkpoint are live, but are no allocations of the export.
static void start(struct exporting *exporting)
{
    const struct model *model = exporting->analysis->model;
    exporting->has_started = true;
    exporting->next_tick = GREATER(model->filter.from, model->checkpoint_time);
    if (!exporting->next_tick)
        return;
    struct heap_summary *summary = heap_summarize(exporting->heap);
    ARRAY_FOR_EACH (site, &summary->sites) {
        uint64_t bytes = !is_exported(exporting, site) ? 0 : site->figures.leaked_bytes;
        heaptrack_adjust(&exporting->writer, site->stack, (int64_t)bytes);
        exporting->live_bytes += bytes;
    }
    heap_summary_destroy(summary);
}

static uint64_t milliseconds(const struct model *model, uint64_t time)
{
    return (time - LESSER(time, GREATER(model->filter.from, model->checkpoint_time))) / NS_PER_MS;
}

static void keep_time(struct exporting *exporting)
{
    const struct model *model = exporting->analysis->model;
    if (!exporting->has_started)
        start(exporting);
    if (model->now < exporting->next_tick)
        return;
    write_held_back(exporting, LARGE_BYTES, SIZE_MAX);
    heaptrack_time(&exporting->writer, milliseconds(model, model->now));
    exporting->next_tick = model->now + TICK_NS;
}

static void before_event(void *context, struct model_thread *thread, const struct event *event)
{
    struct exporting *exporting = context;
    exporting->thread = map_pair_key(thread->process->id, thread->tid);
    if (!exporting->analysis->model->in_window)
        return;
    keep_time(exporting);
    if (event->type != EVENT_RESIDENT || !thread->process->selected)
        return;
    heaptrack_resident(&exporting->writer, resident_event_bytes(event));
}

static void add_bytes(struct exporting *exporting, uint64_t bytes)
{
    exporting->live_bytes += bytes;
    exporting->is_at_peak |= exporting->live_bytes > exporting->peak_bytes;
    exporting->peak_bytes = GREATER(exporting->peak_bytes, exporting->live_bytes);
}

static void on_allocated(struct exporting *exporting, const struct heap_block *block, uint32_t kind)
{
    struct latest_allocation *latest = KEYED_GET(&exporting->threads, exporting->thread);
    size_t place = (size_t)(latest - exporting->threads.items);
    write_latest(exporting, latest);
    if (!latest->is_listed)
        *ARRAY_ADD(&exporting->listed) = place;
    *latest =
        (struct latest_allocation){block_key(block), block->estimated_bytes, kind, true, true};
    map_put(&exporting->held_back, latest->block, place + 1);
    map_put(&exporting->processes, block->process->id, true);
    add_bytes(exporting, block->estimated_bytes);
}

static void on_freed(struct exporting *exporting, const struct heap_block *block, uint32_t kind)
{
    struct latest_allocation *own = KEYED_GET(&exporting->threads, exporting->thread);
    if (exporting->is_at_peak) {
        write_held_back(exporting, 0, (size_t)(own - exporting->threads.items));
        write_latest(exporting, own);
        exporting->is_at_peak = false;
    }
    uint64_t key = block_key(block), place = map_get(&exporting->held_back, key);
    if (place)
        write_latest(exporting, &exporting->threads.items[place - 1]);
    // Light mode sees too few allocations to tell which one was a thread's latest.
    heaptrack_free(&exporting->writer, kind, own->block == key && !exporting->analysis->estimated);
    own->block = own->block == key ? 0 : own->block;
    exporting->live_bytes -= block->estimated_bytes;
}

static void retire_latest(struct exporting *exporting)
{
    struct latest_allocation *latest = KEYED_GET(&exporting->threads, exporting->thread);
    write_latest(exporting, latest);
    latest->block = 0;
}

static void on_change(void *context, enum heap_change change, const struct heap_block *block)
{
    struct exporting *exporting = context;
    if (!exporting->has_started || block->in_pool || !block->selected)
        return;
    if (!stack_matches(exporting->analysis, block->stack)) {
        // The thread's latest block is no temporary once another follows, exported or not.
        if (change == HEAP_ALLOCATED)
            retire_latest(exporting);
        return;
    }
    uint32_t kind = heaptrack_kind(&exporting->writer, block->stack, block->estimated_bytes);
    if (change == HEAP_ALLOCATED) {
        on_allocated(exporting, block, kind);
    } else if (change == HEAP_FREED) {
        on_freed(exporting, block, kind);
    } else {
        heaptrack_adjust(&exporting->writer, block->stack, (int64_t)block->estimated_bytes);
        add_bytes(exporting, block->estimated_bytes);
    }
}

// The runtimes' own blocks are no leaks in holdup's reports, so they are none here.
static void settle_suppressed(struct exporting *exporting)
{
    ARRAY_FOR_EACH (site, &heap_results(exporting->analysis)->sites)
        if (is_exported(exporting, site))
            heaptrack_adjust(&exporting->writer, site->stack,
                             (int64_t)-site->figures.suppressed_bytes);
}

static void write_command(struct exporting *exporting)
{
    const struct model_process *named = NULL;
    ARRAY_FOR_EACH (process, &exporting->analysis->model->processes)
        if (!named && map_get(&exporting->processes, (*process)->id))
            named = *process;
    struct buffer room = {0};
    heaptrack_command(&exporting->writer,
                      named ? command_line_of(named->command, &room) : text_of("-"));
    buffer_free(&room);
}

static void warn_of_differences(const struct exporting *exporting)
{
    struct analysis *analysis = exporting->analysis;
    if (exporting->processes.count > 1)
        analysis_warn(analysis,
                      "heaptrack's format has one process, so %zu are added up, and blocks that "
                      "outlive one of them stay in its peak; choose one with --pid.",
                      exporting->processes.count);
    if (analysis->estimated)
        analysis_warn(analysis,
                      "Each sample is exported as one allocation of all the bytes that it "
                      "stands for, so heaptrack's counts are of samples.");
    if (analysis->model->checkpoint_time)
        analysis_warn(analysis, "heaptrack's counts and peak cover only the events that the flight "
                                "ring still holds; its leaks include all older blocks.");
}

void heaptrack_export(FILE *out, struct analysis *analysis)
{
    static const enum event_type types[] = {EVENT_ALLOC, EVENT_FREE, EVENT_FREE_SUSPECT,
                                            EVENT_REALLOC_FAILED, EVENT_RESIDENT};
    struct model *model = analysis->model;
    struct exporting exporting = {.analysis = analysis};
    heaptrack_begin(&exporting.writer, out, analysis);
    for (size_t index = 0; index < COUNT_OF(types); index++)
        model_subscribe(model, types[index], before_event, &exporting);
    heap_results_attach(analysis);
    exporting.heap = model_attach(model, &heap_part);
    heap_observe(exporting.heap, on_change, &exporting);
    analysis_run(analysis);

    keep_time(&exporting);
    write_held_back(&exporting, 0, SIZE_MAX);
    settle_suppressed(&exporting);
    write_command(&exporting);
    heaptrack_time(&exporting.writer, milliseconds(model, analysis->to));
    heaptrack_end(&exporting.writer);
    warn_of_differences(&exporting);
    KEYED_FREE(&exporting.threads);
    ARRAY_FREE(&exporting.listed);
    map_free(&exporting.held_back);
    map_free(&exporting.processes);
}
