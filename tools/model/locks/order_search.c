// Looks for the shortest cycle that could hang through each edge that no cycle has shown yet.
#include "runtime/shared/base/memory.h"
#include "tools/model/locks/order.h"

enum { CYCLE_LIMIT = 256, LONGEST_CYCLE = 4096, STEPS_PER_START = 1 << 23 };

struct choice {
    const struct order_edge *edge;
    const struct order_witness *witness;
    uint32_t tid; // 0 where any thread will do.
};

struct search {
    struct choice path[LONGEST_CYCLE];
    size_t length, longest;
    bool was_cut; // A path reached `longest`.
    uint64_t steps_left;
};

typedef ARRAY(struct order_node *) node_stack;

struct component_search {
    node_stack path, unassigned;
    uint32_t visits;
};

static void enter_node(struct component_search *search, struct order_node *node)
{
    node->visit = node->lowest = ++search->visits;
    node->next_to_try = node->first_edge;
    *ARRAY_ADD(&search->path) = node;
    *ARRAY_ADD(&search->unassigned) = node;
}

static void leave_node(struct component_search *search)
{
    struct order_node *node = search->path.items[--search->path.count];
    if (search->path.count) {
        struct order_node *parent = search->path.items[search->path.count - 1];
        parent->lowest = LESSER(parent->lowest, node->lowest);
    }
    while (node->lowest == node->visit && !node->component)
        search->unassigned.items[--search->unassigned.count]->component = node->visit;
}

// Tarjan's strongly connected components, without recursion.
static void find_components(struct lock_order *order)
{
    struct component_search search = {0};
    ARRAY_FOR_EACH (root, &order->nodes) {
        if (!(*root)->visit)
            enter_node(&search, *root);
        while (search.path.count) {
            struct order_node *node = search.path.items[search.path.count - 1];
            const struct order_edge *edge = node->next_to_try;
            if (!edge) {
                leave_node(&search);
                continue;
            }
            node->next_to_try = edge->next;
            if (!edge->to->visit)
                enter_node(&search, edge->to);
            else if (!edge->to->component)
                node->lowest = LESSER(node->lowest, edge->to->visit);
        }
    }
    ARRAY_FREE(&search.path);
    ARRAY_FREE(&search.unassigned);
}

// Leaves each node with the edges that stay inside its component, oldest first.
static void link_edges(struct lock_order *order)
{
    ARRAY_FOR_EACH (node, &order->nodes)
        (*node)->first_edge = NULL;
    for (size_t index = order->edges.count; index-- > 0;) {
        struct order_edge *edge = order->edges.items[index];
        if (edge->from->component != edge->to->component)
            continue;
        edge->next = edge->from->first_edge;
        edge->from->first_edge = edge;
    }
}

static bool exclude_each_other(const struct order_witness *a, const struct order_witness *b)
{
    for (unsigned first = 0; first < a->held_count; first++)
        for (unsigned second = 0; second < b->held_count; second++)
            if (a->held[first] >> 1 == b->held[second] >> 1 &&
                !(a->held[first] & b->held[second] & 1))
                return true;
    return false;
}

static bool can_block(const struct order_witness *asker, const struct order_witness *holder)
{
    return !asker->wanted_shared || !holder->held_shared;
}

static bool fits(struct search *search, const struct choice *choice)
{
    search->steps_left -= LESSER(search->steps_left, search->length);
    if (choice->witness->time > choice->edge->from->end_time)
        return false;
    for (const struct choice *made = search->path; made < search->path + search->length; made++)
        if ((choice->tid && made->tid == choice->tid) ||
            choice->witness->time > made->edge->from->end_time ||
            made->witness->time > choice->edge->from->end_time ||
            exclude_each_other(made->witness, choice->witness))
            return false;
    return !search->length || can_block(search->path[search->length - 1].witness, choice->witness);
}

static bool try_edge(struct search *search, const struct order_edge *edge);

