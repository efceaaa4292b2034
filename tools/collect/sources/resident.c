// Notes a process's resident size, where it lies, and its page faults.
#include "tools/collect/sources/resident.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/collect/memory/census.h"

#define CENSUS_BURST \
    (50 * MILLISECOND) // Processor time that censuses may take ahead of their rest.
#define LONGEST_CENSUS_PAUSE (5 * SECOND)

enum {
    SAMPLES_PER_AGE = 25,
    CALM_CENSUSES_PER_AGE = 5,
    REST_FACTOR = 50,
    URGENT_CHANGE_DIVISOR = 50, // Of the resident size.
};

struct resident_watch {
    struct procfs_region region;
    uint64_t last[3], region_bytes;
    struct event counts;
    struct census census;
    uint64_t census_time, census_bytes; // When the last one began, and the resident size then.
    uint64_t finished_census_time, rested_at;
    bool is_stale, has_forked;
};

// smaps would tell too, but it walks every page table of the process, under its mmap lock.
static uint64_t resident_region_bytes(struct procfs_region *region, const struct watched *watched,
                                      uint64_t shared)
{
    const struct session *session = watched->setting->session;
    if (!region->start &&
        procfs_find_region(watched->entry, session->name, region) != REGION_MAPPED)
        region->start = 0;
    int pagemap = region->start ? procfs_open(watched->entry, "pagemap") : -1;
    if (pagemap < 0)
        return LESSER(shared, session->region_size);
    uint64_t present = census_count_present(pagemap, region->start, region->end);
    close(pagemap);
    return LESSER(shared, present);
}

static void sample_counts(struct resident_watch *watch, const struct watched *watched)
{
    enum { MINOR_FAULTS = 10, USER_TICKS = 14, SYSTEM_TICKS, THREADS = 20 };
    struct buffer file = {0};
    uint64_t numbers[THREADS + 1] = {0}, tick_ns = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    procfs_read(watched->entry, "stat", &file);
    for (int field = MINOR_FAULTS; field <= THREADS; field++)
        numbers[field] = procfs_stat_number(&file, field);
    buffer_free(&file);
    struct event counts = {.type = EVENT_PROCESS_COUNTS,
                           .process = watched->model->id,
                           .process_counts = {numbers[MINOR_FAULTS], numbers[USER_TICKS] * tick_ns,
                                              numbers[SYSTEM_TICKS] * tick_ns, numbers[THREADS],
                                              watch->census.found.arenas}};
    if (!numbers[THREADS] || (numbers[MINOR_FAULTS] == watch->counts.process_counts.minor_faults &&
                              numbers[THREADS] == watch->counts.process_counts.threads &&
                              watch->census.found.arenas == watch->counts.process_counts.arenas))
        return;
    watch->counts = counts;
    watch->is_stale = true;
    drain_note(watched->setting->drain, &counts);
}

static bool census_is_due(const struct resident_watch *watch, const struct watched *watched,
                          uint64_t bytes, uint64_t now)
{
    uint64_t change = GREATER(bytes, watch->census_bytes) - LESSER(bytes, watch->census_bytes);
    uint64_t pause = LESSER((now - watched->start) / CALM_CENSUSES_PER_AGE, LONGEST_CENSUS_PAUSE);
    if (change > bytes / URGENT_CHANGE_DIVISOR || watch->has_forked)
        return now + CENSUS_BURST * REST_FACTOR >= watch->rested_at;
    return watch->is_stale && now >= GREATER(watch->rested_at, watch->census_time + pause);
}

