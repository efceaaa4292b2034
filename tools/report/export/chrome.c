// Zones, frames, messages and GPU spans, and the names of processes and threads.
#include <string.h>

#include "tools/model/annotations/fibers.h"
#include "tools/model/annotations/gpu.h"
#include "tools/model/annotations/supplied.h"
#include "tools/model/zones/frames.h"
#include "tools/report/export/chrome_state.h"
#include "tools/report/export/counters.h"
#include "tools/report/labels.h"
#include "tools/report/report.h"
#include "tools/report/stack.h"
#include "tools/text/command_line.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { EVENTS_THAT_VIEWERS_MANAGE = 5000000 };

struct slice_owner *chrome_owner(struct chrome_export *export, enum owner_kind kind, uint32_t pid,
                                 uint64_t id, const char *name)
{
    uint64_t key = hash_combine(hash_word(map_pair_key(kind, pid)), id);
    struct slice_owner *owner = KEYED_GET(&export->owners, key);
    owner->kind = kind;
    owner->place.pid = pid;
    if (kind == OWNER_THREAD)
        owner->place.tid = (uint32_t)id;
    if (kind == OWNER_FIBER && !owner->place.tid)
        owner->place.tid = chrome_make_up_thread(&export->writer);
    if (name && (!owner->name || strcmp(name, owner->name) != 0)) {
        free(owner->name);
        owner->name = name_copy(name);
    }
    return owner;
}

static void put_location(struct json *json, const struct catalog *catalog, uint32_t location)
{
    struct catalog_location place = catalog_location(catalog, location);
    if (!place.file)
        return;
    char *text = string_format("%s:%u", catalog_name(catalog, place.file), place.line);
    json_string(json, "loc", text);
    free(text);
}

static void put_zone_arguments(struct json *json, struct analysis *analysis,
                               const struct zone_instance *zone)
{
    json_begin_object(json, "args");
    if (zone->text.length)
        json_text(json, "text", zone->text);
    if (zone->has_value)
        json_number(json, "value", zone->value);
    if (zone->costs.allocations) {
        json_number(json, "allocations", zone->costs.allocations);
        json_number(json, "allocated_bytes", zone->costs.allocated_bytes);
    }
    if (zone->costs.wait_ns)
        json_number(json, "wait_ns", zone->costs.wait_ns);
    if (zone->stack)
        json_string(json, "site", stack_site(analysis, zone->stack));
    if (!zone->whole)
        json_bool(json, "partial", true);
    json_end_object(json);
}

static bool name_matches(const struct chrome_export *export, uint32_t name)
{
    const struct analysis *analysis = export->analysis;
    return report_matches(&analysis->options, zones_name_text(analysis->catalog, name));
}

static void on_zone(void *context, const struct zone_instance *zone)
{
    struct chrome_export *export = context;
    struct analysis *analysis = export->analysis;
    if (!name_matches(export, zone->name) && !(zone->stack && stack_matches(analysis, zone->stack)))
        return;
    const struct model_process *process = zone->thread->process;
    const struct fibers *fibers = model_part(analysis->model, PART_FIBERS);
    const struct slice_owner *owner =
        zone->fiber ? chrome_owner(export, OWNER_FIBER, process->pid, zone->fiber,
                                   fibers_name(fibers, process, zone->fiber))
                    : chrome_thread(export, zone->thread);
    struct json *json =
        chrome_slice(&export->writer, "zone", zones_name_text(analysis->catalog, zone->name),
                     owner->place, zone->start, zone->end);
    put_location(json, analysis->catalog, zone->location);
    put_zone_arguments(json, analysis, zone);
    chrome_close(&export->writer);
}

static struct chrome_place take_lane(struct chrome_export *export, struct slice_owner *owner,
                                     uint64_t start, uint64_t end)
{
    return (struct chrome_place){owner->place.pid,
                                 chrome_take_lane(&export->writer, &owner->lanes, start, end)};
}

static void on_frame(void *context, const struct frame_instance *frame)
{
    struct chrome_export *export = context;
    const char *set = frames_set_name(export->analysis->catalog, frame->set);
    if (!report_matches(&export->analysis->options, set))
        return;
    struct slice_owner *owner =
        chrome_owner(export, OWNER_FRAMES, frame->thread->process->pid, frame->set, set);
    struct chrome_place place = take_lane(export, owner, frame->start, frame->end);
    struct json *json =
        chrome_slice(&export->writer, "frame", set, place, frame->start, frame->end);
    json_begin_object(json, "args");
    json_number(json, "number", frame->number);
    json_end_object(json);
    chrome_close(&export->writer);
    // Tracy's importer takes an instant with this word in its name for a frame mark.
    char *mark = string_format("frame %s", set);
    chrome_instant(&export->writer, "frame_mark", text_of(mark), place, frame->end);
    chrome_close(&export->writer);
    free(mark);
}

static void on_message(void *context, struct model_thread *thread, const struct event *event)
{
    struct chrome_export *export = context;
    if (!model_counts(export->analysis->model, thread) ||
        !report_matches_text(&export->analysis->options, *event->message.text))
        return;
    chrome_instant(&export->writer, "message", *event->message.text,
                   chrome_thread(export, thread)->place, event->time);
    chrome_close(&export->writer);
}

