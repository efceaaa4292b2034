#include "tools/report/analysis.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/zones/zones.h"
#include "tools/report/coverage.h"
#include "tools/report/heap/results.h"
#include "tools/report/named_threads.h"
#include "tools/report/output/file.h"
#include "tools/report/stack.h"
#include "tools/report/summary/threads.h"
#include "tools/report/sysprof/import.h"
#include "tools/text/message.h"
#include "tools/text/progress.h"
#include "tools/text/units.h"

enum { MAX_NOTICES = 50 };

struct analysis_source {
    struct reader *reader; // NULL in a live analysis.
    const char *damage;    // Of the capture that the trace was made from, or NULL.
    struct map named_threads;
    struct progress progress;
    bool has_names, has_run, is_streaming;
    size_t symbol_warnings; // How many have been taken over.
};

static bool take_other_block(void *context, const struct block *block)
{
    struct analysis *analysis = context;
    return block->kind != BLOCK_SYMBOLS || analysis->source->has_names ||
           symbols_add_block(analysis->symbols, block);
}

static void show_progress(void *context, const struct reader_status *status)
{
    struct analysis *analysis = context;
    progress_update(&analysis->source->progress, status->position, status->size);
}

static struct analysis *create(const char *path, const struct recording_info *info,
                               const struct report_options *options)
{
    struct analysis_source *source = memory_zeroed(1, sizeof *source);
    struct model_filter filter = {
        options->timespan.from,  options->timespan.to, options->pid,
        options->thread,         options->zone,        &source->named_threads,
        options->hides_arguments};
    struct symbols_options naming = {
        .debug_directories = options->debug_directories.items,
        .debug_directory_count = options->debug_directories.count,
        .sysroot = options->sysroot,
        .offline = options->offline,
        .wrappers = options->wrappers.items,
        .wrapper_count = options->wrappers.count,
    };
    struct replay *replay = replay_create(catalog_create(), info, &filter);
    struct analysis *analysis = memory_zeroed(1, sizeof *analysis);
    *analysis = (struct analysis){.path = path,
                                  .options = *options,
                                  .replay = replay,
                                  .catalog = replay->catalog,
                                  .model = replay->model,
                                  .estimated = info->mode == MODE_LIGHT,
                                  .source = source,
                                  .names = stack_names_create()};
    analysis->symbols = symbols_create(replay->catalog, &replay->model->info, &naming);
    replay->observer = (struct replay_observer){analysis, NULL, take_other_block, show_progress};
    if (options->zone)
        model_attach(analysis->model, &zones_part);
    return analysis;
}

struct analysis *analysis_begin_live(const struct block *first)
{
    // A download of debug files would take so long that the collector gave up on the feed.
    static const struct report_options options = {
        .timespan.to = UINT64_MAX, .offline = true, .hides_arguments = true};
    struct recording_info info;
    struct schema schema;
    if (first->kind != BLOCK_INFO || !format_get_info(first, &info, &schema))
        return NULL;
    struct analysis *analysis = create("the recording", &info, &options);
    replay_use_schema(analysis->replay, &schema);
    model_forget_old_processes(analysis->model);
    return analysis;
}

static bool is_name(const char *thread)
{
    return thread && thread[strspn(thread, "0123456789")];
}

struct analysis *analysis_open(const char *path, const struct report_options *options)
{
    struct reader_error error;
    const char *file = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    const struct imported *capture = sysprof_import(file, options->frame_mark);
    file = capture ? capture->trace : file;
    struct reader *reader = reader_open(file, &error);
    if (!reader)
        message_fail("%s: %s", path, error.text);
    if (options->frame_mark && !capture)
        message_fail("--mark is for a Sysprof capture, and %s is a trace", path);
    if (output_file_is(options->output, path))
        message_fail("%s is the trace itself; give -o another name", options->output);
    if (output_file_holds_trace(options->output))
        message_fail("%s is a trace, which no report replaces; give -o another name",
                     options->output);

