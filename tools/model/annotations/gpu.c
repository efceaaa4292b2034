#include "tools/model/annotations/gpu.h"

#include <math.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/annotations/supplied.h"
#include "tools/model/record_fields.h"

enum record_tag { RECORD_CONTEXT = 1, RECORD_ZONE = 2 };

// Spans may come in any order, but not so far out of it that they reach back over this many gaps.
enum { BUSY_INTERVALS = 1024 };

static struct gpu_context *context_of(struct gpu *gpu, const struct model_process *process,
                                      uint64_t id)
{
    struct gpu_context *context =
        KEYED_GET(&gpu->contexts, hash_combine(hash_word(process->id), id));
    context->process = process;
    context->id = id;
    return context;
}

static struct distribution *durations_of(struct gpu_context *context, uint32_t location)
{
    struct gpu_zone *zone = KEYED_GET(&context->zones, location);
    zone->location = location;
    return &zone->durations;
}

static bool ticks_to_ns(const struct gpu_clock *clock, uint64_t ticks, int64_t *nanoseconds)
{
    double exact = (double)(int64_t)ticks * clock->period_ns;
    if (!(clock->period_ns > 0) || !(fabs(exact) < 0x1p62))
        return false;
    *nanoseconds = llround(exact);
    return true;
}

static void on_context(void *state, struct model_thread *thread, const struct event *event)
{
    struct gpu *gpu = state;
    struct gpu_context *context = context_of(gpu, thread->process, event->gpu_context.context);
    context->name = (uint32_t)event->gpu_context.name;
    context->clock.period_ns = event->gpu_context.period_ns;
    context->clock.gpu_time = event->gpu_context.gpu_time;
    context->clock.time = supplied_time(gpu->model, event, 0);
}

static void on_calibration(void *state, struct model_thread *thread, const struct event *event)
{
    struct gpu *gpu = state;
    struct gpu_clock *clock =
        &context_of(gpu, thread->process, event->gpu_calibration.context)->clock;
    uint64_t time = supplied_time(gpu->model, event, event->gpu_calibration.clock_ns);
    int64_t expected;
    if (ticks_to_ns(clock, event->gpu_calibration.gpu_time - clock->gpu_time, &expected))
        clock->drift_ns =
            (int64_t)((uint64_t)clock->drift_ns + (uint64_t)expected - (time - clock->time));
    clock->gpu_time = event->gpu_calibration.gpu_time;
    clock->time = time;
    clock->calibrations++;
}

static void settle_older_half(struct gpu_context *context)
{
    struct gpu_interval *busy = context->busy.items;
    size_t settled = context->busy.count / 2;
    for (size_t index = 0; index < settled; index++)
        context->totals.settled_busy_ns += busy[index].end - busy[index].start;
    context->busy.count -= settled;
    memmove(busy, busy + settled, context->busy.count * sizeof *busy);
}

static void cover(struct gpu_context *context, struct gpu_interval span)
{
    size_t count = context->busy.count, after = count;
    struct gpu_interval *busy = ARRAY_EXTEND(&context->busy, count + 1);
    while (after && busy[after - 1].start > span.end)
        after--;
    size_t place = after;
    for (; place && busy[place - 1].end >= span.start; place--) {
        span.start = LESSER(span.start, busy[place - 1].start);
        span.end = GREATER(span.end, busy[place - 1].end);
    }
    memmove(busy + place + 1, busy + after, (count - after) * sizeof *busy);
    busy[place] = span;
    context->busy.count = place + 1 + count - after;
    if (context->busy.count >= 2 * (size_t)BUSY_INTERVALS)
        settle_older_half(context);
}

static void count_span(struct gpu_context *context, uint32_t location, struct gpu_interval span)
{
    struct gpu_totals *totals = &context->totals;
    totals->extent.start = totals->spans++ ? LESSER(totals->extent.start, span.start) : span.start;
    totals->extent.end = GREATER(totals->extent.end, span.end);
    distribution_add(durations_of(context, location), span.end - span.start);
    cover(context, span);
}

