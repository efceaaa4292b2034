// Builds the graph of the lock order, and sweeps dead locks out of it.
#include "tools/model/locks/order.h"

#include "runtime/shared/base/memory.h"

enum {
    EDGE_LIMIT = 1 << 18,
    LEAST_SWEEP = 4096,
    FIRST_STEPS = 1 << 25,
    STEPS_PER_EDGE = 64,
    FEW_HELD = 4,
    OUTERMOST_REACH = 64, // How far back to look for the outermost held locks.
};

struct lock_order *lock_order_create(void)
{
    struct lock_order *order = memory_zeroed(1, sizeof *order);
    order->steps_left = FIRST_STEPS;
    return order;
}

static void free_edge(struct order_edge *edge)
{
    free(edge->witnesses);
    free(edge);
}

void lock_order_destroy(struct lock_order *order)
{
    if (!order)
        return;
    ARRAY_FOR_EACH (edge, &order->edges)
        free_edge(*edge);
    ARRAY_FOR_EACH (node, &order->nodes) {
        if ((*node)->lock)
            (*node)->lock->node = NULL;
        free(*node);
    }
    ARRAY_FREE(&order->edges);
    ARRAY_FREE(&order->nodes);
    map_free(&order->edges_by_serials);
    map_free(&order->explained);
    free(order);
}

struct order_node *lock_order_node(struct lock_order *order, const struct order_node *contents)
{
    struct order_node *node = memory_zeroed(1, sizeof *node);
    *node = *contents;
    *ARRAY_ADD(&order->nodes) = node;
    if (node->lock)
        node->lock->node = node;
    return node;
}

static struct order_node *node_of(struct lock_order *order, struct lock *lock, uint32_t pid)
{
    if (lock->node)
        return lock->node;
    return lock_order_node(order, &(struct order_node){.lock = lock,
                                                       .group = lock->group,
                                                       .address = lock->address,
                                                       .end_time = UINT64_MAX,
                                                       .serial = lock->serial,
                                                       .pid = pid});
}

struct order_edge *lock_order_edge(struct lock_order *order, struct order_node *from,
                                   struct order_node *to)
{
    uint64_t key = map_pair_key(from->serial, to->serial);
    struct order_edge *edge = map_get_pointer(&order->edges_by_serials, key);
    if (edge || order->edges.count == EDGE_LIMIT)
        return edge;
    edge = memory_zeroed(1, sizeof *edge);
    edge->from = from;
    edge->to = to;
    from->degree++;
    to->degree++;
    order->dead_ends += !from->lock + !to->lock;
    order->steps_left += STEPS_PER_EDGE;
    *ARRAY_ADD(&order->edges) = edge;
    map_put_pointer(&order->edges_by_serials, key, edge);
    return edge;
}

static bool holds_no_more(const struct order_witness *witness, const struct order_witness *other)
{
    for (unsigned index = 0; index < witness->held_count; index++) {
        unsigned match = 0;
        while (match < other->held_count && other->held[match] != witness->held[index])
            match++;
        if (match == other->held_count)
            return false;
    }
    return true;
}

static bool has_thread(const struct order_witness *witness, uint32_t tid)
{
    if (witness->thread_count > ORDER_THREAD_LIMIT)
        return true;
    for (unsigned index = 0; index < witness->thread_count; index++)
        if (witness->threads[index] == tid)
            return true;
    return false;
}

// True if a known witness tells all that the new one does, perhaps by gaining its thread.
static bool absorb(struct order_edge *edge, const struct order_witness *witness)
{
    for (size_t index = 0; index < edge->witness_count; index++) {
        struct order_witness *known = &edge->witnesses[index];
        if (known->wanted_shared != witness->wanted_shared || !holds_no_more(known, witness))
            continue;
        if (has_thread(known, witness->threads[0]))
            return true;
        if (known->held_count != witness->held_count)
            continue;
        if (known->thread_count < ORDER_THREAD_LIMIT)
            known->threads[known->thread_count] = witness->threads[0];
        known->thread_count++;
        return true;
    }
    return false;
}

