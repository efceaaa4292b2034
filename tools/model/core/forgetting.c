// Frees processes that ended long ago, in a model that runs for as long as a forking server does.
#include "tools/model/core/core.h"

static void pin_process(void *state, struct model_thread *thread, const struct event *event)
{
    (void)state;
    (void)event;
    core_process(thread->process)->pinned = true;
}

void model_forget_old_processes(struct model *model)
{
    // What these events describe is listed with its process.
    static const enum event_type pinning[] = {
        EVENT_PLOT_INTEGER, EVENT_PLOT_REAL,  EVENT_PLOT_CONFIG,     EVENT_APP_INFO,
        EVENT_FIBER_NAME,   EVENT_FIBER_HINT, EVENT_FIBER_ENTER,     EVENT_FIBER_END,
        EVENT_GPU_CONTEXT,  EVENT_GPU_SPAN,   EVENT_GPU_CALIBRATION,
    };
    model->core->forgets_processes = true;
    for (size_t i = 0; i < COUNT_OF(pinning); i++)
        model_subscribe(model, pinning[i], pin_process, NULL);
}

static bool release(struct model *model, struct core_process *process)
{
    if (!process->closed || process->pinned ||
        model->core->closed_processes - process->closed <= MODEL_ENDED_PROCESSES)
        return false;
    threads_forget(model, process);
    CALL_PARTS(model, forget_process, &process->public)
    for (size_t part = 0; part < PART_LIMIT; part++)
        if (process->public.parts[part])
            return false;
    return true;
}

void processes_forget_old(struct model *model)
{
    struct model_core *core = model->core;
    if (!core->forgets_processes || core->closed_processes % MODEL_ENDED_PROCESSES != 0)
        return;
    ARRAY_FOR_EACH (process, &model->processes)
        if (release(model, core_process(*process)))
            map_remove(&core->processes, (*process)->id);
    ARRAY_FOR_EACH (process, &model->processes)
        if ((*process)->parent && !map_get(&core->processes, (*process)->parent->id))
            (*process)->parent = NULL;
    size_t kept = 0;
    ARRAY_FOR_EACH (process, &model->processes) {
        if (map_get(&core->processes, (*process)->id))
            model->processes.items[kept++] = *process;
        else
            process_free(*process);
    }
    if (kept < model->processes.count)
        core_add_notice(model, text_of("Processes that ended long ago are in the totals, but are "
                                       "no longer listed."));
    model->processes.count = kept;
}
