// Finds the slowest instances of the zone that --zone names, or else of all outermost zones, and
// keeps what happened inside each: its nested zones, and its lock waits with their holders.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/keyed.h"
#include "tools/model/locks/locks.h"
#include "tools/model/zones/zones.h"

enum { SLOWEST_MAX_WAITS = 32 };

// The self figures of all zones of one name within an instance, the instance itself included.
struct slow_part {
    uint32_t name;
    uint64_t count, self_ns;
    struct zone_costs costs;
};

struct slow_holder {
    struct lock_blame blame;
    char *thread_name; // NULL where unknown.
};

struct slow_wait {
    const struct lock_group *group;
    uint32_t stack, zone_name;
    uint64_t start, end;
    bool failed;
    size_t holder_count;
    struct slow_holder holders[LOCK_BLAME_LIMIT];
};

struct slow_contents {
    KEYED(struct slow_part) parts;
    ARRAY(struct slow_wait) waits; // The longest.
    uint64_t wait_count;
    bool has_open_wait;
};

struct slow_instance {
    struct zone_instance zone; // Owns its text, and has no thread.
    uint32_t pid, tid;
    char *thread_name, *fiber_name; // NULL where unknown.
    struct slow_contents contents;
    uint64_t account; // Its id among those of ACCOUNT_ZONE_INSTANCE.
};

typedef ARRAY(struct slow_instance) slow_instance_list;

struct slowest;

// Attaches the parts that it needs. Keeps `count` instances, or all for 0.
struct slowest *slowest_create(struct model *model, uint64_t count);
// The slowest first. Once the model has finished.
const slow_instance_list *slowest_instances(struct slowest *slowest);
void slowest_destroy(struct slowest *slowest);
