#include "tools/model/model.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/core/core.h"

enum { EVENTS_FETCHED_AHEAD = 64 };

struct model *model_create(const struct catalog *catalog, const struct recording_info *info,
                           const struct model_filter *filter)
{
    struct model *model = memory_zeroed(1, sizeof *model);
    model->catalog = catalog;
    model->info = *info;
    model->filter = filter ? *filter : (struct model_filter){.to = UINT64_MAX};
    model->in_window = model->filter.from == 0;
    model->core = memory_zeroed(1, sizeof *model->core);
    model->core->recording.public.selected = true;
    static const enum event_type own[] = {
        EVENT_PROCESS_START, EVENT_EXIT,      EVENT_PROCESS_END, EVENT_MODULE_MAP,
        EVENT_MODULE_UNMAP,  EVENT_ALLOCATOR, EVENT_THREAD_END,  EVENT_THREAD_NAME,
        EVENT_NOTICE,        EVENT_UNSEEN,    EVENT_LOST,
    };
    for (size_t i = 0; i < COUNT_OF(own); i++)
        model_subscribe(model, own[i], core_apply, model);
    return model;
}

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

void model_destroy(struct model *model)
{
    if (!model)
        return;
    struct model_core *core = model->core;
    threads_destroy(model);
    ARRAY_FOR_EACH (process, &model->processes)
        CALL_PARTS(model, forget_process, *process)
    CALL_PARTS(model, forget_process, &core->recording.public)
    for (size_t i = core->attached_count; i-- > 0;)
        core->parts[core->attached[i]]->destroy(core->states[core->attached[i]]);
    processes_destroy(model);
    for (size_t type = 0; type < COUNT_OF(core->subscriptions); type++)
        ARRAY_FREE(&core->subscriptions[type]);
    ARRAY_FOR_EACH (notice, &model->notices)
        free(*notice);
    ARRAY_FREE(&model->notices);
    map_free(&model->unseen_programs);
    free(core);
    free(model);
}

void *model_attach(struct model *model, const struct model_part *part)
{
    struct model_core *core = model->core;
    if (!core->parts[part->id]) {
        core->parts[part->id] = part;
        core->states[part->id] = part->create(model);
        core->attached[core->attached_count++] = part->id;
        if (part->prefetch)
            core->prefetcher = part;
    }
    return core->states[part->id];
}

void *model_part(const struct model *model, enum part_id id)
{
    return model->core->states[id];
}

void model_subscribe(struct model *model, enum event_type type, model_handler *handler, void *state)
{
    *ARRAY_ADD(&model->core->subscriptions[type]) = (struct subscription){handler, state, false};
}

void model_subscribe_late(struct model *model, enum event_type type, model_handler *handler,
                          void *state)
{
    *ARRAY_ADD(&model->core->subscriptions[type]) = (struct subscription){handler, state, true};
    model->core->has_late_subscriptions = true;
}

uint64_t model_last_wanted_time(const struct model *model)
{
    return model->core->has_late_subscriptions ? UINT64_MAX : model->filter.to;
}

COLD static void open_window(struct model *model)
{
    model->now = GREATER(model->now, model->filter.from);
    model->in_window = true;
    CALL_PARTS(model, open_window)
}

ALWAYS_INLINE void advance(struct model *model, uint64_t time)
{
    if (UNLIKELY(!model->in_window) && time >= model->filter.from)
        open_window(model);
    model->now = GREATER(model->now, time);
}

void model_advance(struct model *model, uint64_t time)
{
    advance(model, LESSER(time, model->filter.to));
}

ALWAYS_INLINE struct model_thread *thread_of(struct model *model, const struct event *event)
{
    // In this order the key is one load.
    uint64_t key = map_pair_key(event->thread, event->process);
    __auto_type cached = &model->core->thread_cache[event->thread % THREAD_CACHE_SIZE];
    if (UNLIKELY(cached->key != key || !cached->thread)) {
        cached->thread = model_thread(model, event->process, event->thread);
        cached->key = key;
    }
    return cached->thread;
}

