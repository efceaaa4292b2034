#include "runtime/shared/base/memory.h"
#include "tools/model/threads/state.h"

// Keeps a false figure in a trace from overflowing the balance.
#define LONGEST_NS (UINT64_C(1) << 58)

enum { SHORTEST_EXPLAINED_NS = 100000 };

struct ledger *ledger_of(struct model_thread *thread)
{
    if (!thread->parts[PART_THREADS]) {
        struct ledger *ledger = memory_zeroed(1, sizeof *ledger);
        ledger->activity.is_abridged = true;
        thread->parts[PART_THREADS] = ledger;
    }
    return thread->parts[PART_THREADS];
}

static uint64_t minus(uint64_t time, uint64_t length)
{
    return time - LESSER(time, length);
}

static void add_site(struct threads_state *state, struct ledger *ledger,
                     struct activity_place place, struct activity_counts counts)
{
    activity_add_site(&state->public.all, place, &counts);
    activity_add_site(&ledger->activity, place, &counts);
}

static void add_total(struct threads_state *state, struct ledger *ledger,
                      struct activity_counts counts)
{
    activity_counts_add(&state->public.all.total, &counts);
    activity_counts_add(&ledger->activity.total, &counts);
}

static void count_sleep(struct threads_state *state, struct model_thread *thread, uint64_t length)
{
    struct ledger *ledger = ledger_of(thread);
    struct activity_counts counts = {.time.off_cpu_ns = length, .sleeps = ledger->sleep.is_first};
    if (!length || !thread->selected || !ledger->sleep_counts)
        return;
    add_total(state, ledger, counts);
    add_site(state, ledger, ledger->sleep.place, counts);
    ledger->sleep.length_ns = length;
    ledger->sleep.told_ns += length;
    ARRAY_FOR_EACH (observer, &state->observers)
        if (observer->sleep)
            observer->sleep(observer->context, thread, &ledger->sleep);
    ledger->sleep.is_first = false;
}

// The span's own sleep is what is known to lie in it; `slept` may have more, from earlier ones.
static void account(struct threads_state *state, struct model_thread *thread,
                    const struct thread_span *span, uint64_t slept)
{
    const struct model *model = state->model;
    struct ledger *ledger = ledger_of(thread);
    ledger->until = span->end;
    if (state->public.keeps_history)
        history_add(&ledger->history, &state->accounts, span);
    if (!model->in_window || span->end < model->filter.from)
        return;
    struct thread_span part = span_within(span, model->filter.from, UINT64_MAX);
    count_sleep(state, thread, part.start == span->start ? slept : part.time.off_cpu_ns);
    if (!thread->selected || !thread->in_zone)
        return;
    add_total(state, ledger,
              (struct activity_counts){.time = {part.time.cpu_ns, part.time.run_queue_ns, 0}});
    if (part.time.run_queue_ns && part.queued_stack)
        add_site(state, ledger, (struct activity_place){.stack = part.queued_stack},
                 (struct activity_counts){.time.run_queue_ns = part.time.run_queue_ns});
    ARRAY_FOR_EACH (observer, &state->observers)
        if (observer->span)
            observer->span(observer->context, thread, &part);
}

static uint64_t withdraw(struct ledger *ledger, unsigned divisor)
{
    uint64_t amount = ledger->balance > 0 ? (uint64_t)ledger->balance / divisor : 0;
    ledger->balance -= (int64_t)amount;
    return amount;
}

static void sleep_until(struct threads_state *state, struct model_thread *thread, uint64_t end)
{
    struct ledger *ledger = ledger_of(thread);
    if (!ledger->is_asleep || ledger->is_closed || end <= ledger->until)
        return;
    uint64_t length = LESSER(end - ledger->until, LONGEST_NS);
    ledger->balance += (int64_t)length;
    ledger->sleep.sure_ns = minus(end, ledger->sleep.seen_at);
    account(state, thread,
            &(struct thread_span){ledger->until, end, .time.off_cpu_ns = length,
                                  .sleep = ledger->sleep.place},
            withdraw(ledger, 1));
}