// A full edge prefers witnesses that held fewer locks, and then those of other threads.
void lock_order_add_witness(struct order_edge *edge, const struct order_witness *witness)
{
    if (edge->witness_count < ORDER_WITNESS_LIMIT) {
        edge->witnesses =
            memory_resize(edge->witnesses, edge->witness_count + 1, sizeof *edge->witnesses);
        edge->witnesses[edge->witness_count++] = *witness;
        return;
    }
    struct order_witness *weakest = edge->witnesses;
    bool is_new_thread = true;
    for (size_t index = 0; index < edge->witness_count; index++) {
        is_new_thread &= !has_thread(&edge->witnesses[index], witness->threads[0]);
        if (edge->witnesses[index].held_count >= weakest->held_count)
            weakest = &edge->witnesses[index];
    }
    if (witness->held_count < weakest->held_count || is_new_thread)
        *weakest = *witness;
}

// A thread that takes a whole striped table would fill the graph, so past the limit this keeps only
// a few of the innermost locks, and of the outermost within reach.
static unsigned choose_held(struct lock_state *state, const struct lock_thread *self,
                            const struct lock_hold *held[ORDER_HELD_LIMIT])
{
    const struct lock_hold *hold = self->newest;
    unsigned seen = 0;
    for (; hold && seen < ORDER_HELD_LIMIT; hold = hold->older)
        held[seen++] = hold;
    if (!hold)
        return seen;
    state->public.order_is_partial = true;
    for (unsigned index = seen - FEW_HELD; index < seen; index++)
        held[FEW_HELD + index % FEW_HELD] = held[index];
    for (; hold && seen < OUTERMOST_REACH; hold = hold->older, seen++)
        held[FEW_HELD + seen % FEW_HELD] = hold;
    return 2 * FEW_HELD;
}

void lock_order_add(struct lock_state *state, const struct lock_thread *self, struct lock *lock,
                    uint32_t stack, bool shared)
{
    struct lock_order *order = state->order;
    const struct lock_hold *held[ORDER_HELD_LIMIT];
    struct order_witness witness = {
        .time = state->model->now,
        .wanted_stack = stack,
        .threads = {self->thread->tid},
        .thread_count = 1,
        .held_count = (uint8_t)choose_held(state, self, held),
        .wanted_shared = shared,
    };
    for (unsigned index = 0; index < witness.held_count; index++) {
        if (held[index]->lock == lock)
            return;
        witness.held[index] = held[index]->lock->serial << 1 | held[index]->shared;
    }
    uint32_t pid = self->thread->process->pid;
    for (unsigned index = 0; index < witness.held_count; index++) {
        struct lock *outer = held[index]->lock;
        // A lock that passes between threads is a signal rather than a guard.
        if ((outer->flags | lock->flags) & LOCK_PASSES_BETWEEN)
            continue;
        struct order_edge *edge =
            map_get_pointer(&order->edges_by_serials, map_pair_key(outer->serial, lock->serial));
        if (!edge && order->edges.count < EDGE_LIMIT) {
            struct order_node *from = node_of(order, outer, pid);
            edge = lock_order_edge(order, from, node_of(order, lock, pid));
        }
        witness.held_stack = held[index]->site->stack;
        witness.held_shared = held[index]->shared;
        if (!edge)
            state->public.order_is_partial = true;
        else if (!absorb(edge, &witness))
            lock_order_add_witness(edge, &witness);
    }
}

static void sweep(struct lock_order *order)
{
    size_t kept = 0;
    ARRAY_FOR_EACH (entry, &order->edges) {
        struct order_edge *edge = *entry;
        if (edge->from->lock && edge->to->lock) {
            order->edges.items[kept++] = edge;
            continue;
        }
        edge->from->degree--;
        edge->to->degree--;
        map_remove(&order->edges_by_serials, map_pair_key(edge->from->serial, edge->to->serial));
        free_edge(edge);
    }
    order->edges.count = kept;
    kept = 0;
    ARRAY_FOR_EACH (node, &order->nodes) {
        if ((*node)->degree) {
            order->nodes.items[kept++] = *node;
            continue;
        }
        if ((*node)->lock)
            (*node)->lock->node = NULL;
        free(*node);
    }
    order->nodes.count = kept;
    order->dead_ends = 0;
}

void lock_order_forget(struct lock_state *state, struct lock *lock)
{
    struct lock_order *order = state->order;
    struct order_node *node = lock->node;
    if (!node)
        return;
    node->lock = NULL;
    node->end_time = state->model->now;
    lock->node = NULL;
    order->dead_ends += node->degree;
    if (order->dead_ends < LEAST_SWEEP || order->dead_ends < order->edges.count / 2)
        return;
    lock_order_search(state, true);
    sweep(order);
}
