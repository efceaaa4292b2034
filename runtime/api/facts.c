#include "runtime/api/facts.h"

#include "runtime/api/gpu_clock.h"
#include "runtime/api/store.h"
#include "runtime/locks.h"

enum { FACT_BUCKETS = 1 << 15 };

struct kept_fact {
    struct fact fact;
    struct kept_fact *next_in_bucket, *older, *newer;
    char texts[];
};

// Under the store's lock. The chain of `newer` links is whole at every moment, so that a forked
// child can work out the other links from it.
static struct kept_fact *buckets[FACT_BUCKETS];
static struct kept_fact ends = {.older = &ends, .newer = &ends};

static void emit_gpu_context(struct thread_state *thread, const struct fact *fact)
{
    double period_ns;
    memcpy(&period_ns, &fact->numbers[FACT_GPU_PERIOD_BITS], sizeof period_ns);
    uint32_t name = recorder_name(thread, fact->name);
    int64_t elapsed_ns = (int64_t)(clock_ns(CLOCK_MONOTONIC) - fact->numbers[FACT_GPU_CLOCK_NS]);
    uint64_t gpu_time = gpu_clock_after(fact->numbers[FACT_GPU_TIME], period_ns, elapsed_ns);
    API_EMIT(thread, .type = EVENT_GPU_CONTEXT,
             .gpu_context = {fact->subject, name, period_ns, gpu_time});
}

static void emit_lock_name(struct thread_state *thread, const struct fact *fact)
{
    if (!(thread->stamp & CONTROL_ANY_LOCKS))
        return;
    *lock_seen((const void *)(uintptr_t)fact->subject) = true;
    API_EMIT(thread, .type = EVENT_LOCK_NAME,
             .lock_name = {recorder_name(thread, fact->name), fact->subject});
}

static struct event event_of(struct thread_state *thread, const struct fact *fact)
{
    const uint64_t *numbers = fact->numbers;
    switch (fact->type) {
    case EVENT_THREAD_NAME:
        return (struct event){.detail = NAME_FROM_API, .thread_name = {fact->subject, &fact->name}};
    case EVENT_FIBER_NAME:
        return (struct event){.fiber_name = {fact->subject, &fact->name}};
    case EVENT_APP_INFO:
        return (struct event){.app_info = {&fact->name}};
    case EVENT_PLOT_CONFIG:
        return (struct event){.detail = (uint8_t)numbers[0],
                              .plot_config = {recorder_name(thread, fact->name),
                                              recorder_name(thread, fact->unit), numbers[1]}};
    default: // Numbers alone, in the order of the fields.
        return (struct event){.fields = {fact->subject, numbers[0], numbers[1], numbers[2]}};
    }
}

static void emit(struct thread_state *thread, const struct fact *fact)
{
    if (fact->type == EVENT_GPU_CONTEXT) {
        emit_gpu_context(thread, fact);
    } else if (fact->type == EVENT_LOCK_NAME) {
        emit_lock_name(thread, fact);
    } else {
        struct event event = event_of(thread, fact);
        event.type = (uint8_t)fact->type;
        recorder_emit(thread, &event);
    }
}

static struct kept_fact **find(enum event_type type, uint64_t subject)
{
    struct kept_fact **link = &buckets[hash_combine(hash_word(type), subject) % FACT_BUCKETS];
    while (*link && ((*link)->fact.type != type || (*link)->fact.subject != subject))
        link = &(*link)->next_in_bucket;
    return link;
}

static size_t size_of(const struct fact *fact)
{
    return sizeof(struct kept_fact) + fact->name.length + fact->unit.length;
}

static void discard_at(struct kept_fact **link)
{
    struct kept_fact *kept = *link;
    if (!kept)
        return;
    *link = kept->next_in_bucket;
    kept->older->newer = kept->newer;
    kept->newer->older = kept->older;
    store_free(kept, size_of(&kept->fact));
}

static void discard(enum event_type type, uint64_t subject)
{
    discard_at(find(type, subject));
}