// `sleep_share` divides the balance for the sleep that has ended; 0 gives it nothing.
static void run_until(struct threads_state *state, struct model_thread *thread, uint64_t end,
                      struct time_spent time, unsigned sleep_share)
{
    struct ledger *ledger = ledger_of(thread);
    uint64_t length = LESSER(minus(end, ledger->until), LONGEST_NS);
    ledger->balance += (int64_t)length - (int64_t)(time.cpu_ns + time.run_queue_ns);
    ledger->balance = GREATER(ledger->balance, -(int64_t)LONGEST_NS);
    uint64_t slept = sleep_share ? withdraw(ledger, sleep_share) : 0;
    time.off_cpu_ns = sleep_share ? minus(length, time.cpu_ns + time.run_queue_ns) : 0;
    bool is_fresh = ledger->sampled_at + 2 * state->public.period_ns >= ledger->until;
    account(state, thread,
            &(struct thread_span){
                ledger->until, ledger->until + length, time, is_fresh ? ledger->running_stack : 0,
                ledger->is_asleep ? ledger->sleep.place.stack : ledger->last_stack,
                ledger->sleep.place},
            slept);
    ledger->sampled_ns = 0;
    ledger->is_asleep = false;
}

static void begin(struct ledger *ledger, uint64_t time)
{
    ledger->until = ledger->has_begun ? ledger->until : time;
    ledger->has_begun = true;
}

static void on_ran(void *state, struct model_thread *thread, const struct event *event)
{
    struct threads_state *part = state;
    if (!thread->tid) {
        bool counts = part->model->in_window && thread->process->selected;
        part->public.process_cpu_ns += counts ? event->thread_ran.cpu_ns : 0;
        return;
    }
    struct ledger *ledger = ledger_of(thread);
    struct time_spent time = {LESSER(event->thread_ran.cpu_ns, LONGEST_NS),
                              LESSER(event->thread_ran.run_queue_ns, LONGEST_NS), 0};
    uint64_t changed_after =
        minus(event->time, GREATER(event->thread_ran.since_ns, time.cpu_ns + time.run_queue_ns));
    // Without its beginning, the first figures are of an unknown time.
    bool has_basis = ledger->has_begun || event->detail & RAN_FIRST;
    if (event->detail & RAN_FIRST)
        ledger->has_begun = ledger->is_closed = ledger->is_asleep = false;
    begin(ledger, has_basis ? changed_after : event->time);
    if (ledger->is_closed || !has_basis)
        return;
    sleep_until(state, thread, changed_after);
    unsigned share = event->detail & RAN_UNTIL_SLEEP ? 2 : 1;
    run_until(state, thread, event->time, time, ledger->is_asleep ? share : 0);
}

static void on_asleep(void *part, struct model_thread *thread, const struct event *event)
{
    struct threads_state *state = part;
    struct ledger *ledger = ledger_of(thread);
    if (ledger->is_closed)
        return;
    begin(ledger, event->time);
    ledger->is_asleep = true;
    ledger->sleep_counts = thread->in_zone;
    ledger->last_stack = (uint32_t)event->thread_asleep.stack;
    ledger->sleep = (struct thread_sleep){{ledger->last_stack, (uint32_t)event->thread_asleep.call,
                                           LESSER(event->detail & SLEEP_KIND_MASK, SLEEP_LAST)},
                                          event->thread_asleep.object,
                                          event->time,
                                          .is_hooked = state->public.is_in_hooked_wait &&
                                                       state->public.is_in_hooked_wait(thread),
                                          .is_first = true};
    // The span that led up to this sleep held its beginning.
    size_t count = ledger->history.spans.count;
    struct thread_span *last = count ? &ledger->history.spans.items[count - 1] : NULL;
    if (last && !last->time.off_cpu_ns) {
        last->time.off_cpu_ns = minus(last->end - last->start, time_spent_sum(&last->time));
        last->sleep = ledger->sleep.place;
    }
    uint64_t slept = withdraw(ledger, 1);
    if (state->model->in_window)
        count_sleep(state, thread, LESSER(slept, minus(event->time, state->model->filter.from)));
}