COLD static void apply_late(struct model *model, const struct event *event)
{
    model_advance(model, event->time);
    ARRAY_FOR_EACH (subscription, &model->core->subscriptions[event->type])
        if (subscription->late)
            subscription->handler(subscription->state, thread_of(model, event), event);
}

// The kernel gives the tid of a thread that has ended to a new one.
COLD static struct model_thread *after_end(struct model *model, struct model_thread *thread,
                                           const struct event *event)
{
    if (thread->process->ended)
        return event->type == EVENT_LOST || event->type == EVENT_NOTICE ? thread : NULL;
    if (event->type != EVENT_THREAD_START)
        return thread;
    thread_unlist(model, thread);
    return thread_of(model, event);
}

ALWAYS_INLINE void call(const struct subscription *subscription, struct model_thread *thread,
                        const struct event *event)
{
    subscription->handler(subscription->state, thread, event);
}

// Where Spectre is mitigated, a processor predicts only the last target of each indirect call. So
// the first two handlers of each frequent type get calls of their own. Returns how many it called.
ALWAYS_INLINE size_t call_first_handlers(const struct model_core *core, struct model_thread *thread,
                                         const struct event *event)
{
// The empty statement keeps the compiler from merging the calls.
#define CALL_HANDLER(frequent, place)                                 \
    if (core->subscriptions[frequent].count == (place))               \
        return place;                                                 \
    call(&core->subscriptions[frequent].items[place], thread, event); \
    __asm__ volatile("" : : "i"(2 * (frequent) + (place)));
#define CALL_FREQUENT(frequent)      \
    if (event->type == (frequent)) { \
        CALL_HANDLER(frequent, 0)    \
        CALL_HANDLER(frequent, 1)    \
        return 2;                    \
    }
    FREQUENT_EVENTS(CALL_FREQUENT)
    return 0;
}

ALWAYS_INLINE void apply(struct model *model, const struct event *event)
{
    advance(model, event->time);
    struct model_thread *thread = thread_of(model, event);
    if (UNLIKELY(thread->ended) && !(thread = after_end(model, thread, event)))
        return;
    __auto_type list = &model->core->subscriptions[event->type];
    for (size_t i = call_first_handlers(model->core, thread, event); UNLIKELY(i < list->count); i++)
        call(&list->items[i], thread, event);
    model->events += model->in_window & thread->selected;
    if (UNLIKELY(event->type == EVENT_PROCESS_END))
        process_close(model, thread->process);
}

static void apply_slice(struct model *model, const struct event *events, size_t count)
{
    for (const struct event *event = events; event < events + count; event++) {
        // Another core may have decoded them.
        PREFETCH((const void *)((uintptr_t)event + EVENTS_FETCHED_AHEAD * sizeof *event));
        if (LIKELY(event->time <= model->filter.to))
            apply(model, event);
        else
            apply_late(model, event);
    }
}

void model_apply(struct model *model, const struct event *events, size_t count)
{
    struct model_core *core = model->core;
    core->has_applied_events |= count > 0;
    for (size_t done = 0; done < count; done += MODEL_SLICE) {
        size_t ahead = done + (size_t)MODEL_SLICE * MODEL_SLICES_AHEAD;
        if (core->prefetcher && ahead + MODEL_SLICE <= count)
            core->prefetcher->prefetch(core->states[core->prefetcher->id], &events[ahead]);
        apply_slice(model, &events[done], LESSER(count - done, MODEL_SLICE));
    }
}

void model_mark_gap(struct model *model)
{
    model->gaps++;
    if (model->now >= model->filter.to)
        return;
    const struct event loss = {.time = model->now, .type = EVENT_LOST};
    ARRAY_FOR_EACH (subscription, &model->core->subscriptions[EVENT_LOST])
        subscription->handler(subscription->state, thread_of(model, &loss), &loss);
}

void model_finish(struct model *model)
{
    if (model->core->finished)
        return;
    model->core->finished = true;
    // A window after the trace's end is clamped to an empty one there.
    if (!model->in_window) {
        model->filter.from = model->now;
        open_window(model);
    }
    CALL_PARTS(model, finish)
}