// True if a census has been finished.
static bool advance_census(struct resident_watch *watch, const struct watched *watched,
                           const struct procfs_status *status, uint64_t now)
{
    uint64_t before = processor_time(), bytes = status->anonymous + status->file + status->shared -
                                                LESSER(status->shared, watch->region_bytes);
    if (!census_has_begun(&watch->census)) {
        if (!census_is_due(watch, watched, bytes, now))
            return false;
        watch->census_time = now;
        watch->census_bytes = bytes;
        watch->is_stale = watch->has_forked = false;
    }
    bool is_finished = census_advance(&watch->census, watched, status->anonymous);
    watch->rested_at = GREATER(watch->rested_at, now) + (processor_time() - before) * REST_FACTOR;
    if (is_finished)
        watch->finished_census_time = watch->census_time;
    return is_finished;
}

// Samples are frequent in a young process, and rare in an old one.
static uint64_t sample(void *state, const struct watched *watched, uint64_t now)
{
    struct resident_watch *watch = state;
    struct procfs_status status;
    if (!procfs_status(watched->entry, &status) || !status.anonymous)
        return SECOND;
    uint64_t resident[] = {status.anonymous, status.file, status.shared};
    bool has_changed = memcmp(resident, watch->last, sizeof resident) != 0;
    if (status.shared != watch->last[2])
        watch->region_bytes = resident_region_bytes(&watch->region, watched, status.shared);
    memcpy(watch->last, resident, sizeof resident);
    watch->is_stale |= has_changed;
    if (advance_census(watch, watched, &status, now) || has_changed)
        drain_note(
            watched->setting->drain,
            &(struct event){.type = EVENT_RESIDENT,
                            .process = watched->model->id,
                            .resident = {status.anonymous, status.file, status.shared,
                                         watch->region_bytes, watch->census.found.recorder_bytes}});
    sample_counts(watch, watched);
    return census_has_begun(&watch->census)
               ? 0
               : LESSER((now - watched->start) / SAMPLES_PER_AGE, SECOND);
}

static void stop(void *state, const struct watched *watched)
{
    (void)watched;
    census_free(&((struct resident_watch *)state)->census);
}

const struct source resident_source = {
    .state_size = sizeof(struct resident_watch), .poll = sample, .stop = stop};

void resident_tree_add(struct resident_tree *tree, const struct watched *watched, uint64_t now)
{
    if (now >= tree->due && watched->states[SOURCE_resident])
        map_put_pointer(&tree->members, watched->model->id, (void *)watched);
}

// Until a parent is counted again, the pages that it shares with a new child seem its alone.
static bool awaits_parent(const struct resident_tree *tree, const struct watched *child)
{
    const struct watched *parent = child->model->origin == ORIGIN_FORK && child->model->parent
                                       ? map_get_pointer(&tree->members, child->model->parent->id)
                                       : NULL;
    struct resident_watch *watch = parent ? parent->states[SOURCE_resident] : NULL;
    if (!watch || !watch->finished_census_time || watch->finished_census_time >= child->start)
        return false;
    watch->has_forked |= watch->census_time < child->start;
    return true;
}

static uint64_t count_tree(const struct resident_tree *tree)
{
    struct map seen = {0};
    uint64_t total = 0;
    MAP_FOR_EACH (entry, &tree->members) {
        const struct watched *watched = map_get_pointer(&tree->members, entry->key);
        const struct resident_watch *watch = watched->states[SOURCE_resident];
        if (awaits_parent(tree, watched))
            continue;
        uint64_t bytes = watch->last[0] + watch->last[1] + watch->last[2];
        uint64_t others = watch->region_bytes + watch->census.found.recorder_bytes +
                          census_bytes_seen_before(&watch->census, &seen);
        total += bytes - LESSER(bytes, others);
    }
    map_free(&seen);
    return total;
}

void resident_tree_note(struct resident_tree *tree, struct drain *drain, uint64_t now)
{
    if (tree->members.count > 1) {
        uint64_t before = processor_time(), bytes = count_tree(tree);
        if (bytes != tree->bytes)
            drain_note(drain,
                       &(struct event){.type = EVENT_TREE_RESIDENT, .tree_resident = {bytes}});
        tree->bytes = bytes;
        tree->due = now + (processor_time() - before) * REST_FACTOR * 4;
    }
    map_free(&tree->members);
}
