#include "tools/model/threads/explanations.h"

#include "tools/model/locks/locks.h"
#include "tools/model/threads/state.h"
#include "tools/model/zones/zones.h"

// NULL if it was asked for that kind before.
static struct threads_state *begin(struct model *model, enum account_kind kind)
{
    struct threads_state *state = model_attach(model, &threads_part);
    bool is_new = !(state->explained >> kind & 1);
    state->public.keeps_history = true;
    state->explained |= 1U << kind;
    return is_new && model->info.recorded & RECORD_THREADS ? state : NULL;
}

static void on_hold(void *threads, const struct lock_span *hold)
{
    threads_explain(threads, hold->thread, hold->start, hold->end,
                    account_key(ACCOUNT_HOLDS, hold->stack));
}

// Light mode sees a hold only while somebody waits. So does any mode, for one that began before the
// recording or is watched from outside; that has no stack, and goes by its waiter's.
static void on_wait(void *context, const struct lock_span *wait)
{
    struct threads_state *state = context;
    const struct lock_blame *blame = wait->blames;
    const struct model_process *process = wait->thread->process;
    if (!wait->counted || !wait->blame_count || blame->pid != process->pid ||
        (blame->stack && state->model->info.mode != MODE_LIGHT))
        return;
    const struct model_thread *holder = model_find_thread(state->model, process->id, blame->tid);
    if (holder)
        threads_explain(context, holder, blame->hold_start, blame->hold_start + blame->blocked_ns,
                        blame->stack ? account_key(ACCOUNT_HOLDS, blame->stack)
                                     : account_key(ACCOUNT_WAKERS, map_pair_key(wait->stack, 0)));
}

// Only the latest processes are searched, and only for a wait that a sample may have fallen in.
static const struct model_thread *waker_of(const struct model *model, const struct lock_span *wait)
{
    enum { SEARCHED_PROCESSES = 1024, SHORTEST_SEARCHED_NS = 1000000 };
    const struct lock_blame *wake = wait->blames;
    if (wake->pid == wait->thread->process->pid)
        return model_find_thread(model, wait->thread->process->id, wake->tid);
    size_t count = wait->end - wait->start >= SHORTEST_SEARCHED_NS ? model->processes.count : 0;
    for (size_t back = 1; back <= LESSER(count, (size_t)SEARCHED_PROCESSES); back++)
        if (model->processes.items[count - back]->pid == wake->pid)
            return model_find_thread(model, model->processes.items[count - back]->id, wake->tid);
    return NULL;
}

static void on_object_wait(void *context, const struct lock_span *wait)
{
    struct threads_state *state = context;
    const struct lock_blame *wake = wait->blames;
    const struct model_thread *waker =
        wait->counted && wait->blame_count ? waker_of(state->model, wait) : NULL;
    if (!waker)
        return;
    threads_explain(context, waker, wait->turn_began, wait->woken_at,
                    account_key(ACCOUNT_WAKERS, map_pair_key(wait->stack, wake->stack)));
}

void explain_holds(struct model *model)
{
    struct locks *locks = model_attach(model, &locks_part);
    struct threads_state *state = begin(model, ACCOUNT_HOLDS);
    bool is_light = model->info.mode == MODE_LIGHT;
    if (state)
        locks_observe(locks, (struct lock_observer){.blocking_hold = is_light ? NULL : on_hold,
                                                    .wait = on_wait,
                                                    .context = state,
                                                    .object_wait = on_object_wait,
                                                    .wants_only_unseen_holders = !is_light});
}

static void on_sample(void *context, struct model_thread *thread, const struct event *event)
{
    struct threads_state *state = context;
    const struct zones *zones = model_part(state->model, PART_ZONES);
    if (event->detail != COUNTER_CPU || !model_counts(state->model, thread))
        return;
    struct map credited = {0}; // Keeps recursion from counting twice.
    for (uint32_t id = zones_current_node(thread); id; id = zones_node(zones, id)->parent) {
        const struct zone_node *node = zones_node(zones, id);
        uint64_t keys[] = {account_key(ACCOUNT_ZONE_NODE, id),
                           account_key(ACCOUNT_ZONE_NAME, node->name),
                           account_key(ACCOUNT_ZONE_LOCATION, node->location)};
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            if (!map_get(&credited, keys[i]))
                KEYED_GET(&state->accounts.by_key, keys[i])->total.time.cpu_ns +=
                    event->thread_sample.weight;
            map_put(&credited, keys[i], true);
        }
    }
    map_free(&credited);
}

void explain_zones(struct model *model)
{
    model_attach(model, &zones_part);
    struct threads_state *state = begin(model, ACCOUNT_ZONE_NODE);
    if (state)
        model_subscribe(model, EVENT_THREAD_SAMPLE, on_sample, state);
}
