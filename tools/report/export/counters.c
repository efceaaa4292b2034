#include "tools/report/export/counters.h"

#include <math.h>

#include "tools/model/heap/heap.h"
#include "tools/model/memory/resident.h"
#include "tools/report/report.h"

enum { HEAP_STEP_NS = 1000000 };

static void write_value(struct counters *counters, const char *group, const char *name,
                        const struct model_process *process, uint64_t time, struct plot_value value)
{
    if (report_matches(&counters->analysis->options, name))
        counters->take(counters->context,
                       &(struct counter_point){group, name, process, time, value});
}

static struct plot_value bytes_value(uint64_t bytes)
{
    return (struct plot_value){.integer = (int64_t)bytes, .is_integer = true};
}

static void on_point(void *context, const struct plot *plot, struct plot_value value)
{
    struct counters *counters = context;
    const struct model *model = counters->analysis->model;
    write_value(counters, "plot", catalog_name(model->catalog, plot->name), plot->process,
                model->now, value);
}

static void end_heap_step(struct counters *counters, const struct heap_counter *counter)
{
    if (counter->highest > counter->last)
        write_value(counters, "process", "heap_bytes", counter->process, counter->highest_time,
                    bytes_value(counter->highest));
    write_value(counters, "process", "heap_bytes", counter->process, counter->last_time,
                bytes_value(counter->last));
}

static void on_heap_change(void *context, enum heap_change change, const struct heap_block *block)
{
    (void)change;
    struct counters *counters = context;
    const struct model *model = counters->analysis->model;
    if (!model->in_window || block->in_pool || !block->selected)
        return;
    struct heap_counter *counter = KEYED_GET(&counters->heaps, block->process->id);
    if (model->now >= counter->next_time) {
        if (counter->process)
            end_heap_step(counters, counter);
        *counter = (struct heap_counter){block->process, .next_time = model->now + HEAP_STEP_NS};
    }
    counter->last = heap_live_bytes(model_part(model, PART_HEAP), block->process);
    counter->last_time = model->now;
    if (counter->last > counter->highest) {
        counter->highest = counter->last;
        counter->highest_time = model->now;
    }
}

static void on_reading(void *context, struct model_thread *thread, const struct event *event)
{
    struct counters *counters = context;
    if (!counters->analysis->model->in_window || !thread->process->selected)
        return;
    if (event->type == EVENT_RESIDENT) {
        write_value(counters, "process", "resident_bytes", thread->process, event->time,
                    bytes_value(resident_event_bytes(event)));
    } else if (isfinite(event->system_time.busy_percent)) {
        write_value(counters, "machine", "system_busy_percent", thread->process, event->time,
                    (struct plot_value){.real = event->system_time.busy_percent});
    }
}

void counters_observe(struct counters *counters)
{
    struct model *model = counters->analysis->model;
    heap_observe(model_attach(model, &heap_part), on_heap_change, counters);
    plots_observe(model_attach(model, &plots_part), on_point, counters);
    model_subscribe(model, EVENT_RESIDENT, on_reading, counters);
    model_subscribe(model, EVENT_SYSTEM_TIME, on_reading, counters);
}

void counters_finish(struct counters *counters)
{
    ARRAY_FOR_EACH (counter, &counters->heaps)
        end_heap_step(counters, counter);
    KEYED_FREE(&counters->heaps);
}