// In the place of an older fact about the same subject.
static void put_in_bucket(struct kept_fact *kept)
{
    struct kept_fact **link = find(kept->fact.type, kept->fact.subject);
    discard_at(link);
    kept->next_in_bucket = *link;
    *link = kept;
}

static struct text copy_text(char *to, struct text text)
{
    return (struct text){text.length ? memcpy(to, text.bytes, text.length) : to, text.length};
}

static void keep(const struct fact *fact)
{
    struct kept_fact *kept = store_allocate(size_of(fact));
    if (!kept) {
        discard(fact->type, fact->subject);
        return;
    }
    *kept = (struct kept_fact){*fact, .older = ends.older, .newer = &ends};
    kept->fact.name = copy_text(kept->texts, fact->name);
    kept->fact.unit = copy_text(kept->texts + fact->name.length, fact->unit);
    store_keep_order();
    ends.older = ends.older->newer = kept;
    store_keep_order();
    put_in_bucket(kept);
}

// Entering comes first, since it may begin a recording's repeat of all facts. A recording that
// begins in between is caught by the second attempt.
static void state(const struct fact *fact, bool replaces)
{
    struct thread_state *thread = api_enter();
    bool is_news = true;
    if (store_lock()) {
        is_news = replaces || !*find(fact->type, fact->subject);
        if (is_news)
            keep(fact);
        store_unlock();
    }
    if (!thread && !(thread = api_enter()))
        return;
    if (is_news)
        emit(thread, fact);
    thread_leave(thread);
}

void facts_state(const struct fact *fact)
{
    state(fact, true);
}

void facts_state_once(const struct fact *fact)
{
    state(fact, false);
}

void facts_forget(enum event_type type, uint64_t subject)
{
    if (!store_lock())
        return;
    discard(type, subject);
    store_unlock();
}

void facts_move(enum event_type type, uint64_t subject, uint64_t new_subject)
{
    struct thread_state *thread = api_enter();
    if (store_lock()) {
        const struct kept_fact *kept = subject != new_subject ? *find(type, subject) : NULL;
        if (kept) {
            struct fact moved = kept->fact;
            moved.subject = new_subject;
            keep(&moved);
            if (thread)
                emit(thread, &moved);
            discard(type, subject);
        }
        store_unlock();
    }
    if (thread)
        thread_leave(thread);
}

void facts_calibrate(uint64_t context, uint64_t gpu_time, uint64_t clock_ns)
{
    if (!store_lock())
        return;
    struct kept_fact *kept = *find(EVENT_GPU_CONTEXT, context);
    if (kept) {
        kept->fact.numbers[FACT_GPU_TIME] = gpu_time;
        kept->fact.numbers[FACT_GPU_CLOCK_NS] = clock_ns;
    }
    store_unlock();
}

static void repeat_all(struct thread_state *thread)
{
    if (ends.newer == &ends || !store_lock())
        return;
    for (const struct kept_fact *kept = ends.newer; kept != &ends; kept = kept->newer)
        emit(thread, &kept->fact);
    store_unlock();
}

static void mend_links(void)
{
    struct kept_fact *kept = &ends;
    do
        kept->newer->older = kept;
    while ((kept = kept->newer) != &ends);
    memset(buckets, 0, sizeof buckets);
    for (kept = ends.newer; kept != &ends; kept = kept->newer)
        put_in_bucket(kept);
}

// The child has none of the parent's tids.
static void carry_on_in_child(bool was_interrupted)
{
    if (was_interrupted)
        mend_links();
    for (struct kept_fact *kept = ends.newer, *newer; kept != &ends; kept = newer) {
        newer = kept->newer;
        if (kept->fact.type == EVENT_THREAD_NAME)
            discard(EVENT_THREAD_NAME, kept->fact.subject);
    }
}

__attribute__((constructor)) static void subscribe(void)
{
    recorder_on_announce(repeat_all);
    store_start(carry_on_in_child);
}
