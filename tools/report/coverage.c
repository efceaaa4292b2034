#include "tools/report/coverage.h"

#include <string.h>

#include "tools/model/zones/zones.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

bool coverage_sees_process(const struct model_process *process)
{
    // The library announces each program that it is loaded into, which takes a thread.
    bool is_silent = process->origin == ORIGIN_EXEC && !process->thread_count;
    return !process->ended || !(is_silent || process->ending == ENDING_EXEC);
}

bool coverage_misses_program(const struct model *model)
{
    bool has_process = false;
    ARRAY_FOR_EACH (process, &model->processes) {
        if ((*process)->selected && coverage_sees_process(*process))
            return false;
        has_process |= (*process)->selected;
    }
    return has_process;
}

bool coverage_sees_allocator(const struct model *model)
{
    bool has_unhooked = false;
    ARRAY_FOR_EACH (process, &model->processes) {
        if (!(*process)->selected || !coverage_sees_process(*process))
            continue;
        if ((*process)->allocator != ALLOCATOR_UNHOOKED)
            return true;
        has_unhooked = true;
    }
    return !has_unhooked;
}

static char *why_no_time(const struct analysis *analysis, uint64_t end_time)
{
    const struct timespan *asked = &analysis->options.timespan;
    uint64_t checkpoint = analysis->model->checkpoint_time;
    if (asked->from && asked->from >= end_time)
        return string_format("The timespan begins after the trace's end at %s.",
                             human_time(end_time).text);
    if (asked->from && asked->to <= checkpoint)
        return string_format("The flight ring has overwritten all of the timespan; it holds events "
                             "from %s on.",
                             human_time(checkpoint).text);
    return asked->from == asked->to ? string_format("The timespan is empty.") : NULL;
}

static char *why_no_process(const struct analysis *analysis)
{
    bool is_known = false;
    ARRAY_FOR_EACH (each, &analysis->model->processes) {
        const struct model_process *process = *each;
        if (process->selected && (!process->ended || process->end_time >= analysis->from))
            return NULL;
        is_known |= process->selected;
    }
    uint32_t pid = analysis->options.pid;
    if (!pid)
        return analysis->model->events ? NULL : string_format("No process ran in the timespan.");
    if (is_known)
        return string_format("Process %u ended before the timespan.", pid);
    return string_format("No process has the pid %u; 'holdup summary' lists them.", pid);
}

// An idle thread is a result, so it need not have an event in the window.
static char *why_no_thread(const struct analysis *analysis)
{
    const char *name = analysis->options.thread;
    if (!name || analysis->model->events)
        return NULL;
    bool is_known = false;
    ARRAY_FOR_EACH (each, &analysis->model->threads) {
        const struct model_thread *thread = *each;
        if (thread->selected && (!thread->ended || thread->end_time >= analysis->from))
            return NULL;
        is_known |= thread->selected;
    }
    if (is_known)
        return string_format("The thread '%s' ended before the timespan.", name);
    return string_format("No thread has the id or name '%s'; 'holdup summary' lists them.", name);
}

static char *why_no_zone(const struct analysis *analysis)
{
    const char *name = analysis->options.zone;
    if (!name)
        return NULL;
    const struct zones *zones = model_part(analysis->model, PART_ZONES);
    for (uint32_t id = 1; id < zones_node_count(zones); id++)
        if (zones_node(zones, id)->totals.count)
            return NULL;
    for (uint32_t id = catalog_counts(analysis->catalog).names; id > 0; id--)
        if (strcmp(catalog_name(analysis->catalog, id), name) == 0)
            return string_format("No zone '%s' lies in the timespan and passes the filters.", name);
    return string_format("No zone is named '%s'; 'holdup zones' lists them.", name);
}

char *coverage_why_empty(const struct analysis *analysis, uint64_t end_time)
{
    return why_no_time(analysis, end_time)
               ?: why_no_process(analysis) ?: why_no_thread(analysis) ?: why_no_zone(analysis);
}