static void on_sample(void *part, struct model_thread *thread, const struct event *event)
{
    struct threads_state *state = part;
    struct ledger *ledger = ledger_of(thread);
    uint64_t weight = LESSER(event->thread_sample.weight, LONGEST_NS);
    struct activity_place place = {.stack = (uint32_t)event->thread_sample.stack};
    struct activity_counts counts = {
        .page_faults = event->detail == COUNTER_PAGE_FAULTS ? weight : 0,
        .cache_misses = event->detail == COUNTER_CACHE_MISSES ? weight : 0,
        .samples = event->detail == COUNTER_CPU};
    bool counts_now = model_counts(state->model, thread);
    if (counts_now)
        add_total(state, ledger, counts);
    if (event->detail == COUNTER_CPU) {
        if (!ledger->has_begun && !ledger->sampled_ns)
            ledger->until = minus(event->time, weight);
        counts.time.cpu_ns = weight;
        ledger->sampled_ns = LESSER(ledger->sampled_ns + weight, LONGEST_NS);
        ledger->sampled_at = event->time;
        ledger->running_stack = ledger->last_stack = place.stack;
    }
    if (counts_now)
        add_site(state, ledger, place, counts);
}

// No look tells of the time since the last one. A thread that was awake is taken to have gone on
// as before, and of any other only its samples are known.
static void close_ledger(struct threads_state *state, struct model_thread *thread, uint64_t end,
                         bool is_cut_off)
{
    struct ledger *ledger = thread->parts[PART_THREADS];
    if (!ledger || ledger->is_closed || !(ledger->has_begun || ledger->sampled_ns))
        return;
    end = GREATER(GREATER(end, ledger->until), ledger->sampled_at);
    uint64_t length = end - ledger->until;
    const struct time_spent *past = &ledger->activity.total.time;
    struct time_spent time = {.cpu_ns = LESSER(ledger->sampled_ns, length)};
    bool was_asleep = ledger->is_asleep;
    if (!was_asleep && ledger->has_begun) {
        time.run_queue_ns = (uint64_t)((unsigned __int128)length * past->run_queue_ns /
                                       GREATER(time_spent_sum(past), 1));
        time.cpu_ns =
            (uint64_t)((unsigned __int128)length * past->cpu_ns / GREATER(time_spent_sum(past), 1));
    }
    bool never_woke = was_asleep && !time.cpu_ns;
    ledger->sleep.is_last = never_woke && is_cut_off;
    sleep_until(state, thread, end - time.cpu_ns);
    ledger->sleep.is_last = false;
    if (!was_asleep) {
        ledger->sleep = (struct thread_sleep){.place.kind = SLEEP_UNSEEN, .seen_at = end};
        ledger->sleep_counts = thread->in_zone;
    }
    run_until(state, thread, end, time, 1);
    ledger->is_asleep = never_woke;
    ledger->is_closed = true;
}

static void on_gone(void *state, struct model_thread *thread, const struct event *event)
{
    uint64_t last_look = minus(event->time, event->thread_gone.since_ns);
    // A young thread is unlikely to have lived much longer than it had by then.
    const struct ledger *ledger = ledger_of(thread);
    uint64_t rest =
        LESSER((event->time - last_look) / 2, time_spent_sum(&ledger->activity.total.time));
    bool end_is_known = thread->ended && thread->end_time >= last_look;
    close_ledger(state, thread, end_is_known ? thread->end_time : last_look + rest, false);
    history_free(&ledger_of(thread)->history);
}

static void on_sampling(void *state, struct model_thread *thread, const struct event *event)
{
    struct threads *threads = state;
    (void)thread;
    threads->period_ns = LESSER(event->sampling.period_ns, LONGEST_NS);
    threads->cpus = event->sampling.cpus;
    threads->perf_error = event->sampling.error;
    threads->counters = event->sampling.counters;
    threads->lacks = event->detail;
}

static void on_lost(void *part, struct model_thread *thread, const struct event *event)
{
    struct threads_state *state = part;
    (void)thread;
    state->public.lost_samples += state->model->in_window ? event->samples_lost.count : 0;
}

