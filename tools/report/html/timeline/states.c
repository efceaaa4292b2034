#include "tools/report/html/timeline/states.h"

#include "tools/model/ordering.h"
#include "tools/report/html/tables.h"
#include "tools/report/labels.h"

enum { MOST_EXPLANATIONS = 2000, LISTED_PLACES = 4 };

// The kernel counts a wait for a CPU when it ends, so a span may be told of more than its length.
static struct thread_span fitted(struct thread_span span)
{
    uint64_t length = span.end - span.start;
    span.time.cpu_ns = LESSER(span.time.cpu_ns, length);
    span.time.run_queue_ns = LESSER(span.time.run_queue_ns, length - span.time.cpu_ns);
    return span;
}

void lane_states_add(struct lane_states *states, struct state_feed feed,
                     const struct thread_span *span)
{
    const struct thread_span *last = &states->last;
    if (last->end > last->start) {
        history_add(&states->history, &feed.explanations->accounts, last);
        struct time_spent time = last->time;
        time.off_cpu_ns = last->end - last->start - time.cpu_ns - time.run_queue_ns;
        for (enum time_kind kind = 0; feed.has_shares && kind < TIME_KINDS; kind++)
            coverage_spread(&states->shares[kind], last->start - LESSER(feed.origin, last->start),
                            last->end - LESSER(feed.origin, last->end), time_of(&time, kind));
    }
    states->last = span ? fitted(*span) : (struct thread_span){0};
}

void lane_states_note_sleep(struct lane_states *states, const struct thread_sleep *sleep)
{
    struct thread_span *last = &states->last;
    if (last->end != sleep->seen_at || last->time.off_cpu_ns)
        return;
    uint64_t length = last->end - last->start;
    last->time.off_cpu_ns = length - LESSER(time_spent_sum(&last->time), length);
    last->sleep = sleep->place;
}

void lane_states_write(struct json *json, const struct lane_states *states)
{
    if (!states->shares[TIME_CPU].bins) {
        json_null(json, "states");
        return;
    }
    json_begin_array(json, "states");
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
        coverage_json(json, NULL, &states->shares[kind]);
    json_end_array(json);
}

void lane_states_free(struct lane_states *states)
{
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
        coverage_free(&states->shares[kind]);
    history_free(&states->history);
}

// Doubles the least length until half of the room is free again.
static void drop_short_explanations(struct explanations *explanations)
{
    while (explanations->accounts.by_key.count > MOST_EXPLANATIONS / 2) {
        struct accounts all = explanations->accounts;
        explanations->accounts = (struct accounts){0};
        explanations->shortest_ns *= 2;
        MAP_FOR_EACH (entry, &all.by_key.index) {
            struct activity *account = &all.by_key.items[entry->value - 1];
            if (time_spent_sum(&account->total.time) < explanations->shortest_ns)
                continue;
            *KEYED_GET(&explanations->accounts.by_key, entry->key) = *account;
            *account = (struct activity){0};
        }
        accounts_free(&all);
    }
}

uint64_t explanation_request(struct explanations *explanations, struct lane_states *states,
                             uint64_t start, uint64_t end, uint64_t period_ns)
{
    explanations->shortest_ns = GREATER(explanations->shortest_ns, period_ns);
    if (!period_ns || end - start < explanations->shortest_ns)
        return 0;
    if (explanations->accounts.by_key.count >= MOST_EXPLANATIONS)
        drop_short_explanations(explanations);
    history_claim(&states->history, &explanations->accounts,
                  (struct claim){start, end, ++explanations->last_number});
    return explanations->last_number;
}

static int compare_sites(const void *left, const void *right)
{
    const struct activity_site *a = left, *b = right;
    return COMPARE(time_spent_sum(&b->counts.time), time_spent_sum(&a->counts.time));
}

void explanation_write(struct page *page, struct analysis *analysis,
                       const struct explanations *explanations, uint64_t number)
{
    const struct activity *account = KEYED_FIND(&explanations->accounts.by_key, number);
    if (!account) {
        json_null(&page->json, NULL);
        return;
    }
    ARRAY(struct activity_site) sites = {0};
    ARRAY_FOR_EACH (site, &account->sites)
        if (site->place.stack || site->place.call)
            *ARRAY_ADD(&sites) = *site;
    ARRAY_SORT(&sites, compare_sites);
    sites.count = LESSER(sites.count, (size_t)LISTED_PLACES);
    const struct time_spent *time = &account->total.time;
    json_begin_array(&page->json, NULL);
    PAGE_NUMBERS(page, NULL, time->cpu_ns, time->run_queue_ns, time->off_cpu_ns);
    ARRAY_FOR_EACH (site, &sites) {
        uint64_t stack = page_stack(page, analysis, site->place.stack);
        uint64_t call = page_string(page, name_or_null(analysis->catalog, site->place.call));
        PAGE_NUMBERS(page, NULL, stack, call, site->counts.time.cpu_ns,
                     site->counts.time.off_cpu_ns);
    }
    json_end_array(&page->json);
    ARRAY_FREE(&sites);
}
