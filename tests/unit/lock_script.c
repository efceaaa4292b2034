#include "tests/unit/lock_script.h"

#include "tests/unit/unit.h"

static const struct text no_command;

static struct catalog *create_catalog(void)
{
    struct buffer block = {0}, body = {0};
    for (unsigned tag = DEFINE_NAME; tag <= DEFINE_LOCATION; tag++) {
        for (uint64_t id = 1; id <= SCRIPT_IDS; id++) {
            // Read as texts, the numbers of a name or a module give one letter and an empty one.
            const uint64_t numbers[][6] = {{id, 1, 'A' + id / 2},
                                           {id, 1, 'A' + id / 2, 0},
                                           {id, 1, id},
                                           {id, id, id},
                                           {id, 1, 1, 1, id, 0}};
            body.size = 0;
            for (size_t index = 0; index < COUNT_OF(*numbers); index++)
                buffer_put_number(&body, numbers[tag - DEFINE_NAME][index]);
            buffer_put_record(&block, tag, &body);
        }
    }
    struct catalog *catalog = catalog_create();
    ck_assert(catalog_add(
        catalog,
        &(struct block){.kind = BLOCK_DEFINITIONS, .bytes = block.bytes, .size = block.size}));
    buffer_free(&block);
    buffer_free(&body);
    return catalog;
}

struct event *script_add(struct lock_script *script, uint32_t thread, enum event_type type,
                         uint64_t address, uint64_t value, unsigned detail)
{
    struct event *event = ARRAY_ADD(&script->events);
    *event = (struct event){script->time, script->process, thread, type, detail, .fields = {value}};
    unsigned count = event_descriptions[type].field_count;
    if (count)
        event->fields[count - 1] = address;
    return event;
}

static void start_process(struct lock_script *script, enum process_origin origin, uint32_t parent)
{
    struct event *start = script_add(script, 0, EVENT_PROCESS_START, 0, script->process, origin);
    start->process_start.parent = parent;
    start->process_start.command = &no_command;
}

struct lock_script script_begin(enum recording_mode mode)
{
    struct lock_script script = {.process = 1, .mode = mode};
    start_process(&script, ORIGIN_EXEC, 0);
    script_add(&script, 0, EVENT_MODULE_MAP, SCRIPT_MODULE_END, 1, 0)->module_map.start =
        SCRIPT_MODULE_START;
    return script;
}

void script_fork(struct lock_script *script)
{
    script->process++;
    start_process(script, ORIGIN_FORK, script->process - 1);
}

struct lock_replay lock_replay_begin(const struct lock_script *script,
                                     const struct model_filter *filter)
{
    struct lock_replay replay = {.catalog = create_catalog()};
    struct recording_info info = {.mode = script->mode, .recorded = RECORD_ALL, .sample_bytes = 1};
    replay.model = model_create(replay.catalog, &info, filter);
    replay.locks = model_attach(replay.model, &locks_part);
    return replay;
}

void lock_replay_rest(struct lock_replay *replay, const struct lock_script *script, size_t first)
{
    model_apply(replay->model, script->events.items + first, script->events.count - first);
    model_advance(replay->model, script->time);
    model_finish(replay->model);
}

struct lock_replay lock_replay_whole(const struct lock_script *script,
                                     const struct model_filter *filter)
{
    struct lock_replay replay = lock_replay_begin(script, filter);
    lock_replay_rest(&replay, script, 0);
    return replay;
}

static void load_block(void *model, const struct block *block)
{
    ck_assert(model_load(model, block));
}

struct lock_replay lock_replay_from_checkpoint(const struct lock_script *script, size_t cut,
                                               const struct model_filter *filter)
{
    struct lock_replay head = lock_replay_begin(script, NULL),
                       tail = lock_replay_begin(script, filter);
    model_apply(head.model, script->events.items, cut);
    model_save(head.model, load_block, tail.model);
    lock_replay_free(&head);
    lock_replay_rest(&tail, script, cut);
    return tail;
}

void lock_replay_free(struct lock_replay *replay)
{
    model_destroy(replay->model);
    catalog_destroy(replay->catalog);
}

struct lock_counts lock_group_counts(const struct lock_group *group)
{
    struct lock_counts sum = {.handoff_ns = group->handoff_ns};
    ARRAY_FOR_EACH (site, &group->sites)
        lock_counts_add(&sum, &(*site)->counts);
    return sum;
}

struct lock_counts locks_totals(const struct locks *locks)
{
    struct lock_counts sum = {0};
    ARRAY_FOR_EACH (group, &locks->groups) {
        struct lock_counts counts = lock_group_counts(*group);
        lock_counts_add(&sum, &counts);
    }
    return sum;
}

struct lock_counts counts_of_stack(const struct locks *locks, uint32_t stack)
{
    struct lock_counts sum = {0};
    ARRAY_FOR_EACH (site, &locks->sites)
        if ((*site)->stack == stack)
            lock_counts_add(&sum, &(*site)->counts);
    return sum;
}
