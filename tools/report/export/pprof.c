#include "tools/report/export/pprof.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/keyed.h"
#include "tools/model/zones/zones.h"
#include "tools/report/export/pprof_message.h"
#include "tools/report/flame/weights.h"
#include "tools/report/labels.h"
#include "tools/report/locks/rows.h"
#include "tools/report/stack.h"

// Where Go's profiles have a counterpart, the types are the same, since stores know those.
#define HEAP_TYPES                                                                        \
    {                                                                                     \
        {"alloc_objects", "count"}, {"alloc_space", "bytes"}, {"inuse_objects", "count"}, \
        {                                                                                 \
            "inuse_space", "bytes"                                                        \
        }                                                                                 \
    }
enum { ALLOC_OBJECTS, ALLOC_SPACE, INUSE_OBJECTS, INUSE_SPACE };

static const struct layout {
    struct pprof_type types[PPROF_MAX_VALUES];
    size_t default_type;
} layouts[METRIC_COUNT] = {
    [METRIC_ALLOCATIONS] = {HEAP_TYPES, ALLOC_OBJECTS},
    [METRIC_ALLOCATED_BYTES] = {HEAP_TYPES, ALLOC_SPACE},
    [METRIC_LEAKED_BYTES] = {HEAP_TYPES, INUSE_SPACE},
    [METRIC_PEAK_BYTES] = {{{"peak_space", "bytes"}}, 0},
    [METRIC_TEMPORARY_ALLOCATIONS] = {{{"temporary_objects", "count"}}, 0},
    [METRIC_WAIT_NS] = {{{"contentions", "count"}, {"delay", "nanoseconds"}}, 1},
    [METRIC_BLOCKED_NS] = {{{"contentions", "count"}, {"delay", "nanoseconds"}}, 1},
    [METRIC_HOLD_NS] = {{{"holds", "count"}, {"hold", "nanoseconds"}}, 1},
    [METRIC_ZONE_NS] = {{{"zones", "count"}, {"wall", "nanoseconds"}}, 1},
    [METRIC_SAMPLES] = {{{"samples", "count"}, {"weight", "count"}}, 1},
};

struct exporting {
    struct analysis *analysis;
    const struct pprof_settings *settings;
    struct pprof_message *profile;
    bool has_samples;
};

static void end_sample(struct exporting *exporting, const uint64_t *values)
{
    const struct string_list *labels = &exporting->settings->labels;
    for (size_t index = 0; index < labels->count; index++) {
        const char *label = labels->items[index], *equals = strchr(label, '=');
        char *key = memory_copy_text(label, (size_t)(equals - label));
        pprof_add_label(exporting->profile, key, equals + 1);
        free(key);
    }
    pprof_end_sample(exporting->profile, values);
    exporting->has_samples = true;
}

struct heap_sample {
    uint32_t stack;
    uint64_t values[PPROF_MAX_VALUES];
};

static void add_heap_samples(struct exporting *exporting)
{
    static const struct {
        enum metric metric;
        size_t value;
    } sources[] = {{METRIC_ALLOCATIONS, ALLOC_OBJECTS},
                   {METRIC_ALLOCATED_BYTES, ALLOC_SPACE},
                   {METRIC_LEAKED_BYTES, INUSE_SPACE}};
    const char *pool = exporting->settings->subset;
    KEYED(struct heap_sample) samples = {0};
    for (size_t index = 0; index < COUNT_OF(sources); index++) {
        struct weights weights = weights_collect(exporting->analysis, sources[index].metric, pool);
        ARRAY_FOR_EACH (weighted, &weights.stacks) {
            struct heap_sample *sample = KEYED_GET(&samples, weighted->stack);
            sample->stack = weighted->stack;
            sample->values[sources[index].value] += weighted->weight;
            sample->values[INUSE_OBJECTS] +=
                sources[index].value == INUSE_SPACE ? weighted->count : 0;
        }
        weights_free(&weights);
    }
    ARRAY_FOR_EACH (sample, &samples) {
        pprof_add_stack(exporting->profile, sample->stack);
        pprof_add_label(exporting->profile, "pool", pool ?: "malloc");
        if (sample->values[ALLOC_OBJECTS])
            pprof_add_bytes_label(exporting->profile,
                                  sample->values[ALLOC_SPACE] / sample->values[ALLOC_OBJECTS]);
        end_sample(exporting, sample->values);
    }
    KEYED_FREE(&samples);
}

