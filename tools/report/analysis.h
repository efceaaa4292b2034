// One trace, read through the model for a report: reader, model, symbols and warnings.
//
//     struct analysis *analysis = analysis_open(call->operands[0], call->options);
//     struct heap *heap = model_attach(analysis->model, &heap_part);
//     analysis_run(analysis);
//
// A streaming report subscribes to the model and calls report_begin between the two calls; names
// are then known from the start. Any number of analyses may be open at once.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/base/compiler.h"
#include "tools/model/replay.h"
#include "tools/report/options.h"

struct json;

struct analysis {
    const char *path;
    struct report_options options;
    struct replay *replay;
    const struct catalog *catalog;
    struct model *model; // Has the filters of the options, and the zones part for --zone.
    struct symbols *symbols;
    bool is_capture; // Sysprof's.
    bool estimated;  // Light mode: the heap's figures come from samples.
    // Optional: takes the place of stack_json, for output that stores each stack once.
    void (*stack_writer)(void *context, struct json *json, const char *key, uint32_t stack);
    void *stack_writer_context;

    // Known after analysis_run:
    uint64_t from, to;   // What is counted: the window, fitted to the trace and to its checkpoint.
    bool complete;       // Finished and undamaged, with nothing dropped.
    bool misses_program; // See coverage_misses_program.
    bool lacks_overwritten; // The window or a filter asks for events that a flight ring gave up.
    char *why_empty;        // NULL unless the window and the filters select nothing.
    bool is_flight;
    struct flight_counts flight;
    ARRAY(char *) warnings; // Read them through analysis_warnings.

    struct analysis_source *source;
    struct stack_names *names;
    struct heap_results *heap_results;
    struct thread_tallies *thread_tallies;
};

// Exits with a message where the file is no readable trace. The options are copied.
struct analysis *analysis_open(const char *path, const struct report_options *options);
// For a recording that still runs: give each further block to replay_block. NULL unless `first` is
// its BLOCK_INFO.
struct analysis *analysis_begin_live(const struct block *first);
// Reads ahead for the names, which follow the events. report_begin implies it.
void analysis_prepare_streaming(struct analysis *analysis);
// Replays the trace and finishes the model, with a progress bar on a terminal.
void analysis_run(struct analysis *analysis);
// Takes the place of analysis_run for a live analysis, which can take no further block.
void analysis_finish(struct analysis *analysis);
void analysis_close(struct analysis *analysis);

// Complete, and of more than what started the program.
static inline bool analysis_is_whole(const struct analysis *analysis)
{
    return analysis->complete && !analysis->misses_program;
}

// Adds a sentence that the report shows in every format. A repeat is ignored.
void analysis_warn(struct analysis *analysis, const char *format, ...) PRINTF_LIKE(2, 3);
// Brings `warnings` up to date, since naming a frame can add one, and returns their number.
size_t analysis_warnings(struct analysis *analysis);
