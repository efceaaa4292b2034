#include "tools/model/annotations/system.h"

#include <math.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/annotations/supplied.h"
#include "tools/model/record_fields.h"

enum record_tag {
    RECORD_CPU = 1,
    RECORD_THREAD = 2,
    RECORD_REASON = 3,
    RECORD_WAKER = 4,
    RECORD_DOMAIN = 5,
    RECORD_LOAD = 6,
};

// The item whose `state` has this value as its identifying member.
#define ITEM_OF(table, member, value)                               \
    ({                                                              \
        __typeof__((table)->items) item_ = KEYED_GET(table, value); \
        item_->state.member = (value);                              \
        item_;                                                      \
    })

static uint64_t waker_key(uint64_t waker_tid, uint64_t tid)
{
    return hash_combine(hash_word(waker_tid), tid);
}

static void leave_cpu(struct system *system, uint64_t tid, uint64_t reason, uint64_t time)
{
    struct system_thread *thread = ITEM_OF(&system->threads, tid, tid);
    thread->state.left_at = time;
    thread->state.left_for = reason;
    thread->state.woken_at = 0;
    if (supplied_in_window(system->model, time))
        ITEM_OF(&system->reasons, name, reason)->totals.switches++;
}

static void enter_cpu(struct system *system, uint64_t tid, uint64_t cpu, uint64_t time)
{
    struct system_thread *thread = ITEM_OF(&system->threads, tid, tid);
    __auto_type state = &thread->state;
    uint64_t off_cpu_ns =
        state->left_at ? supplied_overlap(system->model, state->left_at, time) : 0;
    if (off_cpu_ns)
        ITEM_OF(&system->reasons, name, state->left_for)->totals.off_cpu_ns += off_cpu_ns;
    if (supplied_in_window(system->model, time)) {
        thread->totals.runs++;
        thread->totals.migrations += state->has_run && state->last_cpu != cpu;
        if (state->woken_at && state->woken_at <= time) {
            uint64_t latency = time - state->woken_at;
            thread->totals.timed_wakeups++;
            thread->totals.wake_latency_ns += latency;
            thread->totals.longest_wake_latency_ns =
                GREATER(thread->totals.longest_wake_latency_ns, latency);
        }
    }
    state->has_run = true;
    state->last_cpu = cpu;
    state->left_at = state->woken_at = 0;
}

static void on_switch(struct system *system, const struct event *event)
{
    __auto_type change = &event->context_switch;
    uint64_t time = supplied_time(system->model, event, change->clock_ns);
    struct system_cpu *cpu = ITEM_OF(&system->cpus, id, change->cpu);
    bool follows_on = cpu->state.since && cpu->state.tid == change->old_tid;
    uint64_t run_ns = follows_on ? supplied_overlap(system->model, cpu->state.since, time) : 0;
    cpu->totals.switches += supplied_in_window(system->model, time);
    cpu->state.tid = change->new_tid;
    cpu->state.since = time;
    if (change->old_tid) {
        cpu->totals.busy_ns += run_ns;
        ITEM_OF(&system->threads, tid, change->old_tid)->totals.cpu_ns += run_ns;
        leave_cpu(system, change->old_tid, change->reason, time);
    } else {
        cpu->totals.idle_ns += run_ns;
    }
    if (change->new_tid)
        enter_cpu(system, change->new_tid, change->cpu, time);
}

static void on_wakeup(struct system *system, const struct event *event)
{
    __auto_type wakeup = &event->thread_wakeup;
    uint64_t time = supplied_time(system->model, event, wakeup->clock_ns);
    struct system_thread *thread = ITEM_OF(&system->threads, tid, wakeup->tid);
    if (!thread->state.woken_at)
        thread->state.woken_at = time;
    if (!supplied_in_window(system->model, time))
        return;
    thread->totals.wakeups++;
    ITEM_OF(&system->cpus, id, wakeup->cpu)->totals.wakeups++;
    struct system_waker *waker =
        KEYED_GET(&system->wakers, waker_key(wakeup->waker_tid, wakeup->tid));
    waker->state.waker_tid = wakeup->waker_tid;
    waker->state.tid = wakeup->tid;
    waker->totals.wakeups++;
}

static void on_link(struct system *system, const struct event *event)
{
    struct system_thread *thread = ITEM_OF(&system->threads, tid, event->thread_process.tid);
    thread->state.pid = event->thread_process.pid;
    thread->state.process_name = event->thread_process.process_name;
}

static void on_topology(struct system *system, const struct event *event)
{
    struct system_cpu *cpu = ITEM_OF(&system->cpus, id, event->cpu_topology.cpu);
    cpu->state.has_topology = true;
    cpu->state.package = event->cpu_topology.package;
    cpu->state.die = event->cpu_topology.die;
    cpu->state.core = event->cpu_topology.core;
}

