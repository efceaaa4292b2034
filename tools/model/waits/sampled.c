// Enters the waits that no hook saw, from the sampler's sightings of sleeping threads.
#include "tools/model/locks/state.h"
#include "tools/model/threads/threads.h"

enum { NO_WAIT = WAIT_KIND_COUNT };

static const unsigned wait_kinds[SLEEP_LAST + 1] = {
    [SLEEP_OTHER] = WAIT_KIND_IO,
    [SLEEP_FUTEX] = WAIT_KIND_FUTEX,
    [SLEEP_LOCK] = WAIT_KIND_MUTEX,
    [SLEEP_SEMAPHORE] = WAIT_KIND_SEMAPHORE,
    [SLEEP_FILE_LOCK] = WAIT_KIND_MUTEX,
    [SLEEP_READ] = WAIT_KIND_IO,
    [SLEEP_IO] = WAIT_KIND_IO,
    [SLEEP_POLL] = WAIT_KIND_POLL,
    [SLEEP_TIMER] = WAIT_KIND_SLEEP,
    [SLEEP_CHILD] = WAIT_KIND_JOIN,
    [SLEEP_MEMORY] = WAIT_KIND_IO,
    [SLEEP_RECORDER] = NO_WAIT,
    [SLEEP_UNSEEN] = NO_WAIT,
};

// NULL for a sleep that is not this file's to enter.
static struct wait_site *site_of(struct lock_state *state, struct lock_thread *self,
                                 const struct thread_sleep *sleep)
{
    unsigned kind = wait_kinds[sleep->place.kind];
    uint32_t stack = sleep->place.stack;
    if (sleep->is_hooked || !stack || kind == NO_WAIT)
        return NULL;
    bool has_address =
        sleep->object && (sleep->place.kind == SLEEP_FUTEX || sleep->place.kind == SLEEP_LOCK);
    struct lock_group *group =
        has_address
            ? lock_object_of(state, self->process, lock_address(self, sleep->object), kind, stack)
                  ->group
            : wait_group_without_object(state, kind, stack);
    return wait_site_of(state, group, stack, kind);
}

void wait_note_first(const struct lock_thread *self, struct wait_site *site)
{
    site->counts.firsts++;
    site->counts.late_firsts += self->thread->process->origin == ORIGIN_LATE;
}

// Samples come and go by chance, so they must not disturb what is known of the hooked waits' order.
void wait_note_any_order(struct lock_thread *self, struct wait_site *site, bool is_sampled)
{
    struct wait_history *history = &self->history;
    struct wait_site *latest = history->any_latest;
    if (site == latest)
        return;
    if (is_sampled && !latest)
        wait_note_first(self, site);
    if (latest && site == history->any_earlier && !latest->around &&
        (is_sampled || latest->counts.sampled_ns))
        latest->around = site;
    history->any_earlier = latest;
    history->any_latest = site;
}

static void on_sighting(void *part, struct model_thread *thread, const struct event *event)
{
    const struct thread_sleep *sleep = thread_sleep(thread);
    struct lock_thread *self = lock_thread_of(thread);
    struct wait_history *history = &self->history;
    struct wait_site *site = sleep ? site_of(part, self, sleep) : NULL;
    // A zone in which a site waits again and again is around the loop that takes the work.
    history->is_sighted_in_zone = site && history->zone_depth && site != history->sighted_zone_site;
    if (!site)
        return;
    site->counts.for_output += sleep->place.kind == SLEEP_IO;
    site->counts.for_client += (event->detail & SLEEP_FOR_CLIENT) != 0;
    site->counts.for_server += (event->detail & SLEEP_FOR_SERVER) != 0;
    history->sighted_zone_site = history->zone_depth ? site : NULL;
    wait_note_any_order(self, site, true);
}

static void on_sleep(void *part, struct model_thread *thread, const struct thread_sleep *sleep)
{
    struct lock_thread *self = lock_thread_of(thread);
    struct wait_site *site = site_of(part, self, sleep);
    if (!site)
        return;
    const struct threads *threads = model_part(((struct lock_state *)part)->model, PART_THREADS);
    struct wait_counts *counts = &site->counts;
    counts->count += sleep->is_first || !counts->count;
    counts->wait_ns += sleep->length_ns;
    counts->sampled_ns += sleep->length_ns;
    counts->zone_ns += self->history.is_sighted_in_zone && !sleep->is_first ? sleep->length_ns : 0;
    counts->longest_ns =
        GREATER(counts->longest_ns, sleep->sure_ns ?: LESSER(sleep->length_ns, threads->period_ns));
    if (sleep->is_last) {
        counts->unfinished++;
        counts->unfinished_ns += sleep->length_ns;
    }
}

uint64_t sampled_wait_withdraw(struct lock_state *state, struct lock_thread *self)
{
    const struct thread_sleep *sleep = thread_sleep(self->thread);
    struct wait_site *site = sleep ? site_of(state, self, sleep) : NULL;
    if (!site)
        return state->model->now;
    struct wait_counts *counts = &site->counts;
    counts->count -= sleep->told_ns && counts->count;
    counts->wait_ns -= LESSER(sleep->told_ns, counts->wait_ns);
    counts->sampled_ns -= LESSER(sleep->told_ns, counts->sampled_ns);
    counts->longest_ns = LESSER(counts->longest_ns, counts->wait_ns);
    thread_sleep_set_hooked(self->thread);
    return LESSER(sleep->seen_at, state->model->now);
}

bool sampled_wait_is_on(const struct lock_process *process, uint64_t condition)
{
    enum { CONDITION_BYTES = 48 };
    for (const struct lock_thread *self = process->threads; self; self = self->next) {
        const struct thread_sleep *sleep = thread_sleep(self->thread);
        if (sleep && sleep->place.kind == SLEEP_FUTEX && !sleep->is_hooked &&
            !self->history.latest && sleep->object - condition < CONDITION_BYTES)
            return true;
    }
    return false;
}

void sampled_waits_subscribe(struct lock_state *state)
{
    if (!(state->model->info.recorded & RECORD_THREADS))
        return;
    struct threads *threads = model_attach(state->model, &threads_part);
    threads->is_in_hooked_wait = waits_thread_is_waiting;
    threads_observe(threads, (struct thread_observer){.sleep = on_sleep, .context = state});
    model_subscribe(state->model, EVENT_THREAD_ASLEEP, on_sighting, state);
}
