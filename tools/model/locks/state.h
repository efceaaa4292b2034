// What the files of the locks part share: live locks, open holds and open waits.
//
// Blame takes constant time however many threads wait. A contended lock sums its waiters' time, and
// divides the sum among its holders whenever they change, by adding to one running `share`. A hold
// is to blame for the growth of that share between its ends.
#pragma once

#include "runtime/shared/base/map.h"
#include "tools/model/locks/locks.h"
#include "tools/model/waits/state.h"

struct blame_list {
    size_t count;
    struct lock_blame items[LOCK_BLAME_LIMIT];
};

// Who held a lock from one moment until the period `next` begins. See wait_blames.c.
struct blame_period {
    struct blame_list blames;
    size_t next;
};

// What a lock needs once somebody has waited for it.
struct lock_contention {
    struct lock_thread *waiters;
    uint64_t counted_waiters, tentative_waiters;
    uint64_t accrued_at;
    uint64_t waited;     // All waiting so far.
    uint64_t uncharged;  // The part of it that has not been given to holders or to hand-off.
    uint64_t share;      // What a holder that had always been there would have been charged.
    uint64_t generation; // Counts the times that `uncharged` was given away.
    struct lock_site *last_holder;
    uint32_t last_holder_tid;
    // Releases that are still to come for holds that a near-tie has ended already.
    uint64_t late_releases, late_release_deadline;

    // Only while waits are observed.
    ARRAY(struct blame_period) periods;
    size_t period_limit;
    uint64_t blamed_until;

    // Light mode. A holder's blame may come after the end of the wait that it caused.
    uint64_t owner;                      // The tid that holds the lock, as far as is known.
    uint32_t owner_stack;                // Where it took it, or 0.
    uint64_t last_acquirer;              // The tid whose wait ended last.
    uint64_t was_released;               // Whether blame has come since then.
    uint64_t unclaimed, unclaimed_owner; // Waiting whose blame must be on its way.
    uint64_t doubtful;                   // Waiting that is hand-off, unless late blame claims it.
};

enum lock_state_flags {
    LOCK_NEEDS_GROUP = 1,    // Is new or was renamed; gets its group when it is next idle.
    LOCK_WAS_ACQUIRED = 2,   // So its holders are known.
    LOCK_PASSES_BETWEEN = 4, // A thread has released another's hold, as with a semaphore.
    LOCK_CONTAINER_IS_BLOCK = 8,
};

struct lock {
    uint64_t address;
    struct lock_hold *holds;
    struct lock_group *group;
    struct lock_contention *contention;
    uint32_t holder_count;
    uint32_t serial; // Tells it from other locks that have had its address.
    uint32_t name;
    uint32_t flags;
    struct wait_queue *queue; // Only of an object.
    struct order_node *node;
    struct lock_table *table;
    uint64_t container; // The address of its heap block, or else the number of its page.
    struct lock *next_in_container, *previous_in_container;
};

struct lock_hold {
    struct lock *lock;
    struct lock_thread *holder;
    struct lock_site *site;
    struct lock_hold *next_of_lock, *previous_of_lock;
    struct lock_hold *older, *newer; // Of its thread.
    uint64_t start;
    uint64_t share, allocations, allocated_bytes; // Running totals, as they were at its start.
    uint64_t waited_at_stall; // The lock's `waited` when the holder last stood still.
    uint32_t depth;           // Levels of recursion beyond the first.
    uint32_t zone;
    bool shared, counted;
};

struct lock_wait {
    struct lock *lock; // NULL while the thread does not wait.
    struct lock_site *site;
    struct lock_thread *next, *previous;
    uint64_t start, generation;
    uint32_t owner;
    uint8_t flags; // lock_flags
    bool counted;
    // A program announces a wait before each acquisition of a lock of its own. It becomes a real
    // wait once somebody is in the way.
    bool is_tentative;
    bool has_periods;
    size_t first_period;
    struct blame_list blames; // Before that period.
};

// An announced wait that goes on after the wait inside it, as for a semaphore's own spinlock.
struct suspended_wait {
    uint64_t address; // 0 for none.
    uint32_t stack;
    uint8_t flags;
};

struct condition_wait {
    struct lock_site *site; // NULL while the thread does not wait.
    uint64_t address, start;
    bool counted;
};

