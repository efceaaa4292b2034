// Counters: plots, live heap bytes, resident size and system load. Perfetto names a track by the
// event's name and the key of its value, and Tracy's importer by the key alone. So the key is the
// counter's own name, and the event's says whose it is.
#include <math.h>

#include "tools/model/annotations/plots.h"
#include "tools/model/heap/heap.h"
#include "tools/model/memory/resident.h"
#include "tools/report/export/chrome_state.h"
#include "tools/report/report.h"

enum { HEAP_STEP_NS = 1000000 };

static void write_value(struct chrome_export *export, const char *group, const char *name,
                        const struct model_process *process, uint64_t time, struct plot_value value)
{
    if (!report_matches(&export->analysis->options, name))
        return;
    struct json *json = chrome_counter(&export->writer, group, process->pid, time);
    json_begin_object(json, "args");
    if (value.is_integer)
        json_signed(json, name, value.integer);
    else
        json_real(json, name, value.real);
    json_end_object(json);
    chrome_close(&export->writer);
}

static struct plot_value bytes_value(uint64_t bytes)
{
    return (struct plot_value){.integer = (int64_t)bytes, .is_integer = true};
}

static void on_point(void *context, const struct plot *plot, struct plot_value value)
{
    struct chrome_export *export = context;
    const struct model *model = export->analysis->model;
    write_value(export, "plot", catalog_name(model->catalog, plot->name), plot->process, model->now,
                value);
}

static void end_heap_step(struct chrome_export *export, const struct heap_counter *counter)
{
    if (counter->highest > counter->last)
        write_value(export, "process", "heap_bytes", counter->process, counter->highest_time,
                    bytes_value(counter->highest));
    write_value(export, "process", "heap_bytes", counter->process, counter->last_time,
                bytes_value(counter->last));
}

static void on_heap_change(void *context, enum heap_change change, const struct heap_block *block)
{
    (void)change;
    struct chrome_export *export = context;
    const struct model *model = export->analysis->model;
    if (!model->in_window || block->in_pool || !block->selected)
        return;
    struct heap_counter *counter = KEYED_GET(&export->heaps, block->process->id);
    if (model->now >= counter->next_time) {
        if (counter->process)
            end_heap_step(export, counter);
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
    struct chrome_export *export = context;
    if (!export->analysis->model->in_window || !thread->process->selected)
        return;
    if (event->type == EVENT_RESIDENT) {
        write_value(export, "process", "resident_bytes", thread->process, event->time,
                    bytes_value(resident_event_bytes(event)));
    } else if (isfinite(event->system_time.busy_percent)) {
        write_value(export, "machine", "system_busy_percent", thread->process, event->time,
                    (struct plot_value){.real = event->system_time.busy_percent});
    }
}

void chrome_observe_counters(struct chrome_export *export)
{
    struct model *model = export->analysis->model;
    heap_observe(model_attach(model, &heap_part), on_heap_change, export);
    plots_observe(model_attach(model, &plots_part), on_point, export);
    model_subscribe(model, EVENT_RESIDENT, on_reading, export);
    model_subscribe(model, EVENT_SYSTEM_TIME, on_reading, export);
}

void chrome_finish_counters(struct chrome_export *export)
{
    ARRAY_FOR_EACH (counter, &export->heaps)
        end_heap_step(export, counter);
    KEYED_FREE(&export->heaps);
}
