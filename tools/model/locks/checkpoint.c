// The locks part's totals in a checkpoint: groups, sites, stalls and cycles.
#include "tools/model/locks/checkpoint.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/locks/order.h"

struct lock_group *lock_group_field(struct fields *fields, const struct lock_group *group)
{
    const struct locks *locks = model_part(fields->model, PART_LOCKS);
    uint64_t position = fields_checked(fields, group ? group->id + 1 : 0, locks->groups.count);
    return position ? locks->groups.items[position - 1] : NULL;
}

struct lock_site *lock_site_field(struct fields *fields, const struct lock_site *site)
{
    const struct locks *locks = model_part(fields->model, PART_LOCKS);
    uint64_t position = fields_checked(fields, site ? site->id + 1 : 0, locks->sites.count);
    return position ? locks->sites.items[position - 1] : NULL;
}

static void totals_fields(struct fields *fields, struct lock_state *state)
{
    FIELDS_NUMBER(fields, state->serials);
    FIELDS_TOTAL(fields, state->public.order_is_partial);
    FIELDS_NUMBER(fields, state->public.unmatched_releases);
    FIELDS_NUMBER(fields, state->public.foreign_releases);
    FIELDS_NUMBER(fields, state->public.overtaken_holds);
    if (!fields_keep_totals(fields))
        state->floor = GREATER(state->model->filter.from, state->model->checkpoint_time);
}

static void origin_fields(struct fields *fields, struct lock_origin *origin)
{
    static const enum field_kind id_kinds[] = {FIELD_NAME, FIELD_MODULE, FIELD_STACK, FIELD_STACK};
    FIELDS_CHECKED(fields, origin->kind, LOCK_FIRST_USE);
    fields_id(fields, &origin->id, id_kinds[origin->kind]);
    FIELDS_NUMBER(fields, origin->offset);
    fields_id(fields, &origin->first_use, FIELD_STACK);
    FIELDS_NUMBER(fields, origin->is_coarse);
    FIELDS_CHECKED(fields, origin->lock_kind, LOCK_KIND_OBJECT + WAIT_KIND_COUNT - 1);
}

static void group_fields(struct fields *fields, struct lock_state *state, struct lock_group *group)
{
    origin_fields(fields, &group->origin);
    if (fields->in)
        group = lock_group_create(state, group->origin);
    FIELDS_NUMBER(fields, group->instances);
    FIELDS_NUMBER(fields, group->is_spread);
    if (!fields_keep_totals(fields))
        return;
    FIELDS_NUMBER(fields, group->handoff_ns);
    fields_distribution(fields, &group->waits);
    fields_distribution(fields, &group->holds);
    if (!fields_go_on(fields))
        return;
    FIELDS_NUMBER(fields, group->blocker.wait_ns);
    FIELDS_NUMBER(fields, group->blocker.holder_tid);
    FIELDS_NUMBER(fields, group->blocker.root_tid);
    fields_id(fields, &group->blocker.root_stack, FIELD_STACK);
}

static void site_fields(struct fields *fields, struct lock_state *state, struct lock_site *site)
{
    struct lock_group *group = lock_group_field(fields, site->group);
    fields_id(fields, &site->stack, FIELD_STACK);
    fields_id(fields, &site->location, FIELD_LOCATION);
    if (!fields_require(fields, group))
        return;
    if (fields->in)
        site = lock_site_create(state, group, site->stack, site->location);
    fields_id(fields, &site->allocation_stack, FIELD_STACK);
    if (!fields_keep_totals(fields))
        return;
    FIELDS_NUMBER(fields, site->allocation_votes);
    FIELDS_WORDS(fields, &site->counts);
}

static void stall_fields(struct fields *fields, struct lock_state *state, struct lock_stall *stall)
{
    struct lock_site *holder = lock_site_field(fields, stall->holder);
    struct lock_site *inner = lock_site_field(fields, stall->inner);
    struct lock_site *root = lock_site_field(fields, stall->root);
    if (!fields_require(fields, holder && inner) || !fields_keep_totals(fields))
        return;
    if (fields->in)
        stall = lock_stall_of(state, holder, inner, root);
    FIELDS_NUMBER(fields, stall->count);
    FIELDS_NUMBER(fields, stall->stalled_ns);
    FIELDS_NUMBER(fields, stall->blocked_ns);
}

static void link_fields(struct fields *fields, struct lock_link *link)
{
    link->group = lock_group_field(fields, link->group);
    FIELDS_NUMBER(fields, link->address);
    FIELDS_NUMBER(fields, link->tid);
    fields_id(fields, &link->held_stack, FIELD_STACK);
    fields_id(fields, &link->wanted_stack, FIELD_STACK);
    LOCK_TIME_FIELD(fields, link->since);
    struct text name = fields_text(fields, text_of(link->thread_name));
    if (fields_require(fields, link->group) && fields->in && name.length)
        link->thread_name = memory_copy_text(name.bytes, name.length);
}

