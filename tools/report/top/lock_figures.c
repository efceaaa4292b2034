// The live view's rows of contended locks, and of the threads that are waiting just now.
#include <string.h>

#include "tools/model/keyed.h"
#include "tools/model/ordering.h"
#include "tools/report/labels.h"
#include "tools/report/locks/cycles.h"
#include "tools/report/locks/rows.h"
#include "tools/report/top/figures.h"
#include "tools/text/message.h"

enum { SHOWN_SITES = 3 };

struct ranked_site {
    uint32_t stack;
    uint64_t recent_ns, total_ns;
};

typedef ARRAY(struct ranked_site) ranked_sites;

// The groups of one name.
struct named_lock {
    const char *name;
    uint64_t waits, wait_ns, recent_waits;
    double recent_wait_ns;
    ranked_sites holders, waiters;
};

struct survey {
    struct top_figures *figures;
    struct analysis *analysis;
    struct top_baseline *next;
    struct lock_rows *names;
    KEYED(struct named_lock) locks; // By the hash of the name.
};

static struct named_lock *lock_of(struct survey *survey, const struct lock_group *group)
{
    const char *name = lock_rows_name(survey->names, group);
    struct named_lock *lock = KEYED_GET(&survey->locks, hash_bytes(0, name, strlen(name)));
    lock->name = name;
    return lock;
}

static void rank(ranked_sites *sites, uint32_t stack, uint64_t recent_ns, uint64_t total_ns)
{
    if (!total_ns)
        return;
    ARRAY_FOR_EACH (site, sites) {
        if (site->stack == stack) {
            site->recent_ns += recent_ns;
            site->total_ns += total_ns;
            return;
        }
    }
    *ARRAY_ADD(sites) = (struct ranked_site){stack, recent_ns, total_ns};
}

static void survey_site(struct survey *survey, const struct lock_site *site)
{
    const struct top_baseline *previous = &survey->figures->previous;
    const struct lock_counts *counts = &site->counts;
    struct top_baseline *next = survey->next;
    if (!counts->contended && !counts->blocked_ns)
        return;
    struct named_lock *lock = lock_of(survey, site->group);
    uint64_t waited = top_advance(&previous->wait_ns, &next->wait_ns, site->id, counts->wait_ns);
    uint64_t blocked =
        top_advance(&previous->blocked_ns, &next->blocked_ns, site->id, counts->blocked_ns);
    lock->recent_waits += top_advance(&previous->waits, &next->waits, site->id, counts->contended);
    lock->recent_wait_ns += (double)waited;
    lock->waits += counts->contended;
    lock->wait_ns += counts->wait_ns;
    rank(&lock->waiters, site->stack, waited, counts->wait_ns);
    rank(&lock->holders, site->stack, blocked, counts->blocked_ns);
}

static char *describe_thread(const char *name, uint32_t tid)
{
    return tid ? thread_label(name, tid) : string_format("an unknown thread");
}

static char *describe_holder(const struct model *model, const struct lock_blame *blame)
{
    for (size_t index = model->threads.count; index-- > 0;) {
        const struct model_thread *thread = model->threads.items[index];
        if (thread->tid == blame->tid && thread->process->pid == blame->pid)
            return describe_thread(thread->name, thread->tid);
    }
    return describe_thread(NULL, blame->tid);
}

static char *describe_wait(const struct model *model, const struct lock_span *wait,
                           const char *waiter, const char *lock)
{
    if (!wait->blame_count)
        return string_format("%s waits for %s", waiter, lock);
    char *holder = describe_holder(model, wait->blames);
    char *title = string_format("%s waits for %s, held by %s%s%s", waiter, lock, holder,
                                wait->blame_count > 1 ? " and others" : "",
                                wait->blames->stack ? " in " : "");
    free(holder);
    return title;
}

// A wait counts while it lasts, or a hung program would show no waiting at all.
static void survey_wait(void *context, const struct lock_span *wait)
{
    struct survey *survey = context;
    const struct model *model = survey->analysis->model;
    struct named_lock *lock = lock_of(survey, wait->group);
    struct map *open = &survey->next->open_wait_ns;
    uint64_t length = wait->end - wait->start;
    uint64_t recent = LESSER(length, survey->figures->rate_span_ns);
    if (length)
        map_put(open, wait->group->id, map_get(open, wait->group->id) + length);
    lock->waits++;
    lock->wait_ns += length;
    lock->recent_wait_ns += (double)length;
    rank(&lock->waiters, wait->stack, recent, length);

    char *waiter = describe_thread(wait->thread->name, wait->thread->tid);
    struct top_row *row = ARRAY_ADD(&survey->figures->panels[PANEL_WAITS]);
    row->values[WAIT_NS_SO_FAR] = (double)length;
    row->title = describe_wait(model, wait, waiter, lock->name);
    row->stack = wait->blame_count ? wait->blames->stack : 0;
    for (size_t index = 0; index < wait->blame_count; index++) {
        const struct lock_blame *blame = &wait->blames[index];
        char *holder = describe_holder(model, blame);
        *ARRAY_ADD(&row->stacks) =
            (struct top_stack){string_format("%s took the lock at", holder), blame->stack};
        free(holder);
        uint64_t overlap = wait->end - GREATER(wait->start, blame->hold_start);
        rank(&lock->holders, blame->stack, LESSER(recent, overlap) / wait->blame_count, 1);
    }
    *ARRAY_ADD(&row->stacks) =
        (struct top_stack){string_format("%s waits at", waiter), wait->stack};
    free(waiter);
}

