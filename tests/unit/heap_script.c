#include "tests/unit/heap_script.h"

#include <check.h>

#include "runtime/shared/base/hash.h"
#include "tools/model/memory/resident.h"

static struct catalog *create_catalog(void)
{
    const uint8_t definitions[] = {
        DEFINE_NAME, 3, SCRIPT_NAMES, 1, 'p', DEFINE_STACK, 3, SCRIPT_STACKS, SCRIPT_STACKS, 0,
    };
    struct catalog *catalog = catalog_create();
    ck_assert(
        catalog_add(catalog, &(struct block){.bytes = definitions, .size = sizeof definitions}));
    return catalog;
}

static void create_model(struct heap_script *script, const struct recording_info *info,
                         const struct model_filter *filter)
{
    script->model = model_create(script->catalog, info, filter);
    script->heap = model_attach(script->model, &heap_part);
    model_attach(script->model, &resident_part);
}

struct heap_script heap_script_create(const struct model_filter *filter, uint64_t sample_bytes)
{
    struct heap_script script = {.catalog = create_catalog()};
    struct recording_info info = {.mode = sample_bytes ? MODE_LIGHT : MODE_EXACT,
                                  .recorded = RECORD_ALL,
                                  .sample_bytes = sample_bytes};
    create_model(&script, &info, filter);
    return script;
}

struct heap_script heap_script_start(enum process_origin origin)
{
    struct heap_script script = heap_script_create(NULL, 0);
    heap_script_spawn(&script, 1, origin);
    return script;
}

void heap_script_finish(struct heap_script *script)
{
    model_finish(script->model);
    script->summary = heap_summarize(script->heap);
}

static void load_block(void *model, const struct block *block)
{
    ck_assert(model_load(model, block));
}

void heap_script_reload(struct heap_script *script, const struct model_filter *filter)
{
    struct model *old = script->model;
    create_model(script, &old->info, filter);
    model_save(old, load_block, script->model);
    model_destroy(old);
}

void heap_script_destroy(struct heap_script *script)
{
    heap_summary_destroy(script->summary);
    model_destroy(script->model);
    catalog_destroy(script->catalog);
}

void heap_script_play(struct heap_script *script, struct event event)
{
    event.time = script->time;
    event.process = script->process;
    script->time += 100;
    model_apply(script->model, &event, 1);
}

void heap_script_spawn(struct heap_script *script, uint32_t process, enum process_origin origin)
{
    struct text command = text_of("program");
    script->process = process;
    heap_script_play(
        script,
        (struct event){
            .type = EVENT_PROCESS_START,
            .detail = origin,
            .process_start = {.pid = 100 + process, .parent = process - 1, .command = &command},
        });
}

struct heap_site heap_script_site(const struct heap_script *script, uint32_t pool, uint32_t stack)
{
    ARRAY_FOR_EACH (site, &script->summary->sites)
        if (site->pool == pool && site->stack == stack)
            return *site;
    return (struct heap_site){0};
}

uint64_t heap_script_random(uint64_t *state, uint64_t limit)
{
    return hash_word(hash_word(++*state)) % limit;
}