struct lock_thread {
    struct model_thread *thread;
    struct lock_process *process;
    struct lock_hold *newest;
    uint64_t held_sum; // Stands for the thread and the set of locks that it holds.
    bool is_orphan;    // The thread is gone but its holds are not, and `thread` is our own copy.
    struct lock_thread *next, *previous; // Of its process.
    struct condition_wait condition;
    struct lock_wait wait;
    struct suspended_wait suspended; // Only while there is a wait.
    struct object_wait sleep;
    struct wait_history history;
};

// The locks of one address space. The last two maps lead to lists of locks.
struct lock_table {
    struct map locks, blocks, pages;
};

// Beyond it, locks in one of a process's shared mappings count as its own.
enum { LOCK_REGION_LIMIT = 64 };

// A shared mapping, whose locks are the same in every process that has inherited it.
struct lock_region {
    uint64_t start, end;
    uint32_t stack, serial;
    size_t users;
    struct lock_table table;
};

// Processes map a file at addresses of their own. Its locks go by addresses from here on, which no
// process has: the same in each, and in one region.
#define LOCK_FILE_SPACE (UINT64_C(1) << 62)
enum { LOCK_FILE_BITS = 41 };

struct lock_alias {
    uint64_t start, length, target;
};

struct lock_process {
    struct model_process *process;
    struct lock_table table;
    ARRAY(struct lock_region *) regions;
    ARRAY(struct lock_alias) aliases;
    struct map announced_files; // From the address of a mapping that is to come, to its target.
    struct lock_thread *threads;
    size_t signalled; // Threads for which lock_thread_is_signalled holds.
    bool has_names;
};

enum { RECENT_SITES = 4096 };

struct lock_state {
    struct locks public;
    struct model *model;
    struct heap *heap;
    struct lock_order *order; // NULL where it is ignored.
    uint64_t floor;           // Time before this does not count.
    uint32_t serials;
    struct lock_hold *spare_holds;
    struct map groups, sites, marked_sites, stalls, wait_sites;
    struct map files; // Their regions, by start.
    ARRAY(struct lock_observer) observers;
    bool observes_holds, observes_waits;
    // While a checkpoint loads:
    struct map loaded_locks, loaded_regions, loaded_nodes; // By serial.
    struct lock_thread *loaded_thread;
    // By stack alone, so that a site is fetched while its lock is still being looked up.
    struct lock_site *recent_sites[RECENT_SITES];
};

enum wait_outcome {
    WAIT_ACQUIRED,
    WAIT_GAVE_UP,
    WAIT_REFUSED,    // The call failed without contending, as with EDEADLK.
    WAIT_UNFINISHED, // Its end is not known.
    WAIT_HUNG,       // It was still open when its process or the model ended.
    WAIT_SUSPENDED,
};

static inline uint64_t lock_clamp(const struct lock_state *state, uint64_t time)
{
    return GREATER(time, state->floor);
}

static inline uint64_t lock_now(const struct lock_state *state)
{
    return lock_clamp(state, state->model->now);
}

static inline void lock_counts_note_blocking(struct lock_counts *counts, uint64_t length,
                                             uint64_t end)
{
    if (length / 2 > counts->longest_blocking_ns)
        counts->last_blocking_time = end;
    else if (length >= counts->longest_blocking_ns / 2)
        counts->last_blocking_time = GREATER(counts->last_blocking_time, end);
    counts->longest_blocking_ns = GREATER(counts->longest_blocking_ns, length);
}

static inline bool lock_selects(const struct model_thread *thread)
{
    return thread->selected && thread->in_zone;
}

static inline uint64_t lock_token(const struct lock *lock, bool shared)
{
    return hash_word((uint64_t)lock->serial << 1 | shared);
}

static inline bool lock_is_custom(unsigned flags)
{
    return (flags & LOCK_KIND_MASK) >= LOCK_KIND_CUSTOM;
}

static inline bool lock_thread_waits(const struct lock_thread *self)
{
    return self && self->wait.lock && !self->wait.is_tentative;
}

// The owner that the awaited lock has named, for where its holds are not known; else 0.
static inline uint64_t lock_owner_awaited_by(const struct model *model,
                                             const struct lock_thread *waiter)
{
    if (!lock_thread_waits(waiter))
        return 0;
    return model->info.mode == MODE_LIGHT ? waiter->wait.lock->contention->owner
                                          : waiter->wait.owner;
}