// Perfetto names a track by the event's name and the key of its value, and Tracy's importer by the
// key alone. So the key is the counter's own name, and the event's says whose it is.
static void on_counter(void *context, const struct counter_point *point)
{
    struct chrome_export *export = context;
    struct json *json =
        chrome_counter(&export->writer, point->group, point->process->pid, point->time);
    json_begin_object(json, "args");
    if (point->value.is_integer)
        json_signed(json, point->name, point->value.integer);
    else
        json_real(json, point->name, point->value.real);
    json_end_object(json);
    chrome_close(&export->writer);
}

static void on_gpu_span(void *context, const struct gpu_context *gpu, uint32_t location,
                        struct gpu_interval span)
{
    struct chrome_export *export = context;
    const struct model *model = export->analysis->model;
    int64_t from = supplied_trace_time(model, span.start),
            to = supplied_trace_time(model, span.end);
    if (to < 0 || to < from || !name_matches(export, zones_location_name(model->catalog, location)))
        return;
    uint64_t start = (uint64_t)GREATER(from, 0), end = (uint64_t)to;
    struct slice_owner *owner = chrome_owner(export, OWNER_GPU, gpu->process->pid, gpu->id,
                                             zones_name_text(model->catalog, gpu->name));
    const char *name =
        zones_name_text(model->catalog, zones_location_name(model->catalog, location));
    struct chrome_place place = take_lane(export, owner, start, end);
    put_location(chrome_slice(&export->writer, "gpu", name, place, start, end), model->catalog,
                 location);
    chrome_close(&export->writer);
}

static void finish_owner(struct chrome_writer *writer, struct slice_owner *owner)
{
    static const char *const contents[] = {[OWNER_THREAD] = "holds",
                                           [OWNER_FIBER] = "",
                                           [OWNER_FRAMES] = "frames",
                                           [OWNER_GPU] = "GPU",
                                           [OWNER_STATES] = "states"};
    char *name = owner->kind == OWNER_FIBER ? string_format("fiber %s", owner->name ?: "[unnamed]")
                 : owner->name              ? name_copy(owner->name)
                                            : thread_label(NULL, owner->place.tid);
    if (owner->place.tid)
        chrome_name(writer, "thread_name", owner->place, text_of(name));
    chrome_finish_lanes(writer, &owner->lanes, owner->place.pid, name, contents[owner->kind]);
    free(name);
    free(owner->name);
}

static void write_names(struct chrome_export *export)
{
    struct buffer room = {0};
    ARRAY_FOR_EACH (process, &export->analysis->model->processes)
        if ((*process)->selected)
            chrome_name(&export->writer, "process_name",
                        (struct chrome_place){(*process)->pid, (*process)->pid},
                        command_line_of((*process)->command, &room));
    buffer_free(&room);
    ARRAY_FOR_EACH (owner, &export->owners)
        finish_owner(&export->writer, owner);
    KEYED_FREE(&export->owners);
}

static void write_ending(struct chrome_export *export)
{
    struct analysis *analysis = export->analysis;
    struct json json = chrome_end_events(&export->writer);
    json_string(&json, "displayTimeUnit", "ns");
    json_begin_object(&json, "otherData");
    json_bool(&json, "complete", analysis->complete);
    json_bool(&json, "estimated", analysis->estimated);
    json_begin_array(&json, "warnings");
    analysis_warnings(analysis);
    ARRAY_FOR_EACH (warning, &analysis->warnings)
        json_string(&json, NULL, *warning);
    json_end_array(&json);
    json_end_object(&json);
    json_end_object(&json);
    fputc('\n', json.out);
    if (export->writer.events > EVENTS_THAT_VIEWERS_MANAGE)
        analysis_warn(analysis,
                      "The export has %s events, which may be too many for a viewer; "
                      "narrow it with --timespan or --holds blocking.",
                      human_count(export->writer.events).text);
}

void chrome_export(FILE *out, struct analysis *analysis, const struct chrome_settings *settings)
{
    struct chrome_export export = {analysis, .settings = settings};
    struct model *model = analysis->model;
    chrome_begin(&export.writer, out, model->filter.from);
    chrome_observe_locks(&export);
    struct counters counters = {analysis, on_counter, .context = &export};
    counters_observe(&counters);
    chrome_observe_threads(&export);
    zones_observe(model_attach(model, &zones_part),
                  &(struct zone_observer){&export, .ended = on_zone});
    model_attach(model, &fibers_part);
    frames_observe(model_attach(model, &frames_part),
                   &(struct frame_observer){&export, .ended = on_frame});
    model_subscribe(model, EVENT_MESSAGE, on_message, &export);
    struct gpu *gpu = model_attach(model, &gpu_part);
    gpu->observer = on_gpu_span;
    gpu->observer_context = &export;
    analysis_run(analysis);
    counters_finish(&counters);
    chrome_finish_threads(&export);
    write_names(&export);
    write_ending(&export);
}