static void cycle_fields(struct fields *fields, struct lock_cycle *cycle)
{
    enum { LEAST_LINK_BYTES = 7 };
    FIELDS_NUMBER(fields, cycle->pid);
    size_t bytes_left = fields->in ? (size_t)(fields->in->end - fields->in->next) : 0;
    FIELDS_CHECKED(fields, cycle->length, bytes_left / LEAST_LINK_BYTES);
    if (!cycle->links)
        cycle->links = memory_zeroed(cycle->length, sizeof *cycle->links);
    for (size_t index = 0; index < cycle->length; index++)
        link_fields(fields, &cycle->links[index]);
    for (size_t index = 0; index < cycle->length && fields_go_on(fields); index++) {
        FIELDS_CHECKED(fields, cycle->links[index].tie, TIE_FORKED);
        FIELDS_NUMBER(fields, cycle->links[index].gone_tid);
        FIELDS_NUMBER(fields, cycle->links[index].is_held_stack_a_guess);
    }
}

static void load_cycle(struct lock_state *state, struct fields *fields, bool is_deadlock)
{
    struct lock_cycle cycle = {0};
    cycle_fields(fields, &cycle);
    if (!fields_require(fields, cycle.length) || !fields_keep_totals(fields)) {
        lock_cycle_free(&cycle);
    } else if (is_deadlock && lock_hang_is_abandonment(&cycle)) {
        *ARRAY_ADD(&state->public.abandoned) = cycle;
    } else if (is_deadlock) {
        *ARRAY_ADD(&state->public.deadlocks) = cycle;
    } else {
        *ARRAY_ADD(&state->public.order_cycles) = cycle;
        if (state->order)
            lock_order_explain(state->order, &cycle);
    }
}

void lock_save(void *part)
{
    struct lock_state *state = part;
    struct model *model = state->model;
    RECORD_SAVE(model, LOCK_RECORD_TOTALS, totals_fields, state);
    ARRAY_FOR_EACH (group, &state->public.groups)
        RECORD_SAVE(model, LOCK_RECORD_GROUP, group_fields, state, *group);
    ARRAY_FOR_EACH (site, &state->public.sites)
        RECORD_SAVE(model, LOCK_RECORD_SITE, site_fields, state, *site);
    ARRAY_FOR_EACH (stall, &state->public.stalls)
        RECORD_SAVE(model, LOCK_RECORD_STALL, stall_fields, state, stall);
    ARRAY_FOR_EACH (cycle, &state->public.order_cycles)
        RECORD_SAVE(model, LOCK_RECORD_ORDER_CYCLE, cycle_fields, cycle);
    ARRAY_FOR_EACH (cycle, &state->public.deadlocks)
        RECORD_SAVE(model, LOCK_RECORD_DEADLOCK, cycle_fields, cycle);
    ARRAY_FOR_EACH (hang, &state->public.abandoned)
        RECORD_SAVE(model, LOCK_RECORD_DEADLOCK, cycle_fields, hang);
    wait_save_ledger(state);
    lock_save_open(state);
    if (state->order)
        lock_save_order(state);
}

void lock_load(void *part, struct cursor *record)
{
    struct lock_state *state = part;
    struct fields fields = {.model = state->model, .in = record};
    uint64_t kind = cursor_number(record);
    if (kind != LOCK_RECORD_HOLD && kind != LOCK_RECORD_SUSPENDED_WAIT)
        state->loaded_thread = NULL;
    if (kind == LOCK_RECORD_TOTALS)
        totals_fields(&fields, state);
    else if (kind == LOCK_RECORD_GROUP)
        group_fields(&fields, state, &(struct lock_group){0});
    else if (kind == LOCK_RECORD_SITE)
        site_fields(&fields, state, &(struct lock_site){0});
    else if (kind == LOCK_RECORD_STALL)
        stall_fields(&fields, state, &(struct lock_stall){0});
    else if (kind == LOCK_RECORD_ORDER_CYCLE || kind == LOCK_RECORD_DEADLOCK)
        load_cycle(state, &fields, kind == LOCK_RECORD_DEADLOCK);
    else if (kind == LOCK_RECORD_WAIT_SITE)
        wait_site_fields(&fields, state, &(struct wait_site){0});
    else if (kind == LOCK_RECORD_WAIT_AROUND)
        wait_around_fields(&fields, NULL);
    else if (kind == LOCK_RECORD_WAKER)
        wait_waker_fields(&fields, state, &(struct wait_waker){0});
    else if (kind < LOCK_RECORD_NODE || kind >= LOCK_RECORD_SUSPENDED_WAIT)
        lock_load_open(state, &fields, kind);
    else if (state->order && fields_keep_totals(&fields))
        lock_load_order(state, &fields, kind);
}
