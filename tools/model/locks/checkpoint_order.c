// The graph of the lock order in a checkpoint.
#include "tools/model/locks/checkpoint.h"
#include "tools/model/locks/order.h"

static void node_fields(struct fields *fields, struct order_node *node)
{
    FIELDS_NUMBER(fields, node->serial);
    node->group = lock_group_field(fields, node->group);
    FIELDS_NUMBER(fields, node->address);
    FIELDS_NUMBER(fields, node->pid);
    FIELDS_NUMBER(fields, node->end_time);
}

static void load_node(struct lock_state *state, struct fields *fields)
{
    struct order_node node = {0};
    node_fields(fields, &node);
    node.lock = map_get_pointer(&state->loaded_locks, node.serial);
    if (fields_require(fields, node.group && !map_get(&state->loaded_nodes, node.serial)))
        map_put_pointer(&state->loaded_nodes, node.serial, lock_order_node(state->order, &node));
}

static void witness_fields(struct fields *fields, struct order_witness *witness)
{
    LOCK_TIME_FIELD(fields, witness->time);
    fields_id(fields, &witness->held_stack, FIELD_STACK);
    fields_id(fields, &witness->wanted_stack, FIELD_STACK);
    FIELDS_NUMBER(fields, witness->held_shared);
    FIELDS_NUMBER(fields, witness->wanted_shared);
    FIELDS_CHECKED(fields, witness->thread_count, ORDER_THREAD_LIMIT + 1);
    FIELDS_CHECKED(fields, witness->held_count, ORDER_HELD_LIMIT);
    for (unsigned thread = 0; thread < ORDER_THREAD_LIMIT; thread++)
        FIELDS_NUMBER(fields, witness->threads[thread]);
    for (unsigned held = 0; held < witness->held_count; held++)
        FIELDS_NUMBER(fields, witness->held[held]);
}

static struct order_node *end_field(struct fields *fields, const struct lock_state *state,
                                    struct order_node *node)
{
    uint64_t serial = fields_number(fields, node ? node->serial : 0);
    return fields->in ? map_get_pointer(&state->loaded_nodes, serial) : node;
}

static void edge_fields(struct fields *fields, const struct lock_state *state,
                        struct order_edge *edge)
{
    edge->from = end_field(fields, state, edge->from);
    edge->to = end_field(fields, state, edge->to);
    FIELDS_CHECKED(fields, edge->witness_count, ORDER_WITNESS_LIMIT);
    for (size_t index = 0; index < edge->witness_count; index++)
        witness_fields(fields, &edge->witnesses[index]);
}

static void load_edge(struct lock_state *state, struct fields *fields)
{
    struct order_witness witnesses[ORDER_WITNESS_LIMIT] = {0};
    struct order_edge saved = {.witnesses = witnesses};
    edge_fields(fields, state, &saved);
    if (!fields_require(fields, saved.from && saved.to && saved.from != saved.to))
        return;
    struct order_edge *edge = lock_order_edge(state->order, saved.from, saved.to);
    for (size_t index = 0; edge && index < saved.witness_count; index++)
        lock_order_add_witness(edge, &witnesses[index]);
}

void lock_save_order(struct lock_state *state)
{
    ARRAY_FOR_EACH (node, &state->order->nodes)
        RECORD_SAVE(state->model, LOCK_RECORD_NODE, node_fields, *node);
    ARRAY_FOR_EACH (edge, &state->order->edges)
        RECORD_SAVE(state->model, LOCK_RECORD_EDGE, edge_fields, state, *edge);
}

void lock_load_order(struct lock_state *state, struct fields *fields, uint64_t kind)
{
    if (kind == LOCK_RECORD_NODE)
        load_node(state, fields);
    else if (kind == LOCK_RECORD_EDGE)
        load_edge(state, fields);
}