// It has had its condition's signal, but not yet the mutex.
static inline bool lock_thread_is_signalled(const struct lock_thread *self)
{
    return self->sleep.site && self->sleep.site->kind == WAIT_KIND_CONDITION &&
           self->sleep.wake.tid;
}

// Of the thread's open wait on an object, but for the time that it was kept off the mutex.
static inline struct lock_span lock_span_of_sleep(const struct lock_state *state,
                                                  const struct lock_thread *self)
{
    const struct object_wait *wait = &self->sleep;
    uint64_t start = lock_clamp(state, wait->start), now = lock_now(state);
    return (struct lock_span){
        .thread = self->thread,
        .group = wait->site->group,
        .address = wait->address,
        .stack = wait->site->stack,
        .start = start,
        .end = now - LESSER(wait->kept_off_ns, now - start),
        .counted = wait->counted && state->model->in_window,
        .site = wait->site,
        .in_zone = wait->is_zones_first,
    };
}

// What an open wait on an object has cost the zones that the thread is in.
static inline uint64_t lock_sleep_in_zone_ns(const struct model *model,
                                             const struct lock_thread *self)
{
    if (!self || !self->sleep.site || !self->history.zone_depth)
        return 0;
    uint64_t length = model->now - self->sleep.start;
    return length - LESSER(self->sleep.kept_off_ns, length);
}

// locks.c
struct lock_process *lock_process_of(struct model_process *process);
struct lock_thread *lock_thread_create(struct model_thread *thread);
struct lock_thread *lock_orphan_create(const struct model_thread *original);
// Frees an orphan that has nothing open.
void lock_thread_tidy(struct lock_thread *self);

static inline struct lock_thread *lock_thread_of(struct model_thread *thread)
{
    return LIKELY(thread->parts[PART_LOCKS]) ? thread->parts[PART_LOCKS]
                                             : lock_thread_create(thread);
}

// groups.c
struct lock_group *lock_group_create(struct lock_state *state, struct lock_origin origin);
struct lock_group *lock_group_of(struct lock_state *state, struct lock_origin origin);
void lock_group_rename(struct lock_state *state, struct lock_group *group, uint32_t name);
struct lock_site *lock_site_create(struct lock_state *state, struct lock_group *group,
                                   uint32_t stack, uint32_t location);
struct lock_site *lock_marked_site(struct lock_state *state, const struct lock_site *site,
                                   uint32_t location);
struct lock_stall *lock_stall_of(struct lock_state *state, struct lock_site *holder,
                                 struct lock_site *inner, struct lock_site *root);
void lock_groups_free(struct lock_state *state);

static inline struct lock_site *lock_site_of(struct lock_state *state, struct lock_group *group,
                                             uint64_t stack)
{
    struct lock_site **recent = &state->recent_sites[stack % RECENT_SITES], *site = *recent;
    if (LIKELY(site && site->group == group && site->stack == (uint32_t)stack))
        return site;
    site = map_get_pointer(&state->sites, map_pair_key(group->id, (uint32_t)stack));
    return *recent = LIKELY(site) ? site : lock_site_create(state, group, (uint32_t)stack, 0);
}

// identity.c
void lock_identity_subscribe(struct lock_state *state);
// NULL where the lock has not been seen.
struct lock *lock_find(struct lock_process *process, uint64_t address);
// Creates the lock where needed, and gives it a group.
struct lock *lock_for_use(struct lock_state *state, struct lock_process *process, uint64_t address,
                          uint64_t stack, unsigned flags);
// Likewise for an object of waits, which has an identity as a lock has.
struct lock *lock_object_of(struct lock_state *state, struct lock_process *process,
                            uint64_t address, enum wait_kind kind, uint32_t stack);
struct lock *lock_insert(struct lock_table *table, const struct lock *contents);
void lock_region_attach(struct lock_state *state, struct lock_process *process,
                        struct lock_region *region);
void lock_process_clear(struct lock_state *state, struct lock_process *process);

// Objects are aligned, which leaves room to tell apart the kinds that have had one address.
static inline uint64_t lock_object_key(uint64_t address, enum wait_kind kind)
{
    return address + (kind == WAIT_KIND_CONDITION ? 1 : kind == WAIT_KIND_SEMAPHORE ? 2 : 3);
}

