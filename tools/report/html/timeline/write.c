// Writes a page_timeline as the page's data; script/base/data.js describes the result.
#include "runtime/shared/base/memory.h"
#include "tools/model/annotations/plots.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"
#include "tools/report/html/tables.h"
#include "tools/report/html/timeline/timeline.h"
#include "tools/report/labels.h"
#include "tools/text/message.h"

enum { MAX_LANES = 500 };

static const struct {
    const char *name;
    const char *figures[KEPT_FIGURES];
} kinds[SPAN_KINDS] = {
    [SPAN_WAIT] = {"wait", {"failed", "more_holders", "unfinished", "on_object"}},
    [SPAN_IDLE] = {"idle", {"failed", "more_holders", "unfinished", "on_object"}},
    [SPAN_HOLD] = {"hold", {"blocked_ns"}},
    [SPAN_ZONE] = {"zone", {"wait_ns", "allocations", "allocated_bytes", "depth"}},
    [SPAN_FRAME] = {"frame", {"number", "over_budget"}},
};

struct writing {
    struct page *page;
    const struct page_timeline *timeline;
    const struct lock_rows *locks;
    uint32_t *lane_numbers; // In the page, from 1; 0 for a lane that is left out.
};

static size_t shown_count(const struct writing *writing, enum span_kind kind)
{
    const struct longest *longest = &writing->timeline->spans[kind];
    return LESSER(longest->spans.count, page_limit(writing->page, longest->limit));
}

// The threads with the longest waits come first, and then those with the longest other spans.
static void choose_lanes(struct writing *writing)
{
    const struct page_timeline *timeline = writing->timeline;
    size_t room = page_limit(writing->page, MAX_LANES);
    for (int kind = 0; kind < SPAN_KINDS; kind++) {
        for (size_t index = 0; index < shown_count(writing, kind) && room; index++) {
            uint32_t *number =
                &writing->lane_numbers[timeline->spans[kind].spans.items[index].lane];
            room -= !*number;
            *number = 1;
        }
    }
    uint32_t next = 1;
    for (size_t lane = 0; lane < timeline->lanes.count; lane++) {
        if (!writing->lane_numbers[lane] && !room)
            continue;
        room -= !writing->lane_numbers[lane];
        writing->lane_numbers[lane] = next++;
    }
}

static void write_lanes(const struct writing *writing)
{
    struct json *json = &writing->page->json;
    json_number(json, "threads", writing->timeline->lanes.count);
    json_begin_array(json, "lanes");
    for (size_t index = 0; index < writing->timeline->lanes.count; index++) {
        const struct lane *lane = &writing->timeline->lanes.items[index];
        if (!writing->lane_numbers[index])
            continue;
        json_begin_object(json, NULL);
        json_number(json, "pid", lane->pid);
        json_number(json, "tid", lane->tid);
        json_string(json, "name", lane->name);
        for (size_t kind = 0; kind < COUNT_OF(lane->coverage); kind++)
            coverage_json(json, kinds[kind].name, &lane->coverage[kind]);
        lane_states_write(json, &lane->states);
        json_end_object(json);
    }
    json_end_array(json);
}

static const char *subject_name(const struct writing *writing, enum span_kind kind,
                                uint32_t subject)
{
    const struct catalog *catalog = writing->timeline->model->catalog;
    if (kind == SPAN_ZONE)
        return zones_name_text(catalog, subject);
    if (kind == SPAN_FRAME)
        return frames_set_name(catalog, subject);
    return lock_rows_name(writing->locks, writing->locks->locks->groups.items[subject]);
}

static uint64_t zone_string(const struct writing *writing, uint32_t location)
{
    const struct catalog *catalog = writing->timeline->model->catalog;
    if (!location)
        return 0;
    return page_string(writing->page,
                       zones_name_text(catalog, zones_location_name(catalog, location)));
}

static size_t figure_count(enum span_kind kind)
{
    size_t count = 0;
    while (count < KEPT_FIGURES && kinds[kind].figures[count])
        count++;
    return count;
}

