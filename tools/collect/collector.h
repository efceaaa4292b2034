// The collector: one thread that sweeps the region, and between sweeps serves everything else.
//
// Nothing in a step may take long, since watched threads wait for sweeps. Slow work goes to jobs.
#pragma once

#include "tools/collect/code/code_names.h"
#include "tools/collect/control/viewers.h"
#include "tools/collect/jobs.h"
#include "tools/collect/listener.h"
#include "tools/collect/memory/leak_checks.h"
#include "tools/collect/process/images.h"
#include "tools/collect/recording.h"
#include "tools/collect/serving.h"

struct collector {
    struct collect_options options;
    struct session session;
    struct drain *drain;
    struct poller *poller;
    struct embedder *embedder;
    struct collect_setting setting;
    struct images *images;
    struct listener *entrance, *control; // Set by entrance_open.
    struct code_names code_names;
    struct notices notices;
    struct jobs jobs;
    struct viewers viewers;
    struct leak_checks leak_checks;
    struct serving serving;

    char *output;
    char *base; // What further files are named after: the output, unless that is no file.
    struct writer *prepared;     // The output, from collector_open until collector_begin.
    struct recording *recording; // NULL in standby.
    bool output_is_used;

    unsigned sleep_ms;
    uint64_t last_tick;
};

// What the last recording came to.
struct collector_result {
    char *path; // NULL if it ended in standby. The caller frees it.
    struct drain_totals totals;
    uint64_t duration, size;
    bool is_file, whole;
    struct failure failure; // Unless it is whole.
};

// Takes over the session, also when it fails. Leaves an existing output alone. The first program's
// name and pid go into the names of files.
struct collector *collector_open(const struct collect_options *options,
                                 const struct session *session, const char *program, pid_t pid,
                                 struct failure *failure);
// The program has started: from here on the output is the collector's.
void collector_begin(struct collector *collector);
// Finishes the trace, if there is one, and frees everything. `result` may be NULL.
void collector_close(struct collector *collector, struct collector_result *result);

// Sleeps, sweeps, and does what is due.
void collector_step(struct collector *collector);
// Whether every watched process has ended.
bool collector_is_idle(struct collector *collector);
// Carries on in a forked copy. Returns like fork; the parent must then just exit.
pid_t collector_fork(struct collector *collector);

// Tells the process whose exit would get the collector killed, if there is one, to wait for the
// trace.
uint32_t collector_name_awaited_exit(struct collector *collector);

// Leaves standby, for `output` or else for the collector's own.
bool collector_start(struct collector *collector, const char *output, struct failure *failure);
// The same for a writer that is open, or for none. Takes it over, with its path.
void collector_resume(struct collector *collector, struct writer *writer, char *path);
// Goes into standby, and gives up the recording.
struct recording *collector_pause(struct collector *collector);
