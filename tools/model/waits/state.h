// What is open in the model of waits: sleepers, their queues, and each thread's recent past.
#pragma once

#include "tools/model/record_fields.h"
#include "tools/model/waits/waits.h"

struct lock_state;
struct lock_thread;
struct lock_span;

// A thread's latest wait of any weight.
struct past_wait {
    struct wait_site *site; // NULL for none.
    uint64_t start, end;
    uint32_t root; // The stack at the end of its chain of wakers.
};

struct wake {
    uint64_t time;
    uint32_t pid, tid, stack, zone; // The tid is 0 where nobody woke the thread.
    struct past_wait past;          // The waker's own.
};

// Of an object that has been slept on, for as long as its identity lasts.
struct lock_process;

struct wait_queue {
    bool knows_all_sleepers;          // A cache: there are none from before the recording.
    struct lock_thread *first, *last; // In the order of their arrival.
    uint32_t only_waker;              // A tid, 0 for none so far, or MANY_WAKERS.
    bool was_returned;
};

#define MANY_WAKERS UINT32_MAX

struct object_wait {
    struct wait_site *site;   // NULL while the thread does not wait.
    struct wait_queue *queue; // NULL for a join, and once the object is gone.
    struct lock_thread *next, *previous;
    uint64_t address, partner;
    uint64_t start;
    uint64_t charged_until, carried_ns; // The rest of its time goes to the next wake.
    uint64_t kept_off_ns;               // Counted as waiting for the condition's mutex instead.
    uint32_t serial;                    // Of the object.
    bool is_timed, counted, is_zones_first;
    struct wake wake;
};

struct wait_history {
    struct past_wait past;
    struct wait_site *latest, *earlier; // The last two different sites, not those of mutexes.
    struct wait_site *zone_site;        // Has been waited at in the zone of `zone_site_depth`.
    uint64_t latest_end, uncharged_ns;
    uint32_t awaited; // The serial of the object that it has been let through, or 0.
    uint32_t zone_depth, zone_site_depth;
    // For sampled waits, and in no checkpoint:
    struct wait_site *any_latest, *any_earlier, *sighted_zone_site;
    bool is_sighted_in_zone;
};

enum wait_ending { WAIT_WAS_WOKEN, WAIT_TIMED_OUT, WAIT_WAS_INTERRUPTED, WAIT_NEVER_ENDED };

// ledger.c
struct wait_site *wait_site_of(struct lock_state *state, struct lock_group *group, uint32_t stack,
                               enum wait_kind kind);
struct wait_waker *wait_waker_at(struct lock_state *state, const struct wait_waker *key);
// For a wake that ended the waiting between these two times.
struct wait_waker *wait_waker_of(struct lock_state *state, struct wait_site *site,
                                 const struct wake *wake, uint64_t from, uint64_t to);
// Enters a wait of any kind that has ended. Without a stack or a tid, `wake` is nobody's.
void wait_enter(struct lock_state *state, struct lock_thread *self, struct wait_site *site,
                const struct lock_span *span, enum wait_ending ending, const struct wake *wake);
void wait_ledger_free(struct lock_state *state);

// objects.c
void object_waits_subscribe(struct lock_state *state);
void object_wait_end(struct lock_state *state, struct lock_thread *self, enum wait_ending ending);

struct lock_group *wait_group_without_object(struct lock_state *state, enum wait_kind kind,
                                             uint32_t stack);

// sampled.c
void sampled_waits_subscribe(struct lock_state *state);
// For a wait that the collector has recognised from outside: takes the thread's sleep back from the
// samples, so that it counts once. Returns when it began.
uint64_t sampled_wait_withdraw(struct lock_state *state, struct lock_thread *self);
// Whether samples show a thread that has slept on the condition since before the hooks came.
bool sampled_wait_is_on(const struct lock_process *process, uint64_t condition);
void wait_note_first(const struct lock_thread *self, struct wait_site *site);
void wait_note_any_order(struct lock_thread *self, struct wait_site *site, bool is_sampled);

// queue.c
void wait_queue_join(struct wait_queue *queue, struct lock_thread *self);
void wait_queue_leave(struct lock_thread *self);
// Its sleepers sleep on. Takes NULL.
void wait_queue_free(struct wait_queue *queue);
// Keeps the process's count of threads that have had their signal but not yet their mutex.
void wait_set_wake(struct lock_thread *self, const struct wake *wake);

// checkpoint.c
void wait_save_ledger(struct lock_state *state);
void wait_site_fields(struct fields *fields, struct lock_state *state, struct wait_site *site);
void wait_around_fields(struct fields *fields, struct wait_site *site);
void wait_waker_fields(struct fields *fields, struct lock_state *state, struct wait_waker *waker);
void wait_queue_fields(struct fields *fields, struct wait_queue **queue);
void wait_thread_fields(struct fields *fields, struct lock_state *state, struct lock_thread *self);
