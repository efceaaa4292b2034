#include "tools/model/annotations/samples.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/annotations/supplied.h"
#include "tools/model/record_fields.h"

enum record_tag { RECORD_SITE = 1 };

struct samples {
    struct model *model;
    sample_kind_list kinds;
};

static void add(struct samples *samples, bool hardware, uint32_t name, struct sample_site added)
{
    struct sample_kind *kind = KEYED_GET(&samples->kinds, map_pair_key(hardware, name));
    kind->name = name;
    kind->hardware = hardware;
    kind->count += added.count;
    kind->weight += added.weight;
    struct sample_site *site = KEYED_GET(&kind->sites, added.stack);
    site->stack = added.stack;
    site->count += added.count;
    site->weight += added.weight;
}

static bool thread_passes(struct model *model, const struct model_thread *sender, uint32_t tid)
{
    if (!model->filter.thread && !model->filter.zone)
        return sender->process->selected;
    const struct model_thread *sampled =
        tid ? model_thread(model, sender->process->id, tid) : sender;
    return sampled->selected && sampled->in_zone;
}

// Both events have the same fields.
static void on_sample(void *state, struct model_thread *thread, const struct event *event)
{
    struct samples *samples = state;
    struct model *model = samples->model;
    if (supplied_in_window(model, supplied_time(model, event, event->sample.clock_ns)) &&
        thread_passes(model, thread, (uint32_t)event->sample.tid))
        add(samples, event->type == EVENT_HARDWARE_SAMPLE, (uint32_t)event->sample.kind,
            (struct sample_site){(uint32_t)event->sample.stack, 1, event->sample.weight});
}

static void site_fields(struct fields *fields, struct sample_kind *kind, struct sample_site *site)
{
    FIELDS_NUMBER(fields, kind->hardware);
    fields_id(fields, &kind->name, FIELD_NAME);
    fields_id(fields, &site->stack, FIELD_STACK);
    FIELDS_NUMBER(fields, site->count);
    FIELDS_NUMBER(fields, site->weight);
}

static void save(void *state)
{
    struct samples *samples = state;
    ARRAY_FOR_EACH (kind, &samples->kinds)
        ARRAY_FOR_EACH (site, &kind->sites)
            RECORD_SAVE(samples->model, RECORD_SITE, site_fields, kind, site);
}

static void load(void *state, struct cursor *record)
{
    struct samples *samples = state;
    if (cursor_number(record) != RECORD_SITE || !model_checkpoint_counts(samples->model))
        return;
    struct sample_kind kind = {0};
    struct sample_site site = {0};
    site_fields(&(struct fields){.model = samples->model, .in = record}, &kind, &site);
    add(samples, kind.hardware, kind.name, site);
}

static void *create(struct model *model)
{
    struct samples *samples = memory_zeroed(1, sizeof *samples);
    samples->model = model;
    model_subscribe_late(model, EVENT_SAMPLE, on_sample, samples);
    model_subscribe_late(model, EVENT_HARDWARE_SAMPLE, on_sample, samples);
    return samples;
}

static void destroy(void *state)
{
    struct samples *samples = state;
    ARRAY_FOR_EACH (kind, &samples->kinds)
        KEYED_FREE(&kind->sites);
    KEYED_FREE(&samples->kinds);
    free(samples);
}

const struct model_part samples_part = {
    .id = PART_SAMPLES, .create = create, .destroy = destroy, .save = save, .load = load};

const sample_kind_list *samples_kinds(const struct samples *samples)
{
    return &samples->kinds;
}

const char *samples_kind_name(const struct catalog *catalog, const struct sample_kind *kind)
{
    const char *name = catalog_name(catalog, kind->name);
    return *name ? name : "default";
}
