// The locks part of the model: who held each lock, who waited for it, and who is to blame.
//
// Each nanosecond of a wait is charged to the holds that overlap it, split evenly among readers, or
// else to hand-off. So, once the model has finished, a group's blocked_ns plus its handoff_ns equal
// its wait_ns exactly. A filter chooses the waits and holds that count; the blame for a wait that
// counts goes to its holders whether or not they pass the filter.
//
// In light mode only waits and blame are known: acquisitions, holds and condition waits stay 0,
// and blocking_hold_ns is a lower bound.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/model/distribution.h"
#include "tools/model/model.h"
#include "tools/model/waits/waits.h"

enum lock_origin_kind {
    LOCK_NAMED,     // `id` is the name that the program gave it.
    LOCK_GLOBAL,    // `id` is a module, and `offset` the place in it.
    LOCK_IN_BLOCK,  // `id` is the stack that allocated the block, and `offset` the place in it.
    LOCK_FIRST_USE, // Only `first_use` is known.
};

enum { LOCK_KIND_OBJECT = LOCK_KIND_CUSTOM + 1 };

struct lock_origin {
    enum lock_origin_kind kind;
    uint32_t id;
    uint64_t offset;
    uint32_t first_use; // A stack.
    bool is_coarse;     // A variable among so many that it is grouped with its neighbours.
    // LOCK_KIND_MUTEX, LOCK_KIND_RWLOCK, LOCK_KIND_CUSTOM, or LOCK_KIND_OBJECT plus a wait_kind.
    unsigned lock_kind;
};

// Checkpoints store these in order, so add members only at the end.
struct lock_counts {
    uint64_t acquisitions; // Each level of a recursive lock, and each return from a condition wait.
    uint64_t hold_ns, longest_hold_ns;
    uint64_t blocked_ns;                   // Other threads' waiting, charged to these holds.
    uint64_t allocations, allocated_bytes; // Made while holding.
    uint64_t blocking_holds;               // Holds that kept somebody waiting, and their:
    uint64_t blocking_hold_ns, blocking_allocations;
    uint64_t contended; // Waits, those that gave up included.
    uint64_t wait_ns, longest_wait_ns, timeouts;
    uint64_t condition_waits, condition_wait_ns;
    uint64_t handoff_ns;          // Only in a group's or the overall totals.
    uint64_t longest_blocking_ns; // The longest that one hold kept a thread waiting.
    uint64_t last_blocking_time;  // When the last hold ended that did so for half as long or more.
    uint64_t unfinished,
        unfinished_ns;          // Waits that were open when their process or the model ended.
    uint64_t shared_blocked_ns; // The part of blocked_ns that is readers'.
    uint64_t shared_wait_ns;    // The part of wait_ns that is readers'.
};

// What one call stack did with the locks of one group.
struct lock_site {
    struct lock_group *group;
    uint32_t id;       // Its index in locks->sites.
    uint32_t stack;    // 0 for a holder that was not seen.
    uint32_t location; // Where the program marked these holds, or 0.
    struct lock_counts counts;
    uint32_t allocation_stack; // The majority of the allocations made while others waited, if any.
    uint64_t allocation_votes;
};

// The locks of one origin, in any process. Reports merge groups further, by their symbols.
struct lock_group {
    uint32_t id; // Its index in locks->groups.
    struct lock_origin origin;
    uint64_t instances;
    bool is_spread; // Its locks lie at several places in their blocks; origin.offset is the least.
    uint64_t handoff_ns;
    struct distribution waits, holds;
    ARRAY(struct lock_site *) sites;
    // Behind the longest wait that never ended, where that thread was alive and in no circle.
    struct lock_blocker {
        uint64_t wait_ns;
        uint32_t holder_tid; // 0 where there is none.
        uint32_t root_tid;   // The holder, or the thread at the end of those that it waited for.
        uint32_t root_stack; // Where that was last seen; 0 where unknown.
    } blocker;
};

// Holders that stood still: they waited for another lock, or on another lock's condition.
struct lock_stall {
    struct lock_site *holder;
    struct lock_site *inner; // The wait.
    struct lock_site *root;  // The hold that the wait ended after; NULL for a condition wait.
    uint64_t count, stalled_ns;
    uint64_t blocked_ns; // Waiting for the holder's lock meanwhile.
};

// Why others wait for a thread.
enum lock_tie {
    TIE_HOLDS,
    TIE_QUEUED, // It is the writer in the lock's queue, which keeps new readers out.
    TIE_JOINED,
    TIE_WAKES, // It is presumed to be the one that would wake them.
    // A hang of one link, whose thread waits for a holder that:
    TIE_ENDED,
    TIE_FORKED, // Did not come along in a fork.
};

