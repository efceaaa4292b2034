// The parts of the API on random histories: checkpoints, sums that must agree, and bounded memory.
#include <stdio.h>
#include <string.h>

#include "tests/unit/api_script.h"
#include "tests/unit/unit.h"
#include "tools/model/annotations/fibers.h"
#include "tools/model/annotations/gpu.h"
#include "tools/model/annotations/messages.h"
#include "tools/model/annotations/plots.h"
#include "tools/model/annotations/samples.h"
#include "tools/model/annotations/system.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/groups.h"

enum { HISTORIES = 40, EVENTS = 1500, CUTS = 4, THREADS = 3, BUDGET_NS = 300 };

static uint64_t below(uint64_t *seed, uint64_t limit)
{
    *seed = hash_word(*seed + 1);
    return *seed % limit;
}

static uint64_t random_field(uint64_t *seed, const struct field_description *field, uint64_t time)
{
    uint64_t bits;
    double real = (double)below(seed, 40) / 4;
    memcpy(&bits, &real, sizeof bits);
    if (field->kind == FIELD_TEXT)
        return api_text();
    if (field->kind == FIELD_REAL)
        return bits;
    if (field->kind == FIELD_STACK || strcmp(field->name, "error") == 0)
        return 0;
    if (strcmp(field->name, "clock_ns") == 0)
        return API_CLOCK_START + time - below(seed, 50);
    if (strncmp(field->name, "gpu_", 4) == 0)
        return time + below(seed, 50);
    return below(seed, 4);
}

// Any events of the API in any order, among allocations and waits.
static struct api_script random_history(uint64_t seed)
{
    static const enum event_type frequent[] = {EVENT_ZONE_BEGIN, EVENT_ZONE_BEGIN, EVENT_ZONE_END,
                                               EVENT_ZONE_END,   EVENT_ALLOC,      EVENT_LOCK_WAIT};
    struct api_script script = {0};
    bool is_waiting[THREADS + 1] = {0};
    for (uint64_t time = 1; script.events.count < EVENTS; time += below(&seed, 20)) {
        struct event event = {time, 1, (uint32_t)below(&seed, THREADS) + 1, .type = 0};
        event.type = below(&seed, 2) ? frequent[below(&seed, COUNT_OF(frequent))]
                                     : EVENT_ZONE_BEGIN +
                                           below(&seed, EVENT_SYSTEM_POWER - EVENT_ZONE_BEGIN + 1);
        if (is_waiting[event.thread])
            event.type = EVENT_LOCK_WAIT_END;
        const struct event_description *description = &event_descriptions[event.type];
        if (!description->name)
            continue;
        is_waiting[event.thread] = event.type == EVENT_LOCK_WAIT;
        event.detail = event.type == EVENT_FRAME ? (uint8_t)below(&seed, 3) : 0;
        for (unsigned index = 0; index < description->field_count; index++)
            event.fields[index] =
                description->fields[index].kind == FIELD_ADDRESS
                    ? 16 * (event.type == EVENT_ALLOC ? script.events.count + 9 : 1)
                    : random_field(&seed, &description->fields[index], time);
        api_script_add(&script, event);
    }
    return script;
}

#define PUT_BYTES(out, value) buffer_append(out, value, sizeof *(value))

static void describe_durations(struct buffer *out, const struct distribution *durations)
{
    PUT_NUMBERS(out, durations->count, durations->sum, distribution_percentile(durations, 50),
                distribution_percentile(durations, 99));
}

static void describe_zones(struct buffer *out, const struct model *model)
{
    const struct zones *zones = model_part(model, PART_ZONES);
    for (uint32_t id = 1; id < zones_node_count(zones); id++) {
        const struct zone_node *node = zones_node(zones, id);
        PUT_NUMBERS(out, node->parent, node->location, node->name);
        PUT_BYTES(out, &node->totals);
        describe_durations(out, &node->durations);
    }
    for (uint64_t location = 0; location <= API_NAMES; location++)
        PUT_NUMBERS(out, map_get(zones_stray_ends(zones), location));
    ARRAY_FOR_EACH (set, frames_sets(model_part(model, PART_FRAMES))) {
        PUT_NUMBERS(out, set->name, set->over_budget, set->unbalanced);
        describe_durations(out, &set->durations);
    }
    fiber_list fibers = fibers_list(model_part(model, PART_FIBERS));
    ARRAY_FOR_EACH (fiber, &fibers) {
        PUT_NUMBERS(out, (*fiber)->id, (uint64_t)(*fiber)->group);
        buffer_put_text(out, text_of((*fiber)->name));
        PUT_BYTES(out, &(*fiber)->totals);
    }
    ARRAY_FREE(&fibers);
}

