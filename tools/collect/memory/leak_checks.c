#include "tools/collect/memory/leak_checks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/shared/base/background.h"
#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/region.h"
#include "tools/collect/memory/mark.h"
#include "tools/collect/memory/scan.h"
#include "tools/model/memory/mappings.h"
#include "tools/text/message.h"

enum { SWEEP_INTERVAL_NS = 2000000 };

struct check {
    struct watched watched;
    struct pause pause;
    struct scan_order order;
    bool is_exiting;
    struct event summary;
    mark_events results;
    int error;
};

static void create_replay(struct leak_checks *checks)
{
    checks->catalog = catalog_create();
    checks->replay = replay_create(checks->catalog, drain_info(checks->setting->drain), NULL);
    model_forget_old_processes(checks->replay->model);
    heap_skip_totals(model_attach(checks->replay->model, &heap_part));
    model_attach(checks->replay->model, &mappings_part);
}

static void put_repeated(void *checks, const struct block *block)
{
    leak_checks_put(checks, block);
}

void leak_checks_begin(struct leak_checks *checks)
{
    if (!checks->setting->options->drain.checks_leaks)
        return;
    create_replay(checks);
    drain_repeat_definitions(checks->setting->drain, put_repeated, checks);
}

void leak_checks_end(struct leak_checks *checks)
{
    if (!checks->replay)
        return;
    replay_destroy(checks->replay);
    catalog_destroy(checks->catalog);
    ARRAY_FREE(&checks->exits);
    checks->replay = NULL;
}

void leak_checks_put(struct leak_checks *checks, const struct block *block)
{
    if (checks->is_busy) {
        struct block *copy = ARRAY_ADD(&checks->backlog);
        *copy = *block;
        copy->bytes = (const void *)memory_copy_text((const char *)block->bytes, block->size);
    } else if (checks->replay) {
        replay_block(checks->replay, block);
    }
}

void leak_checks_observe(struct leak_checks *checks, const struct event *event)
{
    if (event->type == EVENT_EXIT && checks->replay && checks->setting->options->drain.checks_leaks)
        *ARRAY_ADD(&checks->exits) = (struct awaited_check){event->process, event->thread};
}

// The replay is the work's alone meanwhile.
static void sweep_during(struct leak_checks *checks, void *(*work)(void *), void *context)
{
    pthread_t worker;
    checks->is_busy = true;
    if (background_start(&worker, work, context) != 0) {
        work(context);
    } else {
        for (; pthread_tryjoin_np(worker, NULL) != 0;
             nanosleep(&(struct timespec){0, SWEEP_INTERVAL_NS}, NULL))
            drain_sweep(checks->setting->drain);
    }
    checks->is_busy = false;
    ARRAY_FOR_EACH (block, &checks->backlog) {
        replay_block(checks->replay, block);
        free((void *)block->bytes);
    }
    ARRAY_FREE(&checks->backlog);
}

static void *stop_threads(void *context)
{
    struct check *check = context;
    check->error = pause_begin(&check->pause, check->pause.pid, check->is_exiting);
    return NULL;
}

static void *scan_and_mark(void *context)
{
    struct check *check = context;
    struct graph graph = graph_create(check->watched.model);
    check->error = scan_process(&check->order, &graph);
    pause_end(&check->pause);
    check->summary.leak_check.paused_ns = clock_now() - check->pause.began;
    check->summary.leak_check.blocks = graph.blocks.count;
    ARRAY_FOR_EACH (block, &graph.blocks)
        check->summary.leak_check.bytes += block->size;
    if (!check->error)
        check->results = mark_graph(&graph);
    graph_free(&graph);
    return NULL;
}

static bool knows_every_block(const struct model *model, const struct model_process *process)
{
    ARRAY_FOR_EACH (thread, &model->threads)
        if ((*thread)->process == process && !(*thread)->ended && heap_is_resizing(*thread))
            return false;
    return process->history_is_whole;
}

static const char *why_not(const struct model *model, const struct model_process *process)
{
    if (process->ended || !process->started)
        return "it has ended";
    if (model->dropped_events || model->gaps)
        return "events were lost, so freed blocks would look lost";
    return process->allocator == ALLOCATOR_UNHOOKED ? "its allocator cannot be watched" : NULL;
}

static const char *explain(int error)
{
    if (error == EPERM || error == EACCES)
        return "holdup may not trace it, or a debugger does already";
    if (error == EINPROGRESS)
        return "one of its threads stays in a write, which the pause would cut short";
    if (error == ETIMEDOUT)
        return "one of its threads did not stop";
    return error == ENOTSUP ? "that works only on x86-64"
           : error == ESRCH ? "it has ended"
                            : strerror(error);
}

