// Saves and loads the threads part.
#include "tools/model/threads/state.h"

enum record_tag { RECORD_TOTALS = 1, RECORD_SITE, RECORD_LEDGER };

static void totals_fields(struct fields *fields, struct threads *threads)
{
    FIELDS_NUMBER(fields, threads->period_ns);
    FIELDS_NUMBER(fields, threads->cpus);
    FIELDS_NUMBER(fields, threads->lacks);
    FIELDS_NUMBER(fields, threads->perf_error);
    FIELDS_NUMBER(fields, threads->counters);
    FIELDS_NUMBER(fields, threads->quota_millicpus);
    FIELDS_TOTAL(fields, threads->lost_samples);
    FIELDS_TOTAL(fields, threads->throttled_ns);
    if (fields_keep_totals(fields))
        FIELDS_WORDS(fields, &threads->all.total);
    if (fields_keep_totals(fields) && fields_go_on(fields))
        FIELDS_NUMBER(fields, threads->process_cpu_ns);
}

static void activity_fields(struct fields *fields, struct activity *activity)
{
    FIELDS_WORDS(fields, &activity->total);
    uint64_t count = fields_number(fields, activity->sites.count);
    for (uint64_t i = 0; i < count && !fields_have_failed(fields); i++) {
        struct activity_site site = {0};
        activity_site_fields(fields, fields->in ? &site : &activity->sites.items[i]);
        if (fields->in)
            activity_add_site(activity, site.place, &site.counts);
    }
}

static void ledger_fields(struct fields *fields, struct model_thread *thread)
{
    uint32_t process = fields_process(fields, thread ? thread->process : NULL)->id;
    uint32_t tid = (uint32_t)fields_number(fields, thread ? thread->tid : 0);
    struct ledger *ledger = ledger_of(thread ?: model_thread(fields->model, process, tid));
    FIELDS_NUMBER(fields, ledger->has_begun);
    FIELDS_NUMBER(fields, ledger->is_closed);
    FIELDS_NUMBER(fields, ledger->is_asleep);
    FIELDS_TIME(fields, ledger->until);
    fields_signed(fields, &ledger->balance);
    activity_place_fields(fields, &ledger->sleep.place);
    FIELDS_NUMBER(fields, ledger->sleep.object);
    FIELDS_TIME(fields, ledger->sleep.seen_at);
    FIELDS_NUMBER(fields, ledger->sleep.is_first);
    FIELDS_NUMBER(fields, ledger->sleep.is_hooked);
    fields_id(fields, &ledger->running_stack, FIELD_STACK);
    fields_id(fields, &ledger->last_stack, FIELD_STACK);
    FIELDS_TIME(fields, ledger->sampled_at);
    FIELDS_TIME(fields, ledger->sampled_ns);
    if (fields->in) {
        ledger->balance %= (int64_t)(fields->model->now / 2 + UINT32_MAX);
        ledger->sleep_counts = !fields->model->filter.zone;
    }
    if (fields_keep_totals(fields))
        activity_fields(fields, &ledger->activity);
    if (fields_keep_totals(fields) && fields_go_on(fields))
        FIELDS_NUMBER(fields, ledger->sleep.told_ns);
}

void threads_save(void *state)
{
    struct threads *threads = state;
    struct model *model = ((struct threads_state *)state)->model;
    if (!threads->period_ns)
        return;
    RECORD_SAVE(model, RECORD_TOTALS, totals_fields, threads);
    ARRAY_FOR_EACH (site, &threads->all.sites)
        RECORD_SAVE(model, RECORD_SITE, activity_site_fields, site);
    ARRAY_FOR_EACH (thread, &model->threads)
        if ((*thread)->parts[PART_THREADS])
            RECORD_SAVE(model, RECORD_LEDGER, ledger_fields, *thread);
}

void threads_load(void *state, struct cursor *record)
{
    struct threads *threads = state;
    struct fields fields = {.model = ((struct threads_state *)state)->model, .in = record};
    uint64_t tag = cursor_number(record);
    struct activity_site site = {0};
    if (tag == RECORD_TOTALS) {
        totals_fields(&fields, threads);
    } else if (tag == RECORD_LEDGER) {
        ledger_fields(&fields, NULL);
    } else if (tag == RECORD_SITE && fields_keep_totals(&fields)) {
        activity_site_fields(&fields, &site);
        activity_add_site(&threads->all, site.place, &site.counts);
    }
}