// Idle threads would bury the others.
static void survey_object_wait(void *context, const struct lock_span *wait)
{
    struct survey *survey = context;
    enum wait_sign sign = survey->names->signs[wait->site->id];
    if (sign == SIGN_LOCK) {
        survey_wait(survey, wait);
        return;
    }
    if (sign == SIGN_NONE && !wait->in_zone)
        return;
    char *waiter = describe_thread(wait->thread->name, wait->thread->tid);
    struct top_row *row = ARRAY_ADD(&survey->figures->panels[PANEL_WAITS]);
    row->values[WAIT_NS_SO_FAR] = (double)(wait->end - wait->start);
    row->title =
        string_format("%s waits on %s, in ", waiter, lock_rows_name(survey->names, wait->group));
    row->stack = wait->stack;
    *ARRAY_ADD(&row->stacks) =
        (struct top_stack){string_format("%s waits at", waiter), wait->stack};
    free(waiter);
}

static void survey_hang(void *context, const struct lock_cycle *hang)
{
    struct survey *survey = context;
    struct top_row *row = ARRAY_ADD(&survey->figures->panels[PANEL_WAITS]);
    uint64_t since = UINT64_MAX;
    row->title = string_format(lock_hang_is_abandonment(hang) ? "Abandoned lock" : "Deadlock");
    for (size_t index = 0; index < hang->length; index++) {
        const struct lock_link *link = &hang->links[index];
        char *thread = describe_thread(link->thread_name, link->tid);
        char *role = lock_link_role(survey->names, link);
        string_append(&row->title, "%s%s %s", index ? "; " : ": ", thread, role);
        *ARRAY_ADD(&row->stacks) =
            (struct top_stack){string_format("%s waits at", thread), link->wanted_stack};
        since = LESSER(since, link->since);
        free(thread);
        free(role);
    }
    row->values[WAIT_NS_SO_FAR] = (double)(survey->analysis->model->now - since);
}

static int compare_sites(const void *left, const void *right)
{
    const struct ranked_site *a = left, *b = right;
    if (a->recent_ns != b->recent_ns)
        return a->recent_ns < b->recent_ns ? 1 : -1;
    return COMPARE(b->total_ns, a->total_ns);
}

static void add_stacks(struct top_row *row, ranked_sites *sites, const char *role)
{
    ARRAY_SORT(sites, compare_sites);
    for (size_t index = 0; index < LESSER(sites->count, SHOWN_SITES); index++)
        *ARRAY_ADD(&row->stacks) =
            (struct top_stack){string_format("%s %zu of %zu", role, index + 1, sites->count),
                               sites->items[index].stack};
}

static void add_lock(struct top_figures *figures, struct named_lock *lock)
{
    struct top_row *row = ARRAY_ADD(&figures->panels[PANEL_LOCKS]);
    uint64_t span = figures->rate_span_ns;
    row->values[LOCK_WAIT_NS_RATE] = top_rate(GREATER(lock->recent_wait_ns, 0), span);
    row->values[LOCK_WAIT_RATE] = top_rate((double)lock->recent_waits, span);
    row->values[LOCK_TOTAL_WAIT_NS] = (double)lock->wait_ns;
    row->values[LOCK_TOTAL_WAITS] = (double)lock->waits;
    add_stacks(row, &lock->holders, "Holder");
    add_stacks(row, &lock->waiters, "Waiter");
    row->stack = lock->holders.count ? lock->holders.items[0].stack : 0;
    row->title = string_format("%s%s", lock->name, row->stack ? ", held in " : "");
    figures->wait_ns_rate += row->values[LOCK_WAIT_NS_RATE];
    figures->wait_rate += row->values[LOCK_WAIT_RATE];
}

void top_add_locks(struct top_figures *figures, struct analysis *analysis,
                   struct top_baseline *next)
{
    struct locks *locks = model_part(analysis->model, PART_LOCKS);
    struct survey survey = {figures, analysis, next, .names = lock_rows_create(analysis)};
    ARRAY_FOR_EACH (site, &locks->sites)
        survey_site(&survey, *site);
    locks_visit_hangs(locks, survey_hang, &survey);
    locks_visit_waits(locks, survey_wait, &survey);
    locks_visit_object_waits(locks, survey_object_wait, &survey);
    // This much of the waits that were open was counted last time.
    MAP_FOR_EACH (entry, &figures->previous.open_wait_ns)
        lock_of(&survey, locks->groups.items[entry->key])->recent_wait_ns -= (double)entry->value;
    figures->wait_rate = figures->wait_ns_rate = 0;
    ARRAY_FOR_EACH (lock, &survey.locks) {
        if (lock->waits)
            add_lock(figures, lock);
        ARRAY_FREE(&lock->holders);
        ARRAY_FREE(&lock->waiters);
    }
    KEYED_FREE(&survey.locks);
    lock_rows_destroy(survey.names);
}