static void write_span(const struct writing *writing, enum span_kind kind,
                       const struct kept_span *span)
{
    struct page *page = writing->page;
    struct analysis *analysis = writing->locks->analysis;
    struct json *json = &page->json;
    json_begin_array(json, NULL);
    json_number(json, NULL, writing->lane_numbers[span->lane] - 1);
    json_number(json, NULL, span->start);
    json_number(json, NULL, span->end - span->start);
    json_number(json, NULL, page_string(page, subject_name(writing, kind, span->subject)));
    json_number(json, NULL, page_stack(page, analysis, span->stack));
    json_number(json, NULL, zone_string(writing, span->zone));
    page_numbers(page, NULL, span->figures, figure_count(kind));
    explanation_write(page, analysis, &writing->timeline->explanations, span->explanation);
    for (size_t index = 0; index < span->blame_count; index++) {
        const struct kept_blame *blame = &span->blames[index];
        uint64_t stack = page_stack(page, analysis, blame->stack);
        uint64_t zone = zone_string(writing, blame->zone);
        PAGE_NUMBERS(page, NULL, blame->pid, blame->tid, stack, zone, blame->blocked_ns);
    }
    json_end_array(json);
}

static void write_spans(const struct writing *writing, enum span_kind kind)
{
    struct json *json = &writing->page->json;
    const struct longest *longest = &writing->timeline->spans[kind];
    json_begin_object(json, kinds[kind].name);
    json_number(json, "seen", longest->seen);
    json_begin_array(json, "figures");
    for (size_t index = 0; index < figure_count(kind); index++)
        json_string(json, NULL, kinds[kind].figures[index]);
    json_end_array(json);
    json_begin_array(json, "spans");
    for (size_t index = 0; index < shown_count(writing, kind); index++)
        if (writing->lane_numbers[longest->spans.items[index].lane])
            write_span(writing, kind, &longest->spans.items[index]);
    json_end_array(json);
    json_end_object(json);
}

static void write_curve(struct json *json, const char *name, const char *unit,
                        const struct curve *curve)
{
    json_begin_object(json, NULL);
    json_string(json, "name", name);
    json_string(json, "unit", unit);
    curve_json(json, curve);
    json_end_object(json);
}

static void write_curves(struct json *json, const struct page_timeline *timeline)
{
    const struct model *model = timeline->model;
    const struct plots *plots = model_part(model, PART_PLOTS);
    json_number(json, "plots_left_out",
                plots_all(plots)->count - LESSER(plots_all(plots)->count, (size_t)MAX_PLOTS));
    json_begin_array(json, "curves");
    if (model->info.recorded & RECORD_HEAP)
        write_curve(json, model->info.mode == MODE_LIGHT ? "Live heap (estimate)" : "Live heap",
                    "bytes", &timeline->live);
    write_curve(json, "Resident", "bytes", &timeline->resident);
    ARRAY_FOR_EACH (plot, &timeline->plots) {
        const char *name = catalog_name(model->catalog, plot->name);
        char *title = model->processes.count > 1 ? string_format("%.200s (%u)", name, plot->pid)
                                                 : string_format("%.200s", name);
        write_curve(json, title,
                    name_or_null(model->catalog, plots_settings(plots, plot->name).unit),
                    &plot->curve);
        free(title);
    }
    json_end_array(json);
}

void page_timeline_write(struct page *page, const struct page_timeline *timeline,
                         const struct lock_rows *locks)
{
    struct writing writing = {page, timeline, locks,
                              memory_zeroed(timeline->lanes.count, sizeof(uint32_t))};
    choose_lanes(&writing);
    json_begin_object(&page->json, "timeline");
    json_number(&page->json, "events_from", timeline->model->checkpoint_time);
    write_lanes(&writing);
    for (int kind = 0; kind < SPAN_KINDS; kind++)
        write_spans(&writing, kind);
    write_curves(&page->json, timeline);
    json_end_object(&page->json);
    free(writing.lane_numbers);
}
