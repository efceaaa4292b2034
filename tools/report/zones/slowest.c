#include "tools/report/zones/slowest.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/annotations/fibers.h"
#include "tools/model/ordering.h"
#include "tools/model/threads/explanations.h"
#include "tools/report/labels.h"

struct slowest {
    struct model *model;
    struct zones *zones;
    struct locks *locks;
    struct fibers *fibers;
    struct threads *threads;
    uint64_t kept;
    size_t wanted;
    uint64_t least_ns; // Shorter instances cannot be among those wanted.
    struct map open;   // By track: the contents of the instance that is under way.
    slow_instance_list instances;
};

static uint64_t duration_of(const struct slow_instance *instance)
{
    return instance->zone.end - instance->zone.start;
}

static void free_contents(struct slow_contents *contents)
{
    ARRAY_FOR_EACH (wait, &contents->waits)
        for (size_t index = 0; index < wait->holder_count; index++)
            free(wait->holders[index].thread_name);
    ARRAY_FREE(&contents->waits);
    KEYED_FREE(&contents->parts);
}

static void free_instance(struct slow_instance *instance)
{
    free((char *)instance->zone.text.bytes);
    free(instance->thread_name);
    free(instance->fiber_name);
    free_contents(&instance->contents);
}

static int compare_instances(const void *left, const void *right)
{
    const struct slow_instance *a = left, *b = right;
    return COMPARE(duration_of(b), duration_of(a)) ?: COMPARE(a->zone.start, b->zone.start);
}

static void prune(struct slowest *slowest)
{
    ARRAY_SORT(&slowest->instances, compare_instances);
    while (slowest->instances.count > slowest->wanted) {
        struct slow_instance *dropped = &slowest->instances.items[--slowest->instances.count];
        slowest->least_ns = duration_of(dropped);
        free_instance(dropped);
    }
}

static struct slow_contents *contents_of(struct slowest *slowest, uint64_t track)
{
    struct slow_contents *contents = map_get_pointer(&slowest->open, track);
    if (!contents) {
        contents = memory_zeroed(1, sizeof *contents);
        map_put_pointer(&slowest->open, track, contents);
    }
    return contents;
}

// NULL where the wait is shorter than all that are kept.
static struct slow_wait *room_for_wait(struct slow_contents *contents, uint64_t duration)
{
    if (contents->waits.count < SLOWEST_MAX_WAITS)
        return ARRAY_ADD(&contents->waits);
    struct slow_wait *shortest = contents->waits.items;
    ARRAY_FOR_EACH (wait, &contents->waits)
        shortest = wait->end - wait->start < shortest->end - shortest->start ? wait : shortest;
    return duration > shortest->end - shortest->start ? shortest : NULL;
}

static void add_wait(struct slow_contents *contents, const struct lock_span *span,
                     uint32_t zone_name, bool failed)
{
    contents->wait_count++;
    struct slow_wait *wait = room_for_wait(contents, span->end - span->start);
    if (!wait)
        return;
    *wait = (struct slow_wait){span->group,
                               span->stack,
                               zone_name,
                               span->start,
                               span->end,
                               failed,
                               .holder_count = LESSER(span->blame_count, LOCK_BLAME_LIMIT)};
    for (size_t index = 0; index < wait->holder_count; index++)
        wait->holders[index].blame = span->blames[index];
}

static void on_wait(void *context, const struct lock_span *span)
{
    struct slowest *slowest = context;
    const struct zone_node *node = zones_node(slowest->zones, zones_current_node(span->thread));
    if (node->passes_filter && model_counts(slowest->model, span->thread))
        add_wait(contents_of(slowest, zones_current_track(span->thread)), span, node->name,
                 span->failed);
}

struct open_wait_search {
    const struct zone_instance *zone;
    struct slow_contents *contents;
};

static void take_open_wait(void *context, const struct lock_span *span)
{
    const struct open_wait_search *search = context;
    if (span->thread == search->zone->thread)
        add_wait(search->contents, span, search->zone->name, true);
}

