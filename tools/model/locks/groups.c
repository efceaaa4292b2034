// The totals of the locks part: groups, their sites, and stalls.
#include "runtime/shared/base/memory.h"
#include "tools/model/locks/state.h"

enum { EXACT_GROUP_LIMIT = 8192, NEIGHBOURHOOD_SHIFT = 20 };

// A variable is told by its place. The locks of one allocation site may be millions, so they are
// told apart only by their first use.
static uint64_t origin_key(struct lock_origin origin)
{
    uint64_t key = hash_word(map_pair_key(origin.kind << 8 | origin.lock_kind, origin.id));
    if (origin.kind == LOCK_NAMED)
        return key;
    if (origin.is_coarse)
        return hash_combine(hash_combine(~key, origin.offset >> NEIGHBOURHOOD_SHIFT),
                            origin.first_use);
    return hash_combine(key, origin.kind == LOCK_GLOBAL ? origin.offset : origin.first_use);
}

struct lock_group *lock_group_create(struct lock_state *state, struct lock_origin origin)
{
    struct lock_group *group = memory_zeroed(1, sizeof *group);
    group->id = (uint32_t)state->public.groups.count;
    group->origin = origin;
    *ARRAY_ADD(&state->public.groups) = group;
    map_put_pointer(&state->groups, origin_key(origin), group);
    return group;
}

struct lock_group *lock_group_of(struct lock_state *state, struct lock_origin origin)
{
    struct lock_group *group = map_get_pointer(&state->groups, origin_key(origin));
    if (!group && origin.kind == LOCK_GLOBAL && state->public.groups.count >= EXACT_GROUP_LIMIT) {
        origin.is_coarse = true;
        group = map_get_pointer(&state->groups, origin_key(origin));
    }
    if (!group)
        return lock_group_create(state, origin);
    group->is_spread |= group->origin.offset != origin.offset;
    group->origin.offset = LESSER(group->origin.offset, origin.offset);
    return group;
}

// Only the first lock of a name brings its past along, so that naming each of a million locks after
// its first use does not make a million groups.
void lock_group_rename(struct lock_state *state, struct lock_group *group, uint32_t name)
{
    struct lock_origin named = {LOCK_NAMED, name, .lock_kind = group->origin.lock_kind};
    if (map_get(&state->groups, origin_key(named)))
        return;
    map_remove(&state->groups, origin_key(group->origin));
    group->origin = named;
    group->is_spread = false;
    map_put_pointer(&state->groups, origin_key(named), group);
}

static uint64_t marked_key(const struct lock_group *group, uint32_t stack, uint32_t location)
{
    return hash_combine(hash_word(map_pair_key(group->id, stack)), location);
}

struct lock_site *lock_site_create(struct lock_state *state, struct lock_group *group,
                                   uint32_t stack, uint32_t location)
{
    struct lock_site *site = memory_zeroed(1, sizeof *site);
    site->group = group;
    site->id = (uint32_t)state->public.sites.count;
    site->stack = stack;
    site->location = location;
    *ARRAY_ADD(&state->public.sites) = site;
    *ARRAY_ADD(&group->sites) = site;
    if (location)
        map_put_pointer(&state->marked_sites, marked_key(group, stack, location), site);
    else
        map_put_pointer(&state->sites, map_pair_key(group->id, stack), site);
    return site;
}

struct lock_site *lock_marked_site(struct lock_state *state, const struct lock_site *site,
                                   uint32_t location)
{
    if (!location)
        return lock_site_of(state, site->group, site->stack);
    struct lock_site *marked =
        map_get_pointer(&state->marked_sites, marked_key(site->group, site->stack, location));
    return marked ? marked : lock_site_create(state, site->group, site->stack, location);
}

struct lock_stall *lock_stall_of(struct lock_state *state, struct lock_site *holder,
                                 struct lock_site *inner, struct lock_site *root)
{
    uint64_t key =
        hash_combine(hash_word(map_pair_key(holder->id, inner->id)), root ? root->id + 1 : 0);
    uint64_t position = map_get(&state->stalls, key);
    if (!position) {
        *ARRAY_ADD(&state->public.stalls) =
            (struct lock_stall){.holder = holder, .inner = inner, .root = root};
        position = state->public.stalls.count;
        map_put(&state->stalls, key, position);
    }
    return &state->public.stalls.items[position - 1];
}

void lock_groups_free(struct lock_state *state)
{
    ARRAY_FOR_EACH (site, &state->public.sites)
        free(*site);
    ARRAY_FOR_EACH (group, &state->public.groups) {
        distribution_free(&(*group)->waits);
        distribution_free(&(*group)->holds);
        ARRAY_FREE(&(*group)->sites);
        free(*group);
    }
    ARRAY_FREE(&state->public.sites);
    ARRAY_FREE(&state->public.groups);
    ARRAY_FREE(&state->public.stalls);
    map_free(&state->groups);
    map_free(&state->sites);
    map_free(&state->marked_sites);
    map_free(&state->stalls);
}

void lock_counts_add(struct lock_counts *sum, const struct lock_counts *counts)
{
    sum->acquisitions += counts->acquisitions;
    sum->hold_ns += counts->hold_ns;
    sum->longest_hold_ns = GREATER(sum->longest_hold_ns, counts->longest_hold_ns);
    sum->blocked_ns += counts->blocked_ns;
    sum->allocations += counts->allocations;
    sum->allocated_bytes += counts->allocated_bytes;
    sum->blocking_holds += counts->blocking_holds;
    sum->blocking_hold_ns += counts->blocking_hold_ns;
    sum->blocking_allocations += counts->blocking_allocations;
    sum->contended += counts->contended;
    sum->wait_ns += counts->wait_ns;
    sum->longest_wait_ns = GREATER(sum->longest_wait_ns, counts->longest_wait_ns);
    sum->unfinished += counts->unfinished;
    sum->unfinished_ns += counts->unfinished_ns;
    sum->shared_blocked_ns += counts->shared_blocked_ns;
    sum->shared_wait_ns += counts->shared_wait_ns;
    sum->timeouts += counts->timeouts;
    sum->condition_waits += counts->condition_waits;
    sum->condition_wait_ns += counts->condition_wait_ns;
    sum->handoff_ns += counts->handoff_ns;
    lock_counts_note_blocking(sum, counts->longest_blocking_ns, counts->last_blocking_time);
}