// The recursion is no deeper than LONGEST_CYCLE.
// NOLINTNEXTLINE(misc-no-recursion)
static bool extend(struct search *search)
{
    const struct choice *last = &search->path[search->length - 1];
    const struct order_node *start = search->path[0].edge->from;
    struct order_node *node = last->edge->to;
    if (node == start)
        return can_block(last->witness, search->path[0].witness);
    bool is_found = false, is_last = search->length + 1 == search->longest;
    node->on_path = true;
    for (const struct order_edge *edge = node->first_edge; edge && search->steps_left && !is_found;
         edge = edge->next) {
        search->steps_left--;
        if (is_last && edge->to != start)
            search->was_cut = true;
        else if (!edge->to->on_path)
            is_found = try_edge(search, edge);
    }
    node->on_path = false;
    return is_found;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool try_edge(struct search *search, const struct order_edge *edge)
{
    for (size_t index = 0; index < edge->witness_count; index++) {
        const struct order_witness *witness = &edge->witnesses[index];
        bool is_any = witness->thread_count > ORDER_THREAD_LIMIT;
        for (unsigned thread = 0; thread < (is_any ? 1 : witness->thread_count); thread++) {
            struct choice choice = {edge, witness, is_any ? 0 : witness->threads[thread]};
            if (!search->steps_left || !fits(search, &choice))
                continue;
            search->path[search->length++] = choice;
            if (extend(search))
                return true;
            search->length--;
        }
    }
    return false;
}

static bool find_cycle(struct search *search, const struct order_edge *edge)
{
    search->was_cut = true;
    for (search->longest = 2; search->was_cut && search->longest <= LONGEST_CYCLE;
         search->longest += search->longest < 4 ? 1 : search->longest) {
        search->length = 0;
        search->was_cut = false;
        if (try_edge(search, edge))
            return true;
    }
    return false;
}

static uint64_t edge_kind(const struct lock_group *from, const struct lock_group *to,
                          uint32_t held_stack, uint32_t wanted_stack)
{
    return hash_combine(hash_word(map_pair_key(from->id, to->id)),
                        map_pair_key(held_stack, wanted_stack));
}

void lock_order_explain(struct lock_order *order, const struct lock_cycle *cycle)
{
    for (size_t index = 0; index < cycle->length; index++) {
        const struct lock_link *link = &cycle->links[index];
        const struct lock_group *next = cycle->links[(index + 1) % cycle->length].group;
        map_put(&order->explained,
                edge_kind(link->group, next, link->held_stack, link->wanted_stack), 1);
    }
}

static bool is_explained(const struct lock_order *order, const struct order_edge *edge)
{
    for (size_t index = 0; index < edge->witness_count; index++) {
        const struct order_witness *witness = &edge->witnesses[index];
        if (map_get(&order->explained, edge_kind(edge->from->group, edge->to->group,
                                                 witness->held_stack, witness->wanted_stack)))
            return true;
    }
    return false;
}

static void add_cycle(struct lock_state *state, const struct search *search)
{
    struct lock_link *links = memory_zeroed(search->length, sizeof *links);
    for (size_t index = 0; index < search->length; index++) {
        const struct choice *choice = &search->path[index];
        links[index] = (struct lock_link){
            .group = choice->edge->from->group,
            .address = choice->edge->from->address,
            .tid = choice->tid ? choice->tid : choice->witness->threads[index % ORDER_THREAD_LIMIT],
            .held_stack = choice->witness->held_stack,
            .wanted_stack = choice->witness->wanted_stack,
            .since = choice->witness->time,
        };
    }
    struct lock_cycle cycle = {search->path[0].edge->from->pid, search->length, links};
    *ARRAY_ADD(&state->public.order_cycles) = cycle;
    lock_order_explain(state->order, &cycle);
}

static void search_from(struct lock_state *state, struct search *search,
                        const struct order_edge *edge)
{
    struct lock_order *order = state->order;
    bool has_room = state->public.order_cycles.count < CYCLE_LIMIT;
    uint64_t allowed = has_room ? LESSER(order->steps_left, (uint64_t)STEPS_PER_START) : 0;
    search->steps_left = allowed;
    if (find_cycle(search, edge))
        add_cycle(state, search);
    else if (!search->steps_left || search->was_cut)
        state->public.order_is_partial = true;
    order->steps_left -= allowed - search->steps_left;
}

void lock_order_search(struct lock_state *state, bool only_dead)
{
    struct lock_order *order = state->order;
    ARRAY_FOR_EACH (node, &order->nodes)
        (*node)->visit = (*node)->component = 0;
    link_edges(order);
    find_components(order);
    link_edges(order);
    struct search *search = memory_zeroed(1, sizeof *search);
    ARRAY_FOR_EACH (entry, &order->edges) {
        const struct order_edge *edge = *entry;
        if (edge->from->component == edge->to->component &&
            !(only_dead && edge->from->lock && edge->to->lock) && !is_explained(order, edge))
            search_from(state, search, edge);
    }
    free(search);
}