static void on_span(void *state, struct model_thread *thread, const struct event *event)
{
    struct gpu *gpu = state;
    if (!thread->selected || !thread->in_zone)
        return;
    struct gpu_context *context = context_of(gpu, thread->process, event->gpu_span.context);
    const struct gpu_clock *clock = &context->clock;
    int64_t offset, duration;
    if (!ticks_to_ns(clock, event->gpu_span.gpu_begin - clock->gpu_time, &offset) ||
        !ticks_to_ns(clock, event->gpu_span.gpu_end - event->gpu_span.gpu_begin, &duration) ||
        duration < 0) {
        context->totals.invalid_spans +=
            supplied_in_window(gpu->model, supplied_time(gpu->model, event, 0));
        return;
    }
    bool before_the_clock = offset < 0 && (uint64_t)-offset > clock->time;
    uint64_t start = before_the_clock ? 0 : clock->time + (uint64_t)offset;
    struct gpu_interval span = {start, start + (uint64_t)duration};
    if (!supplied_in_window(gpu->model, span.start))
        return;
    count_span(context, (uint32_t)event->gpu_span.location, span);
    if (gpu->observer)
        gpu->observer(gpu->observer_context, context, (uint32_t)event->gpu_span.location, span);
}

uint64_t gpu_busy_ns(const struct gpu_context *context)
{
    uint64_t busy_ns = context->totals.settled_busy_ns;
    ARRAY_FOR_EACH (interval, &context->busy)
        busy_ns += interval->end - interval->start;
    return busy_ns;
}

static struct gpu_context *context_field(struct fields *fields, struct gpu *gpu,
                                         const struct gpu_context *context)
{
    const struct model_process *process = fields_process(fields, context->process);
    return context_of(gpu, process, fields_number(fields, context->id));
}

static void context_fields(struct fields *fields, struct gpu *gpu, struct gpu_context *context)
{
    context = context_field(fields, gpu, context);
    fields_id(fields, &context->name, FIELD_NAME);
    FIELDS_WORDS(fields, &context->clock);
    if (!fields_keep_totals(fields))
        return;
    FIELDS_WORDS(fields, &context->totals);
    uint64_t count = fields_number(fields, context->busy.count);
    for (uint64_t index = 0; index < count && !fields_have_failed(fields); index++) {
        struct gpu_interval loaded = {0};
        FIELDS_WORDS(fields, fields->in ? &loaded : &context->busy.items[index]);
        if (fields->in)
            cover(context, loaded);
    }
}

static void zone_fields(struct fields *fields, struct gpu *gpu, struct gpu_context *context,
                        uint32_t location)
{
    context = context_field(fields, gpu, context);
    fields_id(fields, &location, FIELD_LOCATION);
    fields_distribution(fields, durations_of(context, location));
}

static void save(void *state)
{
    struct gpu *gpu = state;
    ARRAY_FOR_EACH (context, &gpu->contexts) {
        RECORD_SAVE(gpu->model, RECORD_CONTEXT, context_fields, gpu, context);
        ARRAY_FOR_EACH (zone, &context->zones)
            RECORD_SAVE(gpu->model, RECORD_ZONE, zone_fields, gpu, context, zone->location);
    }
}

static void load(void *state, struct cursor *record)
{
    struct gpu *gpu = state;
    struct fields fields = {.model = gpu->model, .in = record};
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_CONTEXT)
        context_fields(&fields, gpu, &(struct gpu_context){0});
    else if (tag == RECORD_ZONE && fields_keep_totals(&fields))
        zone_fields(&fields, gpu, &(struct gpu_context){0}, 0);
}

static void *create(struct model *model)
{
    struct gpu *gpu = memory_zeroed(1, sizeof *gpu);
    gpu->model = model;
    model_subscribe_late(model, EVENT_GPU_CONTEXT, on_context, gpu);
    model_subscribe_late(model, EVENT_GPU_CALIBRATION, on_calibration, gpu);
    model_subscribe_late(model, EVENT_GPU_SPAN, on_span, gpu);
    return gpu;
}

static void destroy(void *state)
{
    struct gpu *gpu = state;
    ARRAY_FOR_EACH (context, &gpu->contexts) {
        ARRAY_FOR_EACH (zone, &context->zones)
            distribution_free(&zone->durations);
        KEYED_FREE(&context->zones);
        ARRAY_FREE(&context->busy);
    }
    KEYED_FREE(&gpu->contexts);
    free(gpu);
}

const struct model_part gpu_part = {
    .id = PART_GPU, .create = create, .destroy = destroy, .save = save, .load = load};
