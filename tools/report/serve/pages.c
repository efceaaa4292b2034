// Profiles follow Go's in their sample types, and in what scrapers assume: Alloy subtracts one
// cumulative profile from the next, and matches samples by their addresses and labels. So samples
// have no labels, whose values could change between two scrapes.
#include "tools/report/serve/pages.h"

#include <string.h>

#include "tools/model/threads/threads.h"
#include "tools/report/export/compressed.h"
#include "tools/report/heap/results.h"
#include "tools/report/metrics/weights.h"
#include "tools/report/serve/exposition.h"
#include "tools/report/serve/waiting.h"

struct served_profile {
    // Fills in the readings, with the stack in the low half of each key.
    void (*read)(const struct served_profile *, struct analysis *, struct readings *);
    struct pprof_type types[PPROF_MAX_VALUES], period_type;
    size_t default_type;
    size_t counters;    // The first so many values only grow; the others are levels.
    const char *metric; // What it needs of the model and of the recording.
};

// The table's leaked_bytes would take in the blocks of processes that have ended.
static void read_heap(const struct served_profile *profile, struct analysis *analysis,
                      struct readings *readings)
{
    (void)profile;
    ARRAY_FOR_EACH (site, &heap_results(analysis)->sites) {
        const struct heap_figures *figures = &site->figures;
        if (!site->pool)
            *readings_at(readings, site->stack) =
                (struct reading){site->stack,
                                 {figures->allocations, figures->allocated_bytes,
                                  figures->current_allocations, figures->current_bytes},
                                 false};
    }
}

static void read_metric(const struct served_profile *profile, struct analysis *analysis,
                        struct readings *readings)
{
    struct weights weights = weights_collect(analysis, metric_named(profile->metric), NULL);
    ARRAY_FOR_EACH (weighted, &weights.stacks) {
        uint64_t *values = readings_at(readings, weighted->stack)->values;
        values[0] += weighted->count;
        values[1] += weighted->weight;
    }
    weights_free(&weights);
}

// Idle sites are read too, so that one which begins to stall adds none of its past to a span.
static void read_stalls(const struct served_profile *profile, struct analysis *analysis,
                        struct readings *readings)
{
    (void)profile;
    struct lock_rows *rows = lock_rows_create(analysis);
    wait_places places = waiting_places(rows);
    ARRAY_FOR_EACH (place, &places)
        *readings_at(readings, place->key) =
            (struct reading){place->key, {place->count, place->wait_ns}, place->sign == SIGN_NONE};
    KEYED_FREE(&places);
    lock_rows_destroy(rows);
}

static void read_threads(const struct served_profile *profile, struct analysis *analysis,
                         struct readings *readings)
{
    (void)profile;
    ARRAY_FOR_EACH (thread, &analysis->model->threads) {
        const struct thread_sleep *sleep = thread_sleep(*thread);
        if (!(*thread)->ended && !(*thread)->process->ended)
            readings_at(readings, sleep ? sleep->place.stack : 0)->values[0]++;
    }
}

// clang-format off
#define HEAP_PROFILE(shown) \
    &(const struct served_profile){read_heap, \
        {{"alloc_objects", "count"}, {"alloc_space", "bytes"}, \
         {"inuse_objects", "count"}, {"inuse_space", "bytes"}}, \
        {"space", "bytes"}, (shown), 2, "allocated_bytes"}
#define CONTENTION_PROFILE(read, metric) \
    &(const struct served_profile){(read), \
        {{"contentions", "count"}, {"delay", "nanoseconds"}}, \
        {"contentions", "count"}, 1, 2, (metric)}

