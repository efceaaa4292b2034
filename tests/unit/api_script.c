#include "tests/unit/api_script.h"

#include "tests/unit/unit.h"
#include "tools/model/api_parts.h"
#include "tools/model/locks/locks.h"

struct event *api_script_add(struct api_script *script, struct event event)
{
    struct event *added = ARRAY_ADD(&script->events);
    *added = event;
    script->end_time = GREATER(script->end_time, event.time);
    return added;
}

uint64_t api_text(void)
{
    static const struct text text = {"text", 4};
    return (uintptr_t)&text;
}

static struct catalog *create_catalog(void)
{
    struct buffer block = {0}, body = {0};
    for (uint64_t id = 1; id <= API_NAMES; id++, body.size = 0) {
        PUT_NUMBERS(&body, id, 1, 'A' + id - 1);
        buffer_put_record(&block, DEFINE_NAME, &body);
    }
    for (uint64_t id = 1; id <= 2 * (uint64_t)API_NAMES; id++, body.size = 0) {
        PUT_NUMBERS(&body, id, (id - 1) % API_NAMES + 1, 0, 0, id, 0);
        buffer_put_record(&block, DEFINE_LOCATION, &body);
    }
    struct catalog *catalog = catalog_create();
    ck_assert(
        catalog_add(catalog, &(struct block){BLOCK_DEFINITIONS, block.bytes, .size = block.size}));
    buffer_free(&block);
    buffer_free(&body);
    return catalog;
}

struct model *api_model_create(const struct model_filter *filter)
{
    struct recording_info info = {.recorded = RECORD_ALL, .start_monotonic_ns = API_CLOCK_START};
    struct model *model = model_create(create_catalog(), &info, filter);
    model_attach(model, &locks_part);
    model_attach_api_parts(model);
    return model;
}

void api_model_run(struct model *model, const struct api_script *script, size_t first)
{
    model_apply(model, script->events.items + first, script->events.count - first);
    model_advance(model, script->end_time);
    model_finish(model);
}

struct model *api_replay(struct api_script *script, const struct model_filter *filter)
{
    struct model *model = api_model_create(filter);
    api_model_run(model, script, 0);
    ARRAY_FREE(&script->events);
    return model;
}

void api_model_destroy(struct model *model)
{
    struct catalog *catalog = (struct catalog *)model->catalog;
    model_destroy(model);
    catalog_destroy(catalog);
}
