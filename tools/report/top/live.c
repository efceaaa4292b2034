#include "tools/report/top/live.h"

#include <string.h>

#include "tools/report/stack.h"

static bool take_symbols(void *context, const struct block *block)
{
    const struct live *live = context;
    return block->kind != BLOCK_SYMBOLS || symbols_add_block(live->analysis.symbols, block);
}

static void begin(struct live *live, const struct recording_info *info)
{
    struct catalog *catalog = catalog_create();
    live->replay = replay_create(catalog, info, NULL);
    live->replay->observer = (struct replay_observer){live, .other_block = take_symbols};
    struct model *model = live->replay->model;
    live->heap = model_attach(model, &heap_part);
    live->locks = model_attach(model, &locks_part);
    locks_ignore_order(live->locks);
    live->analysis = (struct analysis){
        .options.timespan.to = UINT64_MAX,
        .catalog = catalog,
        .model = model,
        // A download would freeze the screen, and make the collector give up on the feed.
        .symbols =
            symbols_create(catalog, &model->info, &(struct symbols_options){.offline = true}),
        .estimated = info->mode == MODE_LIGHT,
        .names = stack_names_create(),
    };
}

static void add_samples(struct live_history *history, uint64_t now, uint64_t bytes)
{
    if (now < history->next_time)
        return;
    uint64_t due = history->count ? (now - history->next_time) / LIVE_SAMPLE_NS + 1 : 1;
    size_t added = LESSER(due, LIVE_SAMPLES);
    size_t kept = LESSER(history->count, LIVE_SAMPLES - added);
    memmove(history->bytes, history->bytes + history->count - kept, kept * sizeof bytes);
    for (history->count = kept; history->count < kept + added; history->count++)
        history->bytes[history->count] = bytes;
    history->next_time = now - now % LIVE_SAMPLE_NS + LIVE_SAMPLE_NS;
}

void live_add_block(struct live *live, const struct block *block)
{
    struct recording_info info;
    struct schema schema;
    if (!live->replay) {
        if (block->kind == BLOCK_INFO && format_get_info(block, &info, &schema)) {
            begin(live, &info);
            replay_use_schema(live->replay, &schema);
        }
        return;
    }
    struct model *model = live->replay->model;
    if (block->kind == BLOCK_EVENTS && !live->has_events && live->lacks_history)
        model_mark_gap(model);
    replay_block(live->replay, block);
    if (block->kind != BLOCK_EVENTS)
        return;
    live->has_events = true;
    add_samples(&live->history, model->now, heap_live_bytes(live->heap, NULL));
}

bool live_has_reached(const struct live *live, uint64_t monotonic_ns)
{
    const struct model *model = live->analysis.model;
    return live->has_events && model->info.start_monotonic_ns + model->now >= monotonic_ns;
}

void live_free(struct live *live)
{
    if (live->replay) {
        struct catalog *catalog = live->replay->catalog;
        ARRAY_FOR_EACH (warning, &live->analysis.warnings)
            free(*warning);
        ARRAY_FREE(&live->analysis.warnings);
        stack_names_destroy(live->analysis.names);
        symbols_destroy(live->analysis.symbols);
        replay_destroy(live->replay);
        catalog_destroy(catalog);
    }
    *live = (struct live){0};
}
