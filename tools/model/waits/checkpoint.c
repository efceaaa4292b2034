// The records of waits in a checkpoint of the locks part. They refer to sites by their position.
#include "tools/model/locks/checkpoint.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/locks/state.h"

static void site_field(struct fields *fields, struct wait_site **site)
{
    const struct waits *waits = &((struct locks *)model_part(fields->model, PART_LOCKS))->waits;
    uint64_t position = fields_checked(fields, *site ? (*site)->id + 1 : 0, waits->sites.count);
    *site = position ? waits->sites.items[position - 1] : NULL;
}

void wait_site_fields(struct fields *fields, struct lock_state *state, struct wait_site *site)
{
    struct lock_group *group = lock_group_field(fields, site->group);
    fields_id(fields, &site->stack, FIELD_STACK);
    FIELDS_CHECKED(fields, site->kind, WAIT_KIND_COUNT - 1);
    if (!fields_require(fields, group))
        return;
    if (fields->in)
        site = wait_site_of(state, group, site->stack, site->kind);
    fields_id(fields, &site->return_stack, FIELD_STACK);
    if (!fields_keep_totals(fields))
        return;
    FIELDS_WORDS(fields, &site->counts);
    fields_distribution(fields, &site->lengths);
}

void wait_around_fields(struct fields *fields, struct wait_site *site)
{
    site_field(fields, &site);
    if (fields_require(fields, site))
        site_field(fields, &site->around);
}

void wait_waker_fields(struct fields *fields, struct lock_state *state, struct wait_waker *waker)
{
    site_field(fields, &waker->site);
    site_field(fields, &waker->via);
    fields_id(fields, &waker->stack, FIELD_STACK);
    fields_id(fields, &waker->root, FIELD_STACK);
    FIELDS_WORDS(fields, &waker->credit);
    if (fields->in && fields_require(fields, waker->site) && fields_keep_totals(fields))
        wait_waker_at(state, waker);
}

void wait_save_ledger(struct lock_state *state)
{
    const struct waits *waits = &state->public.waits;
    ARRAY_FOR_EACH (site, &waits->sites)
        RECORD_SAVE(state->model, LOCK_RECORD_WAIT_SITE, wait_site_fields, state, *site);
    ARRAY_FOR_EACH (site, &waits->sites)
        if ((*site)->around)
            RECORD_SAVE(state->model, LOCK_RECORD_WAIT_AROUND, wait_around_fields, *site);
    ARRAY_FOR_EACH (waker, &waits->wakers)
        RECORD_SAVE(state->model, LOCK_RECORD_WAKER, wait_waker_fields, state, waker);
}

void wait_queue_fields(struct fields *fields, struct wait_queue **queue)
{
    if (!fields_number(fields, *queue != NULL))
        return;
    if (!*queue)
        *queue = memory_zeroed(1, sizeof **queue);
    FIELDS_NUMBER(fields, (*queue)->only_waker);
    FIELDS_NUMBER(fields, (*queue)->was_returned);
}

static void past_fields(struct fields *fields, struct past_wait *past)
{
    site_field(fields, &past->site);
    FIELDS_NUMBER(fields, past->end);
    FIELDS_AT_MOST(fields, past->start, past->end);
    fields_id(fields, &past->root, FIELD_STACK);
}

static void history_fields(struct fields *fields, struct wait_history *history)
{
    past_fields(fields, &history->past);
    site_field(fields, &history->latest);
    site_field(fields, &history->earlier);
    site_field(fields, &history->zone_site);
    FIELDS_TIME(fields, history->latest_end);
    FIELDS_TOTAL(fields, history->uncharged_ns);
    FIELDS_NUMBER(fields, history->awaited);
    FIELDS_NUMBER(fields, history->zone_depth);
    FIELDS_NUMBER(fields, history->zone_site_depth);
}

static void wake_fields(struct fields *fields, struct wake *wake)
{
    FIELDS_TIME(fields, wake->time);
    FIELDS_NUMBER(fields, wake->pid);
    FIELDS_NUMBER(fields, wake->tid);
    fields_id(fields, &wake->stack, FIELD_STACK);
    fields_id(fields, &wake->zone, FIELD_LOCATION);
    past_fields(fields, &wake->past);
}

void wait_thread_fields(struct fields *fields, struct lock_state *state, struct lock_thread *self)
{
    struct object_wait *wait = &self->sleep;
    if (!fields_require(fields, !fields->in || !wait->site))
        return;
    history_fields(fields, &self->history);
    site_field(fields, &wait->site);
    if (!wait->site)
        return;
    FIELDS_NUMBER(fields, wait->address);
    FIELDS_NUMBER(fields, wait->partner);
    FIELDS_TIME(fields, wait->start);
    FIELDS_TIME(fields, wait->charged_until);
    FIELDS_TOTAL(fields, wait->carried_ns);
    FIELDS_TOTAL(fields, wait->kept_off_ns);
    FIELDS_NUMBER(fields, wait->serial);
    FIELDS_NUMBER(fields, wait->is_timed);
    FIELDS_NUMBER(fields, wait->is_zones_first);
    wake_fields(fields, &wait->wake);
    if (!fields->in)
        return;
    wait->counted = lock_selects(self->thread);
    self->process->signalled += lock_thread_is_signalled(self);
    const struct lock *object = map_get_pointer(&state->loaded_locks, wait->serial);
    if (object && object->queue)
        wait_queue_join(object->queue, self);
}
