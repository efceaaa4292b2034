#include "tools/model/threads/activity.h"

#include "tools/model/ordering.h"

enum { MOST_ABRIDGED_SITES = 256 };

void activity_counts_add(struct activity_counts *sum, const struct activity_counts *counts)
{
    sum->time.cpu_ns += counts->time.cpu_ns;
    sum->time.run_queue_ns += counts->time.run_queue_ns;
    sum->time.off_cpu_ns += counts->time.off_cpu_ns;
    sum->page_faults += counts->page_faults;
    sum->cache_misses += counts->cache_misses;
    sum->samples += counts->samples;
    sum->sleeps += counts->sleeps;
}

static uint64_t key_of(struct activity_place place)
{
    return map_pair_key(place.stack, place.kind);
}

static int compare_sites(const void *a, const void *b)
{
    const struct activity_site *first = a, *second = b;
    return COMPARE(time_spent_sum(&second->counts.time), time_spent_sum(&first->counts.time))
               ?: COMPARE(key_of(first->place), key_of(second->place));
}

static void drop_lighter_half(struct activity *activity)
{
    ARRAY_SORT(&activity->sites, compare_sites);
    activity->sites.count /= 2;
    map_free(&activity->sites.index);
    ARRAY_FOR_EACH (site, &activity->sites)
        keyed_place(&activity->sites.index, key_of(site->place));
}

void activity_add_site(struct activity *activity, struct activity_place place,
                       const struct activity_counts *counts)
{
    if (activity->is_abridged && activity->sites.count > MOST_ABRIDGED_SITES)
        drop_lighter_half(activity);
    struct activity_site *site = KEYED_GET(&activity->sites, key_of(place));
    site->place.stack = place.stack;
    site->place.kind = place.kind;
    site->place.call = place.call ?: site->place.call;
    activity_counts_add(&site->counts, counts);
}

void activity_add(struct activity *sum, const struct activity *activity)
{
    activity_counts_add(&sum->total, &activity->total);
    ARRAY_FOR_EACH (site, &activity->sites)
        activity_add_site(sum, site->place, &site->counts);
}

struct activity_counts activity_unplaced(const struct activity *activity)
{
    struct time_spent rest = activity->total.time;
    ARRAY_FOR_EACH (site, &activity->sites) {
        rest.cpu_ns -= LESSER(rest.cpu_ns, site->counts.time.cpu_ns);
        rest.run_queue_ns -= LESSER(rest.run_queue_ns, site->counts.time.run_queue_ns);
        rest.off_cpu_ns -= LESSER(rest.off_cpu_ns, site->counts.time.off_cpu_ns);
    }
    return (struct activity_counts){.time = rest};
}

void activity_free(struct activity *activity)
{
    KEYED_FREE(&activity->sites);
}

void activity_place_fields(struct fields *fields, struct activity_place *place)
{
    fields_id(fields, &place->stack, FIELD_STACK);
    fields_id(fields, &place->call, FIELD_NAME);
    FIELDS_AT_MOST(fields, place->kind, SLEEP_LAST);
}

void activity_site_fields(struct fields *fields, struct activity_site *site)
{
    activity_place_fields(fields, &site->place);
    FIELDS_WORDS(fields, &site->counts);
}