static void add_lock_sample(struct exporting *exporting, const struct lock_row *row,
                            const struct lock_use *use)
{
    enum metric metric = exporting->settings->metric;
    const struct lock_counts *counts = &use->counts;
    uint64_t waits[] = {counts->contended, counts->wait_ns};
    uint64_t holds[] = {counts->acquisitions, counts->hold_ns};
    uint64_t blame[] = {counts->blocking_holds, counts->blocked_ns};
    const uint64_t *values = metric == METRIC_WAIT_NS   ? waits
                             : metric == METRIC_HOLD_NS ? holds
                                                        : blame;
    if (!(values[0] || values[1]) || !(report_matches(&exporting->analysis->options, row->name) ||
                                       stack_matches(exporting->analysis, use->stack)))
        return;
    pprof_add_stack(exporting->profile, use->stack);
    pprof_add_label(exporting->profile, "lock", row->name);
    pprof_add_label(exporting->profile, "lock_kind", row->kind);
    end_sample(exporting, values);
}

static void add_lock_samples(struct exporting *exporting)
{
    struct lock_rows *rows = lock_rows_create(exporting->analysis);
    ARRAY_FOR_EACH (row, &rows->list)
        ARRAY_FOR_EACH (use, exporting->settings->metric == METRIC_WAIT_NS ? &row->waiters
                                                                           : &row->holders)
            add_lock_sample(exporting, row, use);
    lock_rows_destroy(rows);
}

static void add_zone_path(struct exporting *exporting, uint32_t id)
{
    const struct catalog *catalog = exporting->analysis->catalog;
    const struct zones *zones = model_part(exporting->analysis->model, PART_ZONES);
    for (; id; id = zones_node(zones, id)->parent) {
        const struct zone_node *node = zones_node(zones, id);
        struct catalog_location place = catalog_location(catalog, node->location);
        pprof_add_frame(exporting->profile, zones_name_text(catalog, node->name),
                        name_or_null(catalog, place.file), place.line);
    }
}

static void add_weighted_samples(struct exporting *exporting)
{
    const struct pprof_settings *settings = exporting->settings;
    struct weights weights =
        weights_collect(exporting->analysis, settings->metric, settings->subset);
    ARRAY_FOR_EACH (weighted, &weights.stacks) {
        if (weighted->zone_node)
            add_zone_path(exporting, weighted->zone_node);
        else
            pprof_add_stack(exporting->profile, weighted->stack);
        if (metric_is_of_heap(settings->metric))
            pprof_add_label(exporting->profile, "pool", settings->subset ?: "malloc");
        else if (weighted->root ?: settings->subset)
            pprof_add_label(exporting->profile, "kind", weighted->root ?: settings->subset);
        uint64_t values[] = {weighted->count, weighted->weight};
        end_sample(exporting, values + 1 - layouts[settings->metric].default_type);
    }
    weights_free(&weights);
}

void pprof_export(FILE *out, struct analysis *analysis, const struct pprof_settings *settings)
{
    enum metric metric = settings->metric;
    const struct layout *layout = &layouts[metric];
    bool is_of_heap = metric_is_of_heap(metric);
    weights_attach(analysis, metric);
    analysis_run(analysis);
    struct exporting exporting = {
        analysis, settings,
        .profile = pprof_create(
            analysis, layout->types, layout->default_type,
            is_of_heap ? (struct pprof_type){"space", "bytes"} : layout->types[0],
            is_of_heap && analysis->estimated ? analysis->model->info.sample_bytes : 1)};
    if (layout->types[INUSE_SPACE].name)
        add_heap_samples(&exporting);
    else if (metric == METRIC_WAIT_NS || metric == METRIC_HOLD_NS || metric == METRIC_BLOCKED_NS)
        add_lock_samples(&exporting);
    else
        add_weighted_samples(&exporting);
    if (!exporting.has_samples) {
        weights_warn_if_left_out(analysis, settings->metric);
        analysis_warn(
            analysis,
            "The profile is empty: nothing in the trace, or within the filters, has any %s.",
            metric_descriptions[metric].name);
    }
    analysis_warnings(analysis);
    ARRAY_FOR_EACH (warning, &analysis->warnings)
        pprof_comment(exporting.profile, *warning);
    pprof_finish(exporting.profile, out);
}