static void on_load(struct system *system, const struct event *event)
{
    struct system_load *load = &system->load;
    double percent = event->system_time.busy_percent;
    if (!isfinite(percent) ||
        !supplied_in_window(system->model, supplied_time(system->model, event, 0)))
        return;
    load->least = load->readings ? fmin(load->least, percent) : percent;
    load->most = load->readings ? fmax(load->most, percent) : percent;
    load->last = percent;
    load->sum += percent;
    load->readings++;
}

static void on_power(struct system *system, const struct event *event)
{
    struct system_domain *domain = ITEM_OF(&system->domains, name, event->system_power.domain);
    uint64_t time = supplied_time(system->model, event, 0), previous = domain->state.last_time;
    uint64_t microjoules = event->system_power.microjoules;
    domain->state.last_time = time;
    if (!supplied_in_window(system->model, time))
        return;
    domain->totals.readings++;
    domain->totals.microjoules += microjoules;
    if (!previous || time <= previous)
        return;
    domain->totals.timed_microjoules += microjoules;
    domain->totals.timed_ns += time - previous;
    domain->totals.most_watts =
        fmax(domain->totals.most_watts, (double)microjoules * 1e3 / (double)(time - previous));
}

static void (*const handlers[])(struct system *, const struct event *) = {
    [EVENT_CONTEXT_SWITCH] = on_switch, [EVENT_THREAD_WAKEUP] = on_wakeup,
    [EVENT_THREAD_PROCESS] = on_link,   [EVENT_CPU_TOPOLOGY] = on_topology,
    [EVENT_SYSTEM_TIME] = on_load,      [EVENT_SYSTEM_POWER] = on_power,
};

static void on_event(void *state, struct model_thread *thread, const struct event *event)
{
    if (thread->process->selected)
        handlers[event->type](state, event);
}

// For an item of any table.
#define ITEM_FIELDS(fields, item)                  \
    do {                                           \
        FIELDS_WORDS(fields, &(item)->state);      \
        if (fields_keep_totals(fields))            \
            FIELDS_WORDS(fields, &(item)->totals); \
    } while (0)

#define SAVE_ITEMS(model, tag, table) \
    ARRAY_FOR_EACH (item, table)      \
    RECORD_SAVE(model, tag, ITEM_FIELDS, item)

// `key` is an expression of `item`.
#define LOAD_ITEM(fields, table, key)           \
    ({                                          \
        __typeof__(*(table)->items) item = {0}; \
        ITEM_FIELDS(fields, &item);             \
        *KEYED_GET(table, key) = item;          \
    })

static void save(void *state)
{
    struct system *system = state;
    SAVE_ITEMS(system->model, RECORD_CPU, &system->cpus);
    SAVE_ITEMS(system->model, RECORD_THREAD, &system->threads);
    SAVE_ITEMS(system->model, RECORD_REASON, &system->reasons);
    SAVE_ITEMS(system->model, RECORD_WAKER, &system->wakers);
    SAVE_ITEMS(system->model, RECORD_DOMAIN, &system->domains);
    RECORD_SAVE(system->model, RECORD_LOAD, FIELDS_WORDS, &system->load);
}

static void load(void *state, struct cursor *record)
{
    struct system *system = state;
    struct fields fields = {.model = system->model, .in = record};
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_CPU)
        LOAD_ITEM(&fields, &system->cpus, item.state.id);
    else if (tag == RECORD_THREAD)
        LOAD_ITEM(&fields, &system->threads, item.state.tid);
    else if (tag == RECORD_REASON)
        LOAD_ITEM(&fields, &system->reasons, item.state.name);
    else if (tag == RECORD_WAKER)
        LOAD_ITEM(&fields, &system->wakers, waker_key(item.state.waker_tid, item.state.tid));
    else if (tag == RECORD_DOMAIN)
        LOAD_ITEM(&fields, &system->domains, item.state.name);
    else if (tag == RECORD_LOAD && fields_keep_totals(&fields))
        FIELDS_WORDS(&fields, &system->load);
}

static void *create(struct model *model)
{
    struct system *system = memory_zeroed(1, sizeof *system);
    system->model = model;
    for (enum event_type type = EVENT_CONTEXT_SWITCH; type <= EVENT_SYSTEM_POWER; type++)
        model_subscribe_late(model, type, on_event, system);
    return system;
}

static void destroy(void *state)
{
    struct system *system = state;
    KEYED_FREE(&system->cpus);
    KEYED_FREE(&system->threads);
    KEYED_FREE(&system->reasons);
    KEYED_FREE(&system->wakers);
    KEYED_FREE(&system->domains);
    free(system);
}

const struct model_part system_part = {
    .id = PART_SYSTEM, .create = create, .destroy = destroy, .save = save, .load = load};