    struct analysis *analysis = create(path, reader_info(reader), options);
    analysis->source->reader = reader;
    analysis->is_capture = capture;
    analysis->source->damage = capture && *capture->damage ? capture->damage : NULL;
    // A pipe cannot be read twice, so there a thread counts from when it gets the name.
    if (is_name(options->thread) && reader_status(reader).size)
        analysis->source->named_threads = named_threads_find(file, options->thread);
    return analysis;
}

void analysis_prepare_streaming(struct analysis *analysis)
{
    struct analysis_source *source = analysis->source;
    if (source->has_run || source->is_streaming)
        return;
    source->is_streaming = true;
    // A pipe cannot be read twice, so its names come from the binaries alone.
    if (!reader_status(source->reader).size)
        return;
    for (struct block block; reader_next(source->reader, &block);) {
        if (block.kind == BLOCK_DEFINITIONS)
            catalog_add(analysis->replay->catalog, &block);
        if (block.kind == BLOCK_SYMBOLS && !symbols_add_block(analysis->symbols, &block))
            analysis_warn(analysis, "Some of the trace's names are damaged.");
    }
    source->has_names = true;
    if (!reader_rewind(source->reader))
        message_fail("%s: cannot read it a second time", analysis->path);
}

static void warn_of_losses(struct analysis *analysis)
{
    const struct model *model = analysis->model;
    if (analysis->source->damage)
        analysis_warn(analysis, "%s", analysis->source->damage);
    if (model->dropped_events)
        analysis_warn(analysis,
                      "The recorder dropped %s event%s, so counts are too low, and a block whose "
                      "free was dropped looks leaked.",
                      human_exact(model->dropped_events).text, plural(model->dropped_events));
    for (size_t index = 0; index < LESSER(model->notices.count, MAX_NOTICES); index++)
        analysis_warn(analysis, "%s", model->notices.items[index]);
    if (model->notices.count > MAX_NOTICES)
        analysis_warn(analysis,
                      "The recorder gave %zu more warnings; see 'holdup dump --type notice'.",
                      model->notices.count - MAX_NOTICES);
}

static void warn_of_flight_limits(struct analysis *analysis)
{
    const struct flight_counts *flight = &analysis->flight;
    if (flight->overwritten && !analysis->model->checkpoint_time)
        analysis_warn(analysis,
                      "The flight ring has wrapped: figures cover only the last %s of %s events.",
                      human_exact(flight->retained).text, human_exact(flight->stored).text);
    else if (flight->overwritten && analysis->lacks_overwritten && !analysis->options.timespan.from)
        analysis_warn(analysis,
                      "The flight ring has wrapped, and what it overwrote cannot be filtered: all "
                      "figures are those of the time from %s on.",
                      human_time(analysis->model->checkpoint_time).text);
    else if (flight->overwritten)
        analysis_warn(analysis,
                      "The flight ring has wrapped, or the trace had no more room: totals and live "
                      "blocks cover the whole run, but single events are kept only from %s on.",
                      human_time(analysis->model->checkpoint_time).text);
    if (flight->dropped || flight->oversized)
        analysis_warn(analysis,
                      "The flight recorder turned away %s of %s events, which are missing.",
                      human_exact(flight->dropped + flight->oversized).text,
                      human_exact(flight->observed).text);
}

static void warn_of_sampling(struct analysis *analysis)
{
    if (analysis->estimated)
        analysis_warn(analysis,
                      "Light mode: heap figures are estimates from one sample per %s allocated, "
                      "and locks are seen only when contended.",
                      human_bytes(analysis->model->info.sample_bytes).text);
}