static const char *thread_name_of(const struct model *model, const struct lock_blame *blame)
{
    const char *name = NULL;
    ARRAY_FOR_EACH (thread, &model->threads)
        if ((*thread)->tid == blame->tid && (*thread)->process->pid == blame->pid &&
            (!name || !(*thread)->ended))
            name = (*thread)->name;
    return name;
}

static void keep(struct slowest *slowest, const struct zone_instance *zone,
                 const struct slow_contents *contents)
{
    const struct model_thread *thread = zone->thread;
    struct slow_instance *instance = ARRAY_ADD(&slowest->instances);
    *instance = (struct slow_instance){
        .zone = *zone,
        .pid = thread->process->pid,
        .tid = thread->tid,
        .thread_name = name_copy(thread->name),
        .fiber_name = name_copy(fibers_name(slowest->fibers, thread->process, zone->fiber)),
        .contents = *contents,
        .account = ++slowest->kept,
    };
    if (!zone->fiber)
        threads_explain(slowest->threads, thread, zone->start, zone->end,
                        account_key(ACCOUNT_ZONE_INSTANCE, instance->account));
    instance->zone.thread = NULL;
    instance->zone.text.bytes =
        zone->text.length ? memory_copy_text(zone->text.bytes, zone->text.length) : NULL;
    ARRAY_FOR_EACH (wait, &instance->contents.waits)
        for (struct slow_holder *holder = wait->holders;
             holder < wait->holders + wait->holder_count; holder++)
            holder->thread_name = name_copy(thread_name_of(slowest->model, &holder->blame));
    if (slowest->instances.count / 2 > slowest->wanted)
        prune(slowest);
}

static void on_zone(void *context, const struct zone_instance *zone)
{
    struct slowest *slowest = context;
    struct slow_contents *contents = contents_of(slowest, zone->track);
    struct slow_part *part = KEYED_GET(&contents->parts, zone->name);
    part->name = zone->name;
    part->count++;
    part->self_ns += zone->self_ns;
    part->costs = zone_costs_plus(part->costs, zone->self_costs);
    // A zone that hangs on a lock may be closed before the locks part gives up on the wait.
    if (zone->ending == ZONE_UNFINISHED && !contents->has_open_wait &&
        locks_pending_wait_ns(slowest->model, zone->thread)) {
        contents->has_open_wait = true;
        locks_visit_waits(slowest->locks, take_open_wait,
                          &(struct open_wait_search){zone, contents});
        locks_visit_object_waits(slowest->locks, take_open_wait,
                                 &(struct open_wait_search){zone, contents});
    }
    if (!zone->outermost)
        return;
    if (zone->end - zone->start >= slowest->least_ns)
        keep(slowest, zone, contents);
    else
        free_contents(contents);
    map_remove(&slowest->open, zone->track);
    free(contents);
}

struct slowest *slowest_create(struct model *model, uint64_t count)
{
    struct slowest *slowest = memory_zeroed(1, sizeof *slowest);
    slowest->model = model;
    slowest->locks = model_attach(model, &locks_part);
    slowest->zones = model_attach(model, &zones_part);
    slowest->fibers = model_attach(model, &fibers_part);
    slowest->threads = model_attach(model, &threads_part);
    slowest->threads->keeps_history = true;
    slowest->wanted = count ?: SIZE_MAX;
    zones_observe(slowest->zones, &(struct zone_observer){slowest, .ended = on_zone});
    locks_observe(slowest->locks, (struct lock_observer){
                                      .wait = on_wait, .object_wait = on_wait, .context = slowest});
    return slowest;
}

const slow_instance_list *slowest_instances(struct slowest *slowest)
{
    prune(slowest);
    return &slowest->instances;
}

void slowest_destroy(struct slowest *slowest)
{
    MAP_FOR_EACH (entry, &slowest->open) {
        struct slow_contents *contents = (struct slow_contents *)(uintptr_t)entry->value;
        free_contents(contents);
        free(contents);
    }
    map_free(&slowest->open);
    ARRAY_FOR_EACH (instance, &slowest->instances)
        free_instance(instance);
    ARRAY_FREE(&slowest->instances);
    free(slowest);
}
