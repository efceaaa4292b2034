// Writes the locks part's checkpoint. load.c reads each record in the same order.
#include "tools/model/locks/checkpoint.h"
#include "tools/model/locks/order.h"
#include "tools/model/words.h"

struct saver {
    struct lock_state *state;
    struct buffer record;
    struct map saved_regions;
};

#define PUT(saver, ...) NUMBERS_SAVE(&(saver)->record, __VA_ARGS__)

static void end_record(struct saver *saver)
{
    model_save_record(saver->state->model, &saver->record);
    saver->record.size = 0;
}

static uint64_t position_of(const struct lock_site *site)
{
    return site ? site->id + 1 : 0;
}

static void save_group(struct saver *saver, const struct lock_group *group)
{
    const struct lock_origin *origin = &group->origin;
    PUT(saver, LOCK_RECORD_GROUP, origin->kind, origin->id, origin->offset, origin->first_use,
        origin->is_coarse, origin->lock_kind, group->instances, group->is_spread,
        group->handoff_ns);
    distribution_save(&group->waits, &saver->record);
    distribution_save(&group->holds, &saver->record);
    end_record(saver);
}

static void save_site(struct saver *saver, const struct lock_site *site)
{

    PUT(saver, LOCK_RECORD_SITE, site->group->id + 1, site->stack, site->location,
        site->allocation_stack, site->allocation_votes);
    WORDS_SAVE(&saver->record, &site->counts);
    end_record(saver);
}

static void save_cycle(struct saver *saver, enum lock_record kind, const struct lock_cycle *cycle)
{
    PUT(saver, kind, cycle->pid, cycle->length);
    for (const struct lock_link *link = cycle->links; link < cycle->links + cycle->length; link++) {
        PUT(saver, link->group->id + 1, link->address, link->tid, link->held_stack,
            link->wanted_stack, link->since);
        buffer_put_text(&saver->record, text_of(link->thread_name));
    }
    end_record(saver);
}

static void save_locks(struct saver *saver, const struct lock_table *table, uint32_t process,
                       uint32_t region)
{
    MAP_FOR_EACH (entry, &table->locks) {
        const struct lock *lock = lock_of_entry(entry);
        const struct lock_contention *contention = lock->contention;
        PUT(saver, LOCK_RECORD_LOCK, process, region, lock->address, lock->serial, lock->name,
            lock->flags, lock->container, lock->group ? lock->group->id + 1 : 0,
            contention != NULL);
        if (contention)
            PUT(saver, position_of(contention->last_holder), contention->accrued_at,
                contention->generation, contention->late_releases,
                contention->late_release_deadline, contention->owner, contention->last_acquirer,
                contention->was_released, contention->unclaimed_owner, contention->waited,
                contention->uncharged, contention->share, contention->unclaimed,
                contention->doubtful);
        end_record(saver);
    }
}

static void save_process(struct saver *saver, const struct lock_process *process)
{
    uint32_t id = process->process->id;
    ARRAY_FOR_EACH (entry, &process->regions) {
        const struct lock_region *region = *entry;
        PUT(saver, LOCK_RECORD_REGION, id, region->serial, region->start, region->end,
            region->stack);
        end_record(saver);
        if (!map_get(&saver->saved_regions, region->serial))
            save_locks(saver, &region->table, id, region->serial);
        map_put(&saver->saved_regions, region->serial, 1);
    }
    save_locks(saver, &process->table, id, 0);
}