static void warn_of_missing_directory(struct analysis *analysis, const char *option,
                                      const char *path)
{
    struct stat status;
    int error = stat(path, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (error)
        analysis_warn(analysis, "%s %s is of no use: %s.", option, path, strerror(error));
}

static void warn_of_options(struct analysis *analysis)
{
    const struct report_options *options = &analysis->options;
    if (analysis->why_empty)
        analysis_warn(analysis, "%s", analysis->why_empty);
    for (size_t index = 0; index < options->debug_directories.count; index++)
        warn_of_missing_directory(analysis, "--debug-dir", options->debug_directories.items[index]);
    if (options->sysroot)
        warn_of_missing_directory(analysis, "--sysroot", options->sysroot);
    for (size_t index = 0; index < options->ignored.count; index++)
        analysis_warn(analysis, "--%s has no effect on this report.",
                      options->ignored.items[index]);
}

// The model has fitted the window to a checkpoint.
static void settle_window(struct analysis *analysis, uint64_t end_time)
{
    const struct model *model = analysis->model;
    const struct model_filter *filter = &model->filter;
    analysis->to = LESSER(filter->to, end_time);
    analysis->from = LESSER(filter->from, analysis->to);
    analysis->lacks_overwritten =
        !model_checkpoint_counts(model) && analysis->options.timespan.from < model->checkpoint_time;
    // The API's ring has no checkpoint.
    analysis->lacks_overwritten |= analysis->replay->flight.overwritten && !model->checkpoint_time;
    analysis->why_empty = coverage_why_empty(analysis, end_time);
}

void analysis_run(struct analysis *analysis)
{
    struct analysis_source *source = analysis->source;
    source->progress = progress_begin("Reading");
    if (source->is_streaming && !analysis->options.output)
        source->progress.enabled = false;
    replay_all(analysis->replay, source->reader);
    progress_end(&source->progress);
    source->has_run = true;
    const char *warning;
    for (size_t index = 0; (warning = reader_warning(source->reader, index)); index++)
        analysis_warn(analysis, "%s", warning);
    analysis_finish(analysis);
}

void analysis_finish(struct analysis *analysis)
{
    const struct reader *reader = analysis->source->reader;
    const struct replay *replay = analysis->replay;
    model_finish(analysis->model);
    settle_window(analysis, replay->end_time);
    analysis->misses_program = coverage_misses_program(analysis->model);
    analysis->is_flight = replay->has_flight;
    analysis->flight = replay->flight;
    bool is_flight_short = replay->flight.dropped || replay->flight.oversized;
    analysis->complete = (!reader || reader_status(reader).complete) && !analysis->source->damage &&
                         !analysis->model->dropped_events && !analysis->model->gaps &&
                         !is_flight_short;
    symbols_set_end(analysis->symbols, replay->end_time);
    warn_of_losses(analysis);
    if (analysis->misses_program)
        analysis_warn(analysis, "The program itself was not recorded: the figures are at most "
                                "those of what started it.");
    if (!analysis->complete && !analysis->warnings.count && !is_flight_short)
        analysis_warn(analysis, "The trace is incomplete: some of its events are missing.");
    warn_of_flight_limits(analysis);
    warn_of_sampling(analysis);
    warn_of_options(analysis);
}

void analysis_close(struct analysis *analysis)
{
    if (!analysis)
        return;
    struct catalog *catalog = analysis->replay->catalog;
    ARRAY_FOR_EACH (warning, &analysis->warnings)
        free(*warning);
    ARRAY_FREE(&analysis->warnings);
    free(analysis->why_empty);
    heap_results_destroy(analysis->heap_results);
    thread_tallies_destroy(analysis->thread_tallies);
    stack_names_destroy(analysis->names);
    symbols_destroy(analysis->symbols);
    replay_destroy(analysis->replay);
    map_free(&analysis->source->named_threads);
    catalog_destroy(catalog);
    reader_close(analysis->source->reader);
    free(analysis->source);
    free(analysis);
}

void analysis_warn(struct analysis *analysis, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *warning = string_format_list(format, arguments);
    va_end(arguments);
    ARRAY_FOR_EACH (known, &analysis->warnings) {
        if (strcmp(*known, warning) == 0) {
            free(warning);
            return;
        }
    }
    *ARRAY_ADD(&analysis->warnings) = warning;
}

size_t analysis_warnings(struct analysis *analysis)
{
    size_t *taken = &analysis->source->symbol_warnings;
    for (const char *warning; (warning = symbols_warning(analysis->symbols, *taken)); ++*taken)
        analysis_warn(analysis, "%s", warning);
    return analysis->warnings.count;
}