static void on_throttled(void *part, struct model_thread *thread, const struct event *event)
{
    struct threads_state *state = part;
    if (!state->model->in_window || !thread->process->selected)
        return;
    state->public.throttled_ns += event->throttled.throttled_ns;
    state->public.quota_millicpus = event->throttled.quota_millicpus;
}

static uint64_t end_of(const struct model *model, const struct model_thread *thread)
{
    return thread->ended ? thread->end_time : model->now;
}

static void finish(void *part)
{
    struct threads_state *state = part;
    ARRAY_FOR_EACH (thread, &state->model->threads)
        close_ledger(state, *thread, end_of(state->model, *thread), true);
}

static void forget_thread(void *part, struct model_thread *thread)
{
    struct threads_state *state = part;
    struct ledger *ledger = thread->parts[PART_THREADS];
    if (!ledger)
        return;
    // The observers may be gone by now.
    size_t observers = state->observers.count;
    state->observers.count = 0;
    close_ledger(state, thread, end_of(state->model, thread), false);
    state->observers.count = observers;
    history_free(&ledger->history);
    activity_free(&ledger->activity);
    free(ledger);
    thread->parts[PART_THREADS] = NULL;
}

static void *create(struct model *model)
{
    struct threads_state *state = memory_zeroed(1, sizeof *state);
    state->model = model;
    model_subscribe(model, EVENT_THREAD_RAN, on_ran, state);
    model_subscribe(model, EVENT_THREAD_ASLEEP, on_asleep, state);
    model_subscribe(model, EVENT_THREAD_SAMPLE, on_sample, state);
    model_subscribe(model, EVENT_THREAD_GONE, on_gone, state);
    model_subscribe(model, EVENT_SAMPLING, on_sampling, state);
    model_subscribe(model, EVENT_SAMPLES_LOST, on_lost, state);
    model_subscribe(model, EVENT_THROTTLED, on_throttled, state);
    return state;
}

static void destroy(void *part)
{
    struct threads_state *state = part;
    activity_free(&state->public.all);
    accounts_free(&state->accounts);
    ARRAY_FREE(&state->observers);
    free(state);
}

const struct model_part threads_part = {.id = PART_THREADS,
                                        .create = create,
                                        .destroy = destroy,
                                        .forget_thread = forget_thread,
                                        .finish = finish,
                                        .save = threads_save,
                                        .load = threads_load};

void threads_observe(struct threads *threads, struct thread_observer observer)
{
    *ARRAY_ADD(&((struct threads_state *)threads)->observers) = observer;
}

void threads_catch_up(struct threads *threads)
{
    struct threads_state *state = (struct threads_state *)threads;
    ARRAY_FOR_EACH (thread, &state->model->threads)
        if ((*thread)->parts[PART_THREADS])
            sleep_until(state, *thread, end_of(state->model, *thread));
}

const struct activity *thread_activity(const struct model_thread *thread)
{
    const struct ledger *ledger = thread->parts[PART_THREADS];
    return ledger ? &ledger->activity : NULL;
}

const struct thread_sleep *thread_sleep(const struct model_thread *thread)
{
    const struct ledger *ledger = thread->parts[PART_THREADS];
    return ledger && ledger->is_asleep ? &ledger->sleep : NULL;
}

void thread_sleep_set_hooked(struct model_thread *thread)
{
    ledger_of(thread)->sleep.is_hooked = true;
}

uint32_t thread_last_stack(const struct model_thread *thread)
{
    const struct ledger *ledger = thread->parts[PART_THREADS];
    return ledger ? ledger->last_stack : 0;
}

void threads_explain(struct threads *threads, const struct model_thread *thread, uint64_t start,
                     uint64_t end, uint64_t key)
{
    struct ledger *ledger = thread->parts[PART_THREADS];
    if (ledger && end >= start + SHORTEST_EXPLAINED_NS)
        history_claim(&ledger->history, &((struct threads_state *)threads)->accounts,
                      (struct claim){start, end, key});
}

const struct activity *threads_explanation(const struct threads *threads, uint64_t key)
{
    return KEYED_FIND(&((const struct threads_state *)threads)->accounts.by_key, key);
}
