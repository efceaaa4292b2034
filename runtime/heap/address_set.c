#include "runtime/heap/address_set.h"

#include "runtime/pages.h"

enum { NODE_SLOTS = 3, SLAB_NODES = 2047 };

// Nodes are never unlinked, so a reader needs no protection. Their slots are used again.
struct node {
    _Atomic uintptr_t slots[NODE_SLOTS];
    struct node *next;
};

struct slab {
    _Atomic uint32_t used;
    _Alignas(sizeof(struct node)) struct node nodes[SLAB_NODES];
};

_Atomic uint16_t address_set_counts[ADDRESS_SET_BUCKETS];
static struct node *_Atomic buckets[ADDRESS_SET_BUCKETS];
static struct slab *_Atomic current_slab;

static struct node *create_node(void)
{
    for (struct slab *slab = current_slab;;) {
        uint32_t index = slab && slab->used < SLAB_NODES ? slab->used++ : SLAB_NODES;
        if (slab && index < SLAB_NODES)
            return &slab->nodes[index];
        struct slab *fresh = pages_map(sizeof *fresh);
        if (!fresh)
            return NULL;
        if (atomic_compare_exchange_strong(&current_slab, &slab, fresh))
            slab = fresh;
        else
            pages_unmap(fresh, sizeof *fresh);
    }
}

static bool replace(unsigned bucket, uintptr_t old, uintptr_t new)
{
    for (struct node *node = buckets[bucket]; node; node = node->next) {
        for (size_t i = 0; i < NODE_SLOTS; i++) {
            uintptr_t expected = old;
            if (node->slots[i] == old &&
                atomic_compare_exchange_strong(&node->slots[i], &expected, new))
                return true;
        }
    }
    return false;
}

bool address_set_add(uintptr_t address)
{
    // It may be left over from a block that was freed while nothing was recorded.
    address_set_remove(address);
    unsigned bucket = address_set_bucket(address);
    if (!replace(bucket, 0, address)) {
        struct node *node = create_node();
        if (!node)
            return false;
        node->slots[0] = address;
        node->next = buckets[bucket];
        while (!atomic_compare_exchange_weak(&buckets[bucket], &node->next, node))
            continue;
    }
    address_set_counts[bucket]++;
    return true;
}

bool address_set_remove(uintptr_t address)
{
    unsigned bucket = address_set_bucket(address);
    if (!address || !address_set_may_hold(address) || !replace(bucket, address, 0))
        return false;
    address_set_counts[bucket]--;
    return true;
}

void address_set_clear(void)
{
    for (unsigned bucket = 0; current_slab && bucket < ADDRESS_SET_BUCKETS; bucket++)
        for (struct node *node = address_set_counts[bucket] ? buckets[bucket] : NULL; node;
             node = node->next)
            for (size_t i = 0; i < NODE_SLOTS; i++)
                address_set_remove(node->slots[i]);
}