// Every address in an event goes through this.
static inline uint64_t lock_address(const struct lock_thread *self, uint64_t address)
{
    if (UNLIKELY(self->process->aliases.count))
        ARRAY_FOR_EACH (alias, &self->process->aliases)
            if (address - alias->start < alias->length)
                return alias->target + (address - alias->start);
    return address;
}

static inline struct lock *lock_of_entry(const struct map_entry *entry)
{
    return (struct lock *)(uintptr_t)entry->value;
}

static inline struct lock *lock_of(struct lock_state *state, struct lock_thread *self,
                                   uint64_t address, uint64_t stack, unsigned flags)
{
    struct lock *lock = map_get_pointer(&self->process->table.locks, address);
    if (LIKELY(lock && !(lock->flags & LOCK_NEEDS_GROUP)))
        return lock;
    return lock_for_use(state, self->process, address, stack, flags);
}

// holds.c
void lock_holds_subscribe(struct lock_state *state);
struct lock_hold *lock_hold_link(struct lock_state *state, struct lock_thread *self,
                                 struct lock *lock, bool shared);
void lock_hold_end(struct lock_state *state, struct lock_hold *hold);
// Ends every hold of the lock.
void lock_evict_holders(struct lock_state *state, struct lock *lock);

// waits.c
void lock_waits_subscribe(struct lock_state *state);
struct lock_contention *lock_contention_of(struct lock *lock);
void lock_wait_link(struct lock_thread *self, struct lock *lock);
// Makes real the tentative waits that the lock's new hold is in the way of.
void lock_confirm_waits(struct lock_state *state, struct lock *lock);
// For a wait that no event told of.
void lock_wait_begin_earlier(struct lock_state *state, struct lock_thread *self, struct lock *lock,
                             uint32_t stack, uint64_t start);
void lock_wait_end(struct lock_state *state, struct lock_thread *self, enum wait_outcome outcome);
// Another thread releases a lock that it was not seen to hold, so tentative waits were real ones.
void lock_confirm_past_waits(struct lock_state *state, struct lock *lock,
                             const struct lock_thread *releaser);
// The thread has stopped waiting for this address, whatever else it waits for.
void lock_wait_over(struct lock_thread *self, uint64_t address);
void lock_condition_begin(struct lock_state *state, struct lock_thread *self, struct lock *lock,
                          uint64_t stack);
void lock_condition_end(struct lock_state *state, struct lock_thread *self);

// blame.c
// Brings `waited` and `uncharged` up to now. Call it before the waiters change.
void lock_accrue(const struct lock_state *state, struct lock_contention *contention);
// Charges the waiting so far to the holders, or to hand-off. Call it before the holders change.
void lock_charge_holders(struct lock_state *state, struct lock *lock);
void lock_charge_unseen_holder(struct lock_state *state, struct lock *lock);
// Gives away whatever blame is outstanding, since no more will be learned about it.
void lock_charge_rest(struct lock_state *state, struct lock *lock);
void lock_light_wait_begins(struct lock_state *state, struct lock *lock, uint32_t owner);
void lock_light_acquired(struct lock_state *state, struct lock *lock,
                         const struct lock_thread *self);
model_handler lock_on_blame, lock_on_holder;

// wait_blames.c
// Blames the time since the last call on `releaser`, or if that is NULL on the present holders.
void lock_blame_waiters(const struct lock_state *state, const struct lock *lock,
                        const struct lock_blame *releaser);
// Makes the wait's list whole, as it ends.
void lock_finish_blames(const struct lock_state *state, struct lock_wait *wait);

// kept_off.c
// Before a hold ends, which is NULL in light mode: opens the waits of the signalled threads that it
// has kept off the mutex. If there are any, lock_kept_off_end must follow.
bool lock_kept_off_begin(struct lock_state *state, const struct lock_thread *holder,
                         uint64_t address, const struct lock_hold *hold);
void lock_kept_off_end(struct lock_state *state, const struct lock_process *process);

// blockers.c
void lock_note_blockers(const struct lock_state *state, const struct lock_process *process);

// hangs.c
void lock_cycle_free(struct lock_cycle *cycle);
void lock_find_hangs(struct lock_state *state, const struct lock_process *process,
                     lock_hang_handler *visit, void *context);
// Adds a copy to the `struct locks`.
lock_hang_handler lock_hang_keep;

// checkpoint.c
void lock_save(void *part);
void lock_load(void *part, struct cursor *record);