static void describe_marks(struct buffer *out, const struct model *model)
{
    const struct plots *plots = model_part(model, PART_PLOTS);
    ARRAY_FOR_EACH (plot, plots_all(plots)) {
        double values[] = {plot->first.real, plot->last.real, plot->least.real, plot->most.real,
                           plot->mean};
        PUT_NUMBERS(out, plot->name, plot->count, plots_settings(plots, plot->name).unit);
        PUT_BYTES(out, &values);
    }
    const struct messages *messages = model_part(model, PART_MESSAGES);
    PUT_NUMBERS(out, messages->count, messages->app_info.count);
    ARRAY_FOR_EACH (kind, samples_kinds(model_part(model, PART_SAMPLES)))
        PUT_NUMBERS(out, kind->name, kind->hardware, kind->count, kind->weight, kind->sites.count);
}

#define DESCRIBE_ITEMS(out, table) \
    ARRAY_FOR_EACH (item, table)   \
    PUT_BYTES(out, item)

static void describe_machine(struct buffer *out, const struct model *model)
{
    const struct gpu *gpu = model_part(model, PART_GPU);
    ARRAY_FOR_EACH (context, &gpu->contexts) {
        PUT_NUMBERS(out, context->id, context->name, gpu_busy_ns(context));
        PUT_BYTES(out, &context->clock);
        PUT_BYTES(out, &context->totals);
        ARRAY_FOR_EACH (zone, &context->zones)
            describe_durations(out, &zone->durations);
    }
    const struct system *system = model_part(model, PART_SYSTEM);
    DESCRIBE_ITEMS(out, &system->cpus);
    DESCRIBE_ITEMS(out, &system->threads);
    DESCRIBE_ITEMS(out, &system->reasons);
    DESCRIBE_ITEMS(out, &system->wakers);
    DESCRIBE_ITEMS(out, &system->domains);
    PUT_BYTES(out, &system->load);
}

struct outcome {
    uint64_t from; // Instances that end later are described.
    struct buffer bytes;
    uint64_t instances; // A sum of hashes, since those that are left open end in no fixed order.
};

static void describe_instance(void *context, const struct zone_instance *zone)
{
    struct outcome *outcome = context;
    uint64_t numbers[] = {zone->name,  zone->fiber, zone->start,       zone->self_ns,
                          zone->value, zone->color, zone->text.length, zone->thread->tid};
    if (zone->end > outcome->from)
        outcome->instances += hash_bytes(0, numbers, sizeof numbers);
}

static void load_block(void *model, const struct block *block)
{
    ck_assert(model_load(model, block));
}

// The events before `cut` reach the model through a checkpoint.
static struct outcome outcome_of(const struct api_script *script, size_t cut, uint64_t from)
{
    struct outcome outcome = {.from = from};
    struct model *model = api_model_create(NULL);
    frames_set_budget(model_part(model, PART_FRAMES), BUDGET_NS);
    zones_observe(model_part(model, PART_ZONES),
                  &(struct zone_observer){&outcome, .ended = describe_instance});
    if (cut) {
        struct model *earlier = api_model_create(NULL);
        model_apply(earlier, script->events.items, cut);
        model_save(earlier, load_block, model);
        api_model_destroy(earlier);
    }
    api_model_run(model, script, cut);
    describe_zones(&outcome.bytes, model);
    describe_marks(&outcome.bytes, model);
    describe_machine(&outcome.bytes, model);
    api_model_destroy(model);
    return outcome;
}

START_TEST(checkpoint_plus_tail_equals_a_full_replay)
{
    uint64_t seed = (uint64_t)_i;
    struct api_script script = random_history(seed);
    for (int round = 0; round < CUTS; round++) {
        size_t cut = 1 + below(&seed, EVENTS - 1);
        uint64_t from = script.events.items[cut].time;
        struct outcome whole = outcome_of(&script, 0, from),
                       pieced = outcome_of(&script, cut, from);
        ck_assert_uint_eq(whole.instances, pieced.instances);
        ck_assert_uint_eq(whole.bytes.size, pieced.bytes.size);
        ck_assert_msg(memcmp(whole.bytes.bytes, pieced.bytes.bytes, whole.bytes.size) == 0,
                      "cut at %zu", cut);
        buffer_free(&whole.bytes);
        buffer_free(&pieced.bytes);
    }
    ARRAY_FREE(&script.events);
}

