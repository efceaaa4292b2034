// The order in which threads take locks, as a graph, and the cycles in it that could hang.
//
// An edge runs from a held lock to one that was then asked for by a call that never gives up. Its
// witnesses say which threads did so and what else they held. A cycle counts only if each of its
// edges has a witness on a thread of its own, no two of these held one lock that would have kept
// them apart, no step is one reader after another, and all its locks existed at one time.
#pragma once

#include "tools/model/locks/state.h"

enum {
    ORDER_HELD_LIMIT = 32,  // Of more held locks, the outermost and the innermost stand for all.
    ORDER_THREAD_LIMIT = 3, // A witness of more threads than this can stand for any.
    ORDER_WITNESS_LIMIT = 6,
    ORDER_CACHE_SIZE = 1 << 14,
};

// Outlives its lock until the next sweep.
struct order_node {
    struct lock *lock; // NULL once the lock's identity has ended.
    struct lock_group *group;
    uint64_t address, end_time;
    uint32_t serial, pid;
    uint32_t degree;
    // For the search:
    uint32_t visit, lowest, component;
    bool on_path;
    struct order_edge *first_edge, *next_to_try;
};

struct order_witness {
    uint64_t time;
    uint32_t held_stack, wanted_stack;
    uint32_t held[ORDER_HELD_LIMIT]; // Each a lock's serial times two, plus one for a reader.
    uint32_t threads[ORDER_THREAD_LIMIT];
    uint8_t held_count, thread_count;
    bool held_shared, wanted_shared;
};

struct order_edge {
    struct order_node *from, *to;
    struct order_edge *next; // From the same node, during a search.
    size_t witness_count;
    struct order_witness *witnesses;
};

struct lock_order {
    ARRAY(struct order_node *) nodes;
    ARRAY(struct order_edge *) edges;
    struct map edges_by_serials;
    struct map explained; // The kinds of edge that a reported cycle has shown.
    size_t dead_ends;     // Ends of edges at dead nodes.
    uint64_t steps_left;  // For searches. Each new edge earns some.
    // Threads repeat themselves, so nearly every nested acquisition is found here and skipped.
    uint64_t seen[ORDER_CACHE_SIZE];
};

struct lock_order *lock_order_create(void);
void lock_order_destroy(struct lock_order *order);
void lock_order_add(struct lock_state *state, const struct lock_thread *self, struct lock *lock,
                    uint32_t stack, bool shared);
void lock_order_forget(struct lock_state *state, struct lock *lock);
// For a checkpoint. lock_order_edge gives NULL where the graph is full.
struct order_node *lock_order_node(struct lock_order *order, const struct order_node *contents);
struct order_edge *lock_order_edge(struct lock_order *order, struct order_node *from,
                                   struct order_node *to);
void lock_order_add_witness(struct order_edge *edge, const struct order_witness *witness);

// order_search.c
// Adds the new cycles to state->public.order_cycles: all, or those through a dead node.
void lock_order_search(struct lock_state *state, bool only_dead);
void lock_order_explain(struct lock_order *order, const struct lock_cycle *cycle);

static inline void lock_order_note(struct lock_state *state, const struct lock_thread *self,
                                   struct lock *lock, uint32_t stack, unsigned flags)
{
    if (flags & (LOCK_TRIED | LOCK_TIMED))
        return;
    bool shared = flags & LOCK_SHARED;
    uint64_t key = hash_combine(self->held_sum, (uint64_t)lock->serial << 1 | shared);
    uint64_t *seen = &state->order->seen[key % ORDER_CACHE_SIZE];
    if (LIKELY(*seen == key))
        return;
    *seen = key;
    lock_order_add(state, self, lock, stack, shared);
}
