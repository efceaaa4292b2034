// Each thread's states, as a lane of its own. Neighbouring spans that are alike make one slice.
#include <string.h>

#include "tools/report/export/chrome_state.h"
#include "tools/report/labels.h"
#include "tools/report/threads/places.h"

static enum time_kind leading_kind(const struct time_spent *time)
{
    enum time_kind leading = TIME_CPU;
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
        leading = time_of(time, kind) > time_of(time, leading) ? kind : leading;
    return leading;
}

static struct activity_place place_of(const struct thread_span *span)
{
    enum time_kind kind = leading_kind(&span->time);
    return kind == TIME_OFF_CPU
               ? span->sleep
               : (struct activity_place){.stack = kind == TIME_CPU ? span->running_stack : 0};
}

static void write_state(struct chrome_export *export, struct slice_owner *owner)
{
    static const char *const names[TIME_KINDS] = {"on a CPU", "waiting for a CPU", "asleep"};
    const struct thread_span *span = &owner->state;
    struct activity_place place = place_of(span);
    const char *name = names[leading_kind(&span->time)];
    if (span->end == span->start || !(report_matches(&export->analysis->options, name) ||
                                      stack_matches(export->analysis, place.stack)))
        return;
    uint32_t lane = chrome_take_lane(&export->writer, &owner->lanes, span->start, span->end);
    struct json *json =
        chrome_slice(&export->writer, "state", name, (struct chrome_place){owner->place.pid, lane},
                     span->start, span->end);
    json_begin_object(json, "args");
    json_number(json, "cpu_ns", span->time.cpu_ns);
    json_number(json, "run_queue_ns", span->time.run_queue_ns);
    json_number(json, "off_cpu_ns", span->time.off_cpu_ns);
    char *site = place.stack ? place_text(export->analysis, place) : NULL;
    if (site)
        json_string(json, "site", site);
    free(site);
    json_end_object(json);
    chrome_close(&export->writer);
}

static bool are_alike(struct analysis *analysis, const struct thread_span *a,
                      const struct thread_span *b)
{
    if (a->end != b->start || leading_kind(&a->time) != leading_kind(&b->time))
        return false;
    char *first = place_text(analysis, place_of(a)), *second = place_text(analysis, place_of(b));
    bool are_same = strcmp(first, second) == 0;
    free(first);
    free(second);
    return are_same;
}

static void on_span(void *context, struct model_thread *thread, const struct thread_span *span)
{
    struct chrome_export *export = context;
    char *name = thread_label(thread->name, thread->tid);
    struct slice_owner *owner =
        chrome_owner(export, OWNER_STATES, thread->process->pid, thread->tid, name);
    free(name);
    if (!time_spent_sum(&span->time))
        return;
    if (!are_alike(export->analysis, &owner->state, span)) {
        write_state(export, owner);
        owner->state = *span;
        return;
    }
    owner->state.end = span->end;
    owner->state.time.cpu_ns += span->time.cpu_ns;
    owner->state.time.run_queue_ns += span->time.run_queue_ns;
    owner->state.time.off_cpu_ns += span->time.off_cpu_ns;
}

void chrome_observe_threads(struct chrome_export *export)
{
    threads_observe(model_attach(export->analysis->model, &threads_part),
                    (struct thread_observer){.span = on_span, .context = export});
}

void chrome_finish_threads(struct chrome_export *export)
{
    ARRAY_FOR_EACH (owner, &export->owners)
        if (owner->kind == OWNER_STATES)
            write_state(export, owner);
}