static struct zone_totals self_sums(uint64_t seed, uint64_t from, uint64_t to)
{
    struct api_script script = random_history(seed);
    struct model *model = api_replay(&script, &(struct model_filter){from, .to = to});
    const struct zones *zones = model_part(model, PART_ZONES);
    struct zone_totals sums = {0};
    for (uint32_t id = 1; id < zones_node_count(zones); id++) {
        const struct zone_node *node = zones_node(zones, id);
        sums.self_ns += node->totals.self_ns;
        sums.self_costs = zone_costs_plus(sums.self_costs, node->totals.self_costs);
        sums.total_ns += node->parent ? 0 : node->totals.total_ns;
    }
    api_model_destroy(model);
    ck_assert_uint_eq(sums.self_ns, sums.total_ns);
    return sums;
}

START_TEST(two_windows_add_up_to_the_whole)
{
    uint64_t seed = (uint64_t)_i, middle = 1000 + 200 * seed;
    struct zone_totals whole = self_sums(seed, 0, UINT64_MAX);
    struct zone_totals before = self_sums(seed, 0, middle),
                       after = self_sums(seed, middle, UINT64_MAX);
    ck_assert_uint_gt(whole.self_costs.wait_ns, 0);
    ck_assert_uint_eq(before.self_ns + after.self_ns, whole.self_ns);
    ck_assert_uint_eq(before.self_costs.wait_ns + after.self_costs.wait_ns,
                      whole.self_costs.wait_ns);
}

START_TEST(a_fiber_for_each_request_takes_bounded_memory)
{
    enum { REQUESTS = 10000 };
    struct api_script script = {0};
    for (uint64_t fiber = 1; fiber <= REQUESTS; fiber++) {
        API_ADD(&script, script.end_time, 1, FIBER_ENTER, fiber);
        API_ADD(&script, script.end_time + (fiber == 7 ? 101 : 1), 1, FIBER_END, fiber);
    }
    struct model *model = api_replay(&script, NULL);
    const struct fibers *fibers = model_part(model, PART_FIBERS);
    ck_assert_uint_lt(fibers->ended.count, 2 * (size_t)FIBERS_KEPT_AFTER_END);
    ck_assert_uint_eq(fibers->ended.count + fibers->others, REQUESTS);
    ck_assert_uint_eq(fibers->ended.items[0]->id, 7);
    ck_assert_uint_eq(fibers->others_totals.running_ns, fibers->others);
    api_model_destroy(model);
}

static void add_size(void *size, const struct block *block)
{
    *(size_t *)size += block->size;
}

static size_t checkpoint_bytes_after(uint32_t processes)
{
    struct api_script script = {0};
    for (uint32_t process = 1; process <= processes; process++) {
        API_ADD(&script, 1, 1, FRAME, 0)->process = process;
        API_ADD(&script, 1, 0, PROCESS_END, 0)->process = process;
    }
    struct model *model = api_model_create(NULL);
    size_t size = 0;
    model_forget_old_processes(model);
    model_apply(model, script.events.items, script.events.count);
    model_save(model, add_size, &size);
    api_model_destroy(model);
    ARRAY_FREE(&script.events);
    return size;
}

START_TEST(a_process_for_each_frame_leaves_a_bounded_checkpoint)
{
    size_t early = checkpoint_bytes_after(4 * MODEL_ENDED_PROCESSES);
    ck_assert_uint_le(checkpoint_bytes_after(12 * MODEL_ENDED_PROCESSES), early + early / 100);
}

START_TEST(the_outline_of_a_long_plot_is_bounded_and_keeps_its_spike)
{
    enum { POINTS = 20000 };
    struct api_script script = {0};
    for (uint64_t point = 0; point < POINTS; point++)
        API_ADD(&script, point * 37, 1, PLOT_INTEGER, 1, point == 12345 ? 999 : point % 10);
    struct model *model = api_replay(&script, NULL);
    const struct plot *plot = plots_all(model_part(model, PART_PLOTS))->items;
    uint64_t points = 0, spikes = 0;
    ARRAY_FOR_EACH (span, &plot->spans) {
        points += span->count;
        spikes += span->most == 999;
    }
    ck_assert_uint_le(plot->spans.count, PLOT_MAX_SPANS);
    ck_assert_uint_ge(plot->spans.count, PLOT_MAX_SPANS / 4);
    ck_assert_uint_eq(points, POINTS);
    ck_assert_uint_eq(spikes, 1);
    api_model_destroy(model);
}

UNIT_SUITE(api_parts)
{
    tcase_add_loop_test(tests, checkpoint_plus_tail_equals_a_full_replay, 0, HISTORIES);
    tcase_add_loop_test(tests, two_windows_add_up_to_the_whole, 0, HISTORIES);
    tcase_add_test(tests, a_fiber_for_each_request_takes_bounded_memory);
    tcase_add_test(tests, a_process_for_each_frame_leaves_a_bounded_checkpoint);
    tcase_add_test(tests, the_outline_of_a_long_plot_is_bounded_and_keeps_its_spike);
}