const struct served_page served_pages[SERVED_PAGES] = {
    {"/metrics", "Totals, histograms and findings, for Prometheus", NULL, 0},
    {"/debug/pprof/heap", "Live blocks, by the stack that allocated them", HEAP_PROFILE(3), 0},
    {"/debug/pprof/allocs", "All allocations", HEAP_PROFILE(1), 0},
    {"/debug/pprof/mutex", "Waiting for locks, by the holder's stack",
     CONTENTION_PROFILE(read_metric, "blocked_ns"), 0},
    {"/debug/pprof/block", "Waiting for locks and other stalls, by the waiter's stack",
     CONTENTION_PROFILE(read_stalls, "wait_ns"), 0},
    {"/debug/pprof/profile", "Time on a CPU, over the next 30 seconds",
     &(const struct served_profile){read_metric, {{"samples", "count"}, {"cpu", "nanoseconds"}},
                                    {"cpu", "nanoseconds"}, 1, 2, "cpu_ns"}, 30},
    // Alloy and Parca ask for this one unless they are told not to.
    {"/debug/pprof/goroutine", "Threads, by the stack that they sleep in",
     &(const struct served_profile){read_threads, {{"goroutine", "count"}},
                                    {"goroutine", "count"}, 0, 0, "off_cpu_ns"}, 0},
};
// clang-format on

void served_pages_attach(struct analysis *analysis)
{
    exposition_attach(analysis);
    for (const struct served_page *page = served_pages; page < served_pages + SERVED_PAGES; page++)
        if (page->profile)
            metric_attach(metric_named(page->profile->metric), analysis);
}

const char *served_page_why_missing(const struct served_page *page, struct analysis *analysis)
{
    const struct served_profile *profile = page->profile;
    if (!profile || (profile->read == read_stalls && analysis->model->info.recorded & RECORD_WAITS))
        return NULL;
    return metric_why_missing(metric_named(profile->metric), analysis);
}

// A wait that was still open may have been charged to another stack, so a counter can fall.
static void add_sample(struct pprof_message *message, const struct served_profile *profile,
                       struct reading now, const struct readings *before)
{
    struct reading earlier = before ? readings_get(before, now.key) : (struct reading){0};
    bool is_empty = true;
    for (size_t index = 0; index < PPROF_MAX_VALUES; index++) {
        uint64_t *value = &now.values[index], taken = earlier.values[index];
        *value -= index < profile->counters ? LESSER(taken, *value) : taken;
        is_empty &= !*value;
    }
    if (is_empty || now.is_hidden)
        return;
    pprof_add_stack(message, (uint32_t)now.key);
    pprof_end_signed_sample(message, now.values);
}

static uint64_t period_of(const struct served_profile *profile, const struct analysis *analysis)
{
    if (strcmp(profile->period_type.name, "cpu") == 0)
        return ((const struct threads *)model_part(analysis->model, PART_THREADS))->period_ns;
    return analysis->estimated && profile->read == read_heap ? analysis->model->info.sample_bytes
                                                             : 1;
}

static void write_profile(const struct served_profile *profile, struct answering *answering)
{
    struct analysis *analysis = answering->analysis;
    analysis_finish(analysis);
    // The warnings so far are about traces, and may quote the program's arguments.
    size_t first_warning = analysis->warnings.count;
    profile->read(profile, analysis, &answering->now);
    if (answering->before)
        ARRAY_FOR_EACH (reading, &answering->before->list)
            readings_at(&answering->now, reading->key);
    // Stores file a profile under its start, and a cumulative one belongs to the present.
    analysis->from = answering->before ? answering->before->time : analysis->to;
    struct pprof_message *message =
        pprof_create(analysis, profile->types, profile->default_type, profile->period_type,
                     period_of(profile, analysis));
    ARRAY_FOR_EACH (reading, &answering->now.list)
        add_sample(message, profile, *reading, answering->before);
    if (!analysis->complete)
        pprof_comment(message, "Some events are missing; see holdup's losses in /metrics.");
    for (size_t index = first_warning; index < analysis_warnings(analysis); index++)
        pprof_comment(message, analysis->warnings.items[index]);
    FILE *out = compressed_open(answering->out, COMPRESSION_GZIP);
    pprof_finish(message, out);
    fclose(out);
}

void served_page_write(const struct served_page *page, struct answering *answering)
{
    answering->now.time = answering->analysis->model->now;
    if (page->profile)
        write_profile(page->profile, answering);
    else
        exposition_write(answering);
}
