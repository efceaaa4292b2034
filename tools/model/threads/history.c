#include "tools/model/threads/history.h"

#include <string.h>

enum { MOST_SPANS = 512, MOST_CLAIMS = 64, MOST_ACCOUNTS = 4096 };

struct thread_span span_within(const struct thread_span *span, uint64_t start, uint64_t end)
{
    struct thread_span part = *span;
    if (start <= span->start && end >= span->end)
        return part;
    part.start = GREATER(start, span->start);
    part.end = GREATER(LESSER(end, span->end), part.start);
    uint64_t *amounts[] = {&part.time.cpu_ns, &part.time.run_queue_ns, &part.time.off_cpu_ns};
    for (size_t i = 0; i < COUNT_OF(amounts); i++)
        *amounts[i] = (uint64_t)((unsigned __int128)*amounts[i] * (part.end - part.start) /
                                 GREATER(span->end - span->start, 1));
    return part;
}

static void settle(struct accounts *accounts, struct claim claim, const struct thread_span *span)
{
    if (span->end <= claim.start || span->start >= claim.end ||
        (accounts->by_key.count >= MOST_ACCOUNTS && !KEYED_FIND(&accounts->by_key, claim.key)))
        return;
    struct time_spent time = span_within(span, claim.start, claim.end).time;
    struct activity *account = KEYED_GET(&accounts->by_key, claim.key);
    account->is_abridged = true;
    activity_counts_add(&account->total, &(struct activity_counts){.time = time});
    if (time.cpu_ns && span->running_stack)
        activity_add_site(account, (struct activity_place){.stack = span->running_stack},
                          &(struct activity_counts){.time.cpu_ns = time.cpu_ns});
    if (time.off_cpu_ns)
        activity_add_site(account, span->sleep,
                          &(struct activity_counts){.time.off_cpu_ns = time.off_cpu_ns});
}

// The older half gives way to half as many spans, so that a long stretch is still covered.
static void thin_out(struct history *history)
{
    struct thread_span *spans = history->spans.items;
    size_t pairs = MOST_SPANS / 4;
    for (size_t i = 0; i < pairs; i++) {
        struct thread_span first = spans[2 * i], second = spans[2 * i + 1];
        spans[i] = first;
        spans[i].end = second.end;
        spans[i].time = (struct time_spent){first.time.cpu_ns + second.time.cpu_ns,
                                            first.time.run_queue_ns + second.time.run_queue_ns,
                                            first.time.off_cpu_ns + second.time.off_cpu_ns};
        if (second.time.cpu_ns > first.time.cpu_ns)
            spans[i].running_stack = second.running_stack;
        if (second.time.off_cpu_ns > first.time.off_cpu_ns)
            spans[i].sleep = second.sleep;
    }
    history->spans.count -= pairs;
    memmove(spans + pairs, spans + 2 * pairs, (history->spans.count - pairs) * sizeof *spans);
}

void history_add(struct history *history, struct accounts *accounts, const struct thread_span *span)
{
    size_t kept = 0;
    ARRAY_FOR_EACH (claim, &history->claims) {
        settle(accounts, *claim, span);
        if (claim->end > span->end)
            history->claims.items[kept++] = *claim;
    }
    history->claims.count = kept;
    if (history->spans.count == MOST_SPANS)
        thin_out(history);
    *ARRAY_ADD(&history->spans) = *span;
}

void history_claim(struct history *history, struct accounts *accounts, struct claim claim)
{
    size_t count = history->spans.count;
    bool is_open = !count || history->spans.items[count - 1].end < claim.end;
    if (is_open && history->claims.count == MOST_CLAIMS)
        return;
    if (is_open)
        *ARRAY_ADD(&history->claims) = claim;
    for (; count > 0 && history->spans.items[count - 1].end > claim.start; count--)
        settle(accounts, claim, &history->spans.items[count - 1]);
}

void history_free(struct history *history)
{
    ARRAY_FREE(&history->spans);
    ARRAY_FREE(&history->claims);
}

void accounts_free(struct accounts *accounts)
{
    ARRAY_FOR_EACH (account, &accounts->by_key)
        activity_free(account);
    KEYED_FREE(&accounts->by_key);
}