// Returns why it could not be done, or NULL.
static const char *check_process(struct leak_checks *checks, struct recording *recording,
                                 struct awaited_check wanted)
{
    struct model *model = checks->replay->model;
    struct drain *drain = checks->setting->drain;
    const struct model_process *process = model_process(model, wanted.process);
    struct check check = {.pause.pid = (pid_t)process->pid, .is_exiting = wanted.thread};
    const char *refusal = why_not(model, process);
    if (refusal)
        return refusal;
    sweep_during(checks, stop_threads, &check);
    if (!check.error) {
        recording_flush(recording);
        process = model_process(model, wanted.process);
        check.watched = (struct watched){
            .setting = checks->setting, .model = process, .entry = procfs_entry(check.pause.pid)};
        check.order = (struct scan_order){&check.watched, checks->catalog, &check.pause,
                                          (pid_t)wanted.thread, !knows_every_block(model, process)};
        check.summary = (struct event){.type = EVENT_LEAK_CHECK,
                                       .detail = check.order.heap_is_root ? LEAK_CHECK_PARTIAL : 0,
                                       .process = process->id};
        if ((refusal = why_not(model, process)))
            pause_end(&check.pause);
        else
            sweep_during(checks, scan_and_mark, &check);
    }
    if (!refusal && !check.error)
        drain_note(drain, &check.summary);
    ARRAY_FOR_EACH (event, &check.results) {
        event->process = wanted.process;
        drain_note(drain, event);
    }
    ARRAY_FREE(&check.results);
    ARRAY_FREE(&check.pause.threads);
    return check.error ? explain(check.error) : refusal;
}

void leak_checks_serve_exits(struct leak_checks *checks, struct recording *recording)
{
    struct region_header *header = checks->setting->session->region;
    uint32_t tickets = header->exit_tickets;
    if (tickets == header->exits_checked)
        return;
    // Each of those has committed its EXIT before it drew its ticket.
    recording_flush(recording);
    for (size_t count = checks->exits.count; count > 0; count--) {
        struct awaited_check next = checks->exits.items[0];
        memmove(checks->exits.items, checks->exits.items + 1, --checks->exits.count * sizeof next);
        const char *refusal = check_process(checks, recording, next);
        if (refusal)
            notices_add(checks->setting->notices, "%s was not checked for leaks: %s.",
                        model_process_title(model_process(checks->replay->model, next.process)),
                        refusal);
    }
    header->exits_checked = tickets;
    futex_wake_all(&header->exits_checked);
}

struct history {
    struct replay *replay;
    int file;
    uint64_t size;
};

static void *read_history(void *context)
{
    const struct history *history = context;
    char *path = string_format("/proc/self/fd/%d", history->file);
    struct reader *reader = reader_open(path, &(struct reader_error){0});
    struct block block;
    while (reader && reader_status(reader).position < history->size && reader_next(reader, &block))
        replay_block(history->replay, &block);
    if (!reader || reader_status(reader).gaps || reader_status(reader).position != history->size)
        model_mark_gap(history->replay->model);
    reader_close(reader);
    free(path);
    return NULL;
}

// Leaves no replay where it fails.
static void catch_up(struct leak_checks *checks, struct recording *recording,
                     struct failure *failure)
{
    recording_settle(recording);
    if (recording->ring && ring_has_stopped(recording->ring)) {
        failure_set(failure, "its flight ring is full, so its live blocks are unknown");
        return;
    }
    struct history history = {.size = writer_size(recording->writer)};
    history.file =
        recording->ring ? memfd_create("history", MFD_CLOEXEC) : writer_reopen(recording->writer);
    if (history.file < 0) {
        failure_set(failure, "its trace cannot be read back; record with --leak-check");
        return;
    }
    struct writer *copy = recording->ring ? writer_adopt(history.file, "memory") : NULL;
    if (copy) {
        recording_write_history(recording, -1, copy);
        history.size = writer_size(copy);
    }
    create_replay(checks);
    history.replay = checks->replay;
    sweep_during(checks, read_history, &history);
    if (copy)
        writer_close(copy, failure);
    else
        close(history.file);
}

bool leak_checks_run(struct leak_checks *checks, struct recording *recording, pid_t pid,
                     struct failure *failure)
{
    const struct recording_info *info = drain_info(checks->setting->drain);
    bool is_lasting = checks->replay;
    if (info->mode == MODE_LIGHT || (~info->recorded & (RECORD_HEAP | RECORD_MMAP)))
        return failure_set(failure,
                           "a leak check needs exact mode, with the heap and mmap recorded");
    recording_flush(recording);
    if (!is_lasting)
        catch_up(checks, recording, failure);
    if (!checks->replay)
        return false;
    uint32_t id = 0;
    ARRAY_FOR_EACH (process, &checks->replay->model->processes)
        id = (*process)->pid == (uint32_t)pid && !(*process)->ended ? (*process)->id : id;
    const char *refusal =
        id ? check_process(checks, recording, (struct awaited_check){id, 0})
           : "its collector knows no such pid; ask from the collector's PID namespace";
    if (!is_lasting)
        leak_checks_end(checks);
    return !refusal || failure_set(failure, "it cannot be checked for leaks: %s", refusal);
}