static void save_thread(struct saver *saver, const struct lock_thread *self)
{
    const struct model_thread *thread = self->thread;
    const struct lock_wait *wait = &self->wait;
    // A later thread may have taken over its tid.
    bool is_gone = self->is_orphan ||
                   model_thread(saver->state->model, thread->process->id, thread->tid) != thread;
    PUT(saver, LOCK_RECORD_THREAD, thread->process->id, thread->tid, is_gone, thread->end_time,
        thread->allocations, thread->allocated_bytes);
    PUT(saver, position_of(self->condition.site), self->condition.address, self->condition.start);
    PUT(saver, wait->lock ? position_of(wait->site) : 0, wait->lock ? wait->lock->serial : 0,
        wait->start, wait->generation, wait->owner, wait->flags, wait->is_tentative);
    end_record(saver);
    const struct lock_hold *hold = self->newest;
    while (hold && hold->older)
        hold = hold->older;
    for (; hold; hold = hold->newer) {
        PUT(saver, LOCK_RECORD_HOLD, hold->lock->serial, position_of(hold->site), hold->shared,
            hold->start, hold->depth, hold->zone, hold->share, hold->allocations,
            hold->allocated_bytes, hold->waited_at_stall);
        end_record(saver);
    }
}

// Oldest first, so that loading rebuilds the list in its order.
static void save_threads(struct saver *saver, const struct lock_process *process)
{
    const struct lock_thread *self = process->threads;
    while (self && self->next)
        self = self->next;
    for (; self; self = self->previous)
        save_thread(saver, self);
}

static void save_edge(struct saver *saver, const struct order_edge *edge)
{
    PUT(saver, LOCK_RECORD_EDGE, edge->from->serial, edge->to->serial, edge->witness_count);
    for (size_t index = 0; index < edge->witness_count; index++) {
        const struct order_witness *witness = &edge->witnesses[index];
        PUT(saver, witness->time, witness->held_stack, witness->wanted_stack, witness->held_shared,
            witness->wanted_shared, witness->thread_count, witness->held_count);
        for (unsigned thread = 0; thread < ORDER_THREAD_LIMIT; thread++)
            PUT(saver, witness->threads[thread]);
        for (unsigned held = 0; held < witness->held_count; held++)
            PUT(saver, witness->held[held]);
    }
    end_record(saver);
}

static void save_order(struct saver *saver, const struct lock_order *order)
{
    ARRAY_FOR_EACH (entry, &order->nodes) {
        const struct order_node *node = *entry;
        PUT(saver, LOCK_RECORD_NODE, node->serial, node->group->id + 1, node->address, node->pid,
            node->end_time);
        end_record(saver);
    }
    ARRAY_FOR_EACH (edge, &order->edges)
        save_edge(saver, *edge);
}

static void save_totals(struct saver *saver, const struct locks *locks)
{
    PUT(saver, LOCK_RECORD_TOTALS, saver->state->serials, locks->order_is_partial,
        locks->unmatched_releases, locks->foreign_releases, locks->overtaken_holds);
    end_record(saver);
    ARRAY_FOR_EACH (group, &locks->groups)
        save_group(saver, *group);
    ARRAY_FOR_EACH (site, &locks->sites)
        save_site(saver, *site);
    ARRAY_FOR_EACH (stall, &locks->stalls) {
        PUT(saver, LOCK_RECORD_STALL, position_of(stall->holder), position_of(stall->inner),
            position_of(stall->root), stall->count, stall->stalled_ns, stall->blocked_ns);
        end_record(saver);
    }
    ARRAY_FOR_EACH (cycle, &locks->order_cycles)
        save_cycle(saver, LOCK_RECORD_ORDER_CYCLE, cycle);
    ARRAY_FOR_EACH (cycle, &locks->deadlocks)
        save_cycle(saver, LOCK_RECORD_DEADLOCK, cycle);
}

void lock_save(void *part)
{
    struct saver saver = {.state = part};
    save_totals(&saver, &saver.state->public);
    ARRAY_FOR_EACH (process, &saver.state->model->processes)
        if ((*process)->parts[PART_LOCKS])
            save_process(&saver, (*process)->parts[PART_LOCKS]);
    ARRAY_FOR_EACH (process, &saver.state->model->processes)
        if ((*process)->parts[PART_LOCKS])
            save_threads(&saver, (*process)->parts[PART_LOCKS]);
    if (saver.state->order)
        save_order(&saver, saver.state->order);
    buffer_free(&saver.record);
    map_free(&saver.saved_regions);
}