// A thread that holds one lock and asks for the next link's.
struct lock_link {
    struct lock_group *group; // Of the held lock.
    uint64_t address;
    uint32_t tid;
    const char *thread_name; // NULL where unknown.
    uint32_t held_stack;     // Where it took the lock; 0 where unknown.
    uint32_t wanted_stack;   // Where it asks for the next.
    uint64_t since;          // When it first asked, or began the wait that never ended.
    enum lock_tie tie;
    uint32_t gone_tid; // The holder of an abandoned lock.
    bool is_held_stack_a_guess;
};

struct lock_cycle {
    uint32_t pid;
    size_t length;
    struct lock_link *links;
};

static inline bool lock_hang_is_abandonment(const struct lock_cycle *hang)
{
    return hang->links->tie >= TIE_ENDED;
}

// Whether they are conditions, semaphores or the like, which have no holds.
static inline bool lock_group_is_of_objects(const struct lock_group *group)
{
    return group->origin.lock_kind >= LOCK_KIND_OBJECT;
}

// One holder's part in a wait.
struct lock_blame {
    uint32_t pid, tid;
    uint32_t stack;      // 0 where unknown.
    uint32_t zone;       // The location of the zone that the hold began in, or 0.
    uint64_t hold_start; // Of the first such hold. In light mode, when it began to block others.
    uint64_t blocked_ns;
};

enum { LOCK_BLAME_LIMIT = 8 };

// A hold, a wait or a condition wait. Its times are clamped to the window.
struct lock_span {
    struct model_thread *thread;
    const struct lock_group *group;
    uint64_t address;
    uint32_t stack;
    uint64_t start, end;
    bool counted;        // Passes the filters.
    bool shared;         // As a reader.
    bool failed;         // A wait that ended without the lock, or never.
    bool unfinished;     // Never, as far as the window shows.
    uint64_t blocked_ns; // A hold's.
    // For a wait on an object, whose one blame is its waker:
    const struct wait_site *site;
    uint64_t woken_at;
    uint64_t turn_began; // Its start, or when its waker had last got through the same queue.
    bool in_zone;        // It is part of a zone's work.
    // A wait's holders, merged by thread and stack, the most blamed first.
    const struct lock_blame *blames;
    size_t blame_count; // At most LOCK_BLAME_LIMIT: the least blamed are left out.
};

typedef void lock_span_handler(void *context, const struct lock_span *span);

// Each function is optional, and is called as its span ends, at the latest when the model finishes.
// What it is given lasts for the call, but a group lasts as long as the model.
struct lock_observer {
    lock_span_handler *hold, *wait, *condition_wait;
    void *context;
    lock_span_handler *object_wait;   // On a condition, a semaphore or the like, in either mode.
    lock_span_handler *blocking_hold; // Only those that made somebody wait, which are few.
    // `wait` may be left out for locks whose holds are known, which spares tracking the blames.
    bool wants_only_unseen_holders;
};

struct locks {
    ARRAY(struct lock_group *) groups;
    ARRAY(struct lock_site *) sites;
    ARRAY(struct lock_stall) stalls;
    ARRAY(struct lock_cycle) order_cycles; // Whole once the model has finished.
    ARRAY(struct lock_cycle) deadlocks;    // Found when a process or the model ends.
    ARRAY(struct lock_cycle) abandoned;    // Likewise.
    struct waits waits;
    bool order_is_partial;       // The search for order cycles met one of its limits.
    uint64_t unmatched_releases; // Of locks taken before the recording, or before a fork.
    uint64_t foreign_releases;   // By a thread other than the holder.
    uint64_t trigger_ns;         // The length of wait for which a snapshot was taken, or 0.
    uint64_t overtaken_holds;    // Ended by another thread's acquisition: the owner died, say.
};

// model_attach returns a struct locks. Attaches the heap part, to name locks by their blocks.
extern const struct model_part locks_part;

// Only before the first event.
void locks_observe(struct locks *locks, struct lock_observer observer);
// For a caller that reads only totals and spans: spares it the cost of tracking the lock order.
void locks_ignore_order(struct locks *locks);

void lock_counts_add(struct lock_counts *sum, const struct lock_counts *counts);

// Calls `visit` for each wait that is open now, with `end` set to now and with the lock's present
// holders, in no order, as its blames.
void locks_visit_waits(struct locks *locks, lock_span_handler *visit, void *context);
// Likewise for the waits on objects.
void locks_visit_object_waits(struct locks *locks, lock_span_handler *visit, void *context);

// Calls `visit` for each deadlock and abandoned lock of just now, which lasts for the call.
typedef void lock_hang_handler(void *context, const struct lock_cycle *hang);
void locks_visit_hangs(struct locks *locks, lock_hang_handler *visit, void *context);

// The length so far of the thread's open wait, which thread->wait_ns does not hold yet.
uint64_t locks_pending_wait_ns(const struct model *model, const struct model_thread *thread);
