#include "tools/report/export/pprof.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/keyed.h"
#include "tools/model/zones/zones.h"
#include "tools/report/export/pprof_message.h"
#include "tools/report/labels.h"
#include "tools/report/metrics/weights.h"

struct sample {
    struct weighted_stack where;
    uint64_t values[PPROF_MAX_VALUES];
};

struct exporting {
    struct analysis *analysis;
    const struct pprof_settings *settings;
    struct pprof_type types[PPROF_MAX_VALUES];
    size_t type_count, default_type;
    KEYED(struct sample) samples;
    struct weights weights[PPROF_MAX_VALUES]; // They own the samples' labels.
};

static uint64_t key_of(const struct weighted_stack *weighted)
{
    uint64_t key = (uint64_t)weighted->zone_node << 32 | weighted->stack;
    for (size_t index = 0; index < METRIC_LABELS; index++)
        if (weighted->labels[index])
            key = hash_bytes(key, weighted->labels[index], strlen(weighted->labels[index]));
    return key;
}

static void add_metric(struct exporting *exporting, const struct metric *metric)
{
    if (metric->count_type)
        exporting->types[exporting->type_count++] =
            (struct pprof_type){metric->count_type, "count"};
    size_t place = exporting->type_count++;
    exporting->types[place] =
        (struct pprof_type){metric->weight_type, unit_of(metric->figure.name)->name};
    if (metric == exporting->settings->metric)
        exporting->default_type = place;
    exporting->weights[place] =
        weights_collect(exporting->analysis, metric, exporting->settings->subset);
    ARRAY_FOR_EACH (weighted, &exporting->weights[place].stacks) {
        struct sample *sample = KEYED_GET(&exporting->samples, key_of(weighted));
        sample->where = *weighted;
        sample->values[place] += weighted->weight;
        if (metric->count_type)
            sample->values[place - 1] += weighted->count;
    }
}

static void add_zone_path(struct pprof_message *profile, const struct analysis *analysis,
                          uint32_t id)
{
    const struct zones *zones = model_part(analysis->model, PART_ZONES);
    for (; id; id = zones_node(zones, id)->parent) {
        const struct zone_node *node = zones_node(zones, id);
        struct catalog_location place = catalog_location(analysis->catalog, node->location);
        pprof_add_frame(profile, zones_name_text(analysis->catalog, node->name),
                        name_or_null(analysis->catalog, place.file), place.line);
    }
}

static void write_sample(struct pprof_message *profile, const struct exporting *exporting,
                         const struct sample *sample)
{
    const struct pprof_settings *settings = exporting->settings;
    const struct metric_source *source = settings->metric->source;
    if (sample->where.zone_node)
        add_zone_path(profile, exporting->analysis, sample->where.zone_node);
    else
        pprof_add_stack(profile, sample->where.stack);
    for (size_t index = 0; index < METRIC_LABELS; index++)
        if (sample->where.labels[index])
            pprof_add_label(profile, source->labels[index], sample->where.labels[index]);
    // Go's heap profile gives the mean size, and begins with the allocations and their bytes.
    if (source == &heap_source && settings->metric->profile && sample->values[0])
        pprof_add_bytes_label(profile, sample->values[1] / sample->values[0]);
    for (size_t index = 0; index < settings->labels.count; index++) {
        const char *label = settings->labels.items[index], *equals = strchr(label, '=');
        char *key = memory_copy_text(label, (size_t)(equals - label));
        pprof_add_label(profile, key, equals + 1);
        free(key);
    }
    pprof_end_sample(profile, sample->values);
}

void pprof_export(FILE *out, struct analysis *analysis, const struct pprof_settings *settings)
{
    const struct metric *chosen = settings->metric;
    struct exporting exporting = {analysis, .settings = settings};
    METRICS_FOR_EACH (metric)
        if (metric == chosen ||
            (chosen->profile && strcmp(metric->profile ?: "", chosen->profile) == 0))
            add_metric(&exporting, metric);
    bool is_of_heap = chosen->source == &heap_source;
    struct pprof_message *profile =
        pprof_create(analysis, exporting.types, exporting.default_type,
                     is_of_heap ? (struct pprof_type){"space", "bytes"} : exporting.types[0],
                     is_of_heap && analysis->estimated ? analysis->model->info.sample_bytes : 1);
    ARRAY_FOR_EACH (sample, &exporting.samples)
        write_sample(profile, &exporting, sample);
    if (!exporting.samples.count)
        weights_warn_of_empty(analysis, chosen, "profile");
    analysis_warnings(analysis);
    ARRAY_FOR_EACH (warning, &analysis->warnings)
        pprof_comment(profile, *warning);
    pprof_finish(profile, out);
    KEYED_FREE(&exporting.samples);
    for (size_t index = 0; index < PPROF_MAX_VALUES; index++)
        weights_free(&exporting.weights[index]);
}
