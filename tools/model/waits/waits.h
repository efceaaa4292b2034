// Every wait of a thread, on whatever kind of object, and the wake that ended it. It belongs to the
// locks part, since a lock is an object that also has holds: see `struct locks`.
//
// The model gathers signs of what each site's waits are for. Telling idle from stalled, and a
// semaphore or futex that serves as a lock from one that does not, takes names and is left to
// reports.
#pragma once

#include "tools/model/distribution.h"
#include "tools/model/keyed.h"
#include "tools/model/model.h"

struct locks;
struct lock_group;

// Checkpoints store these in order, so add members only at the end.
struct wait_counts {
    uint64_t count, wait_ns, longest_ns;
    uint64_t timeouts, timeout_ns;
    uint64_t unfinished, unfinished_ns; // Still open when their thread or the trace ended.
    uint64_t sampled_ns;                // Known only from samples.
    uint64_t handoff_ns;                // From the last wake until the thread ran again.
    uint64_t zone_ns;                   // Within a zone, other than one around a loop of waits.
    uint64_t holding_ns;                // While the thread held a lock that others wanted.
    uint64_t retries;                   // Began as soon as the one before had ended.
    uint64_t firsts;                    // Were their thread's first wait.
    uint64_t returns;                   // After which the thread itself woke the object.
    uint64_t repeats;                   // Returns that were not the object's first.
    uint64_t passes;                    // Returns that found another thread asleep at this site.
    uint64_t rounds, last_return_time;  // Returns that came well after the one before.
    uint64_t held_ns,
        held_again; // Behind a poster that had taken the semaphore, and not as its first.
    uint64_t switches, last_tid; // Waits by another thread than the one before.
    // Sightings of SLEEP_IO, and those with SLEEP_FOR_CLIENT or SLEEP_FOR_SERVER.
    uint64_t for_output, for_client, for_server;
    uint64_t late_firsts; // Firsts in a process that was running before: they may have been any.
};

// The waits of one call stack on the objects of one group.
struct wait_site {
    struct lock_group *group; // Names the objects.
    uint32_t id;              // Its index in waits->sites.
    uint32_t stack;
    enum wait_kind kind;
    struct wait_counts counts;
    struct distribution lengths; // Empty for a mutex or an rwlock, whose group has them.
    uint32_t return_stack;       // Of the latest return.
    struct wait_site *around;    // A thread waited there both before and after it waited here.
};

// What one stack did for the waits of one site. Where it had itself spent most of that time
// waiting, `via` is where, and `root` is the waker at the end of that chain.
struct wait_waker {
    struct wait_site *site, *via;
    uint32_t stack, root;
    struct wait_credit {
        uint64_t count, wait_ns; // The waits that it ended.
        // Were the object a lock: each wake ends a hold, and is to blame for the waiting since the
        // wake before.
        uint64_t holds, hold_ns, blocked_ns, longest_hold_ns, last_long_hold_time;
    } credit;
};

struct waits {
    ARRAY(struct wait_site *) sites;
    KEYED(struct wait_waker) wakers;
};

// As reports spell it.
const char *wait_kind_name(enum wait_kind kind);

// Whether its waiters take something and give it back, so that the waker was a holder.
bool wait_site_takes_turns(const struct wait_site *site);

// Whether its threads wait for the other end of a connection that was accepted, or may have been.
static inline bool wait_site_awaits_clients(const struct wait_site *site)
{
    return site->counts.for_client && site->counts.for_client >= site->counts.for_server;
}
// Whether samples saw it wait for a write, a sync or the like.
static inline bool wait_site_is_output(const struct wait_site *site)
{
    return site->kind == WAIT_KIND_IO && site->counts.for_output;
}
// Whether the thread is in a wait that a hook has told of, for a lock or on another object.
bool waits_thread_is_waiting(const struct model_thread *thread);

// Makes the waits of the chosen sites count as waits for locks too, with their wakers as the
// holders. Each call replaces the one before. Not for a model that is going to be saved.
void waits_count_as_locks(struct locks *locks,
                          bool (*is_lock)(void *context, const struct wait_site *site),
                          void *context);
