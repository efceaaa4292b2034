#include "tools/report/serve/waiting.h"

#include "runtime/shared/base/hash.h"

// What is carried from one answer to the next, after a histogram's numbers.
enum { LOCK_WAIT_NS = HISTOGRAM_NUMBERS, STALL_NS, CARRIED_NUMBERS };

static const uint64_t ALL_PLACES = UINT64_MAX;

static uint64_t place_of(const struct wait_site *site)
{
    return (uint64_t)site->kind << 32 | site->stack;
}

wait_places waiting_places(const struct lock_rows *rows)
{
    wait_places places = {0};
    ARRAY_FOR_EACH (site, &rows->locks->waits.sites) {
        const struct wait_counts *counts = &(*site)->counts;
        struct wait_place *place = KEYED_GET(&places, place_of(*site));
        place->key = place_of(*site);
        place->count += counts->count;
        place->wait_ns += counts->wait_ns;
        if (counts->wait_ns >= place->heaviest_ns) {
            place->heaviest_ns = counts->wait_ns;
            place->sign = rows->signs[(*site)->id];
        }
    }
    return places;
}

static void write_histogram(struct answering *answering, const char *name, const char *help,
                            const struct buckets *buckets)
{
    labelled_list list = {0};
    labelled_at(&list, NULL, NULL, 1)->durations = *buckets;
    prometheus_histograms(answering, name, help, &list);
}

static void add_open_wait(void *lengths, const struct lock_span *wait)
{
    distribution_add(lengths, wait->end - wait->start);
}

struct ended_waits waiting_write_unfinished(struct answering *answering)
{
    const struct model *model = answering->analysis->model;
    struct locks *locks = model_part(model, PART_LOCKS);
    struct ended_waits ended = {0};
    ARRAY_FOR_EACH (group, &locks->groups)
        buckets_add(&ended.of_locks, &(*group)->waits);
    // The length of a wait that only samples tell of is unknown.
    ARRAY_FOR_EACH (site, &locks->waits.sites)
        if (!(*site)->counts.sampled_ns)
            buckets_add(KEYED_GET(&ended.of_places, place_of(*site)), &(*site)->lengths);
    if (!(model->info.recorded & RECORD_LOCKS))
        return ended;

    write_histogram(answering, "lock_wait_duration_seconds", "Waits for locks that have ended.",
                    &ended.of_locks);
    struct distribution open = {0};
    locks_visit_waits(locks, add_open_wait, &open);
    prometheus_single(answering, "lock_waiters", "Threads that wait for a lock just now.", NULL,
                      open.count);
    prometheus_single(answering, "lock_longest_open_wait_seconds",
                      "How long the first of them has waited so far.", NULL, open.most);
    distribution_free(&open);
    return ended;
}

static uint64_t key_of(uint64_t place, unsigned number)
{
    return hash_combine(hash_word(place), number);
}

static uint64_t carried(const struct answering *answering, uint64_t key)
{
    return answering->before ? readings_get(answering->before, key).values[0] : 0;
}

// Carries the value on, and returns by how much it has grown.
static uint64_t gain(struct answering *answering, uint64_t key, uint64_t value)
{
    uint64_t before = carried(answering, key);
    if (value || before)
        readings_at(&answering->now, key)->values[0] = GREATER(value, before);
    return GREATER(value, before) - before;
}

static void add_place(struct answering *answering, const struct wait_place *place,
                      const struct buckets *ended, uint64_t *totals)
{
    uint64_t waited = gain(answering, key_of(place->key, STALL_NS), place->wait_ns);
    totals[LOCK_WAIT_NS] += place->sign == SIGN_LOCK ? waited : 0;
    totals[STALL_NS] += place->sign != SIGN_NONE ? waited : 0;
    for (unsigned number = 0; number < HISTOGRAM_NUMBERS; number++) {
        uint64_t gained = gain(answering, key_of(place->key, number), ended->numbers[number]);
        totals[number] += place->sign != SIGN_NONE ? gained : 0;
    }
}

void waiting_write_totals(struct answering *answering, const struct lock_rows *rows,
                          struct ended_waits *ended)
{
    uint64_t totals[CARRIED_NUMBERS], recorded = answering->analysis->model->info.recorded;
    for (unsigned number = 0; number < CARRIED_NUMBERS; number++)
        totals[number] = carried(answering, key_of(ALL_PLACES, number));
    wait_places places = waiting_places(rows);
    ARRAY_FOR_EACH (place, &places)
        add_place(answering, place, KEYED_GET(&ended->of_places, place->key), totals);
    for (unsigned number = 0; number < CARRIED_NUMBERS; number++)
        gain(answering, key_of(ALL_PLACES, number), totals[number]);
    KEYED_FREE(&places);
    KEYED_FREE(&ended->of_places);

    if (recorded & RECORD_LOCKS)
        prometheus_single(answering, "lock_wait_seconds_total",
                          "Time waiting for locks, and for what serves as one.", NULL,
                          totals[LOCK_WAIT_NS]);
    if (!(recorded & RECORD_WAITS))
        return;
    prometheus_single(answering, "stall_seconds_total",
                      "Time that threads waited in the middle of their work, for locks too.", NULL,
                      totals[STALL_NS]);
    struct buckets stalls = ended->of_locks;
    for (unsigned number = 0; number < HISTOGRAM_NUMBERS; number++)
        stalls.numbers[number] += totals[number];
    write_histogram(answering, "stall_duration_seconds", "Those waits that have ended.", &stalls);
}
