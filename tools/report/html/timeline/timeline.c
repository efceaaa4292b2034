#include "tools/report/html/timeline/timeline.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/annotations/plots.h"
#include "tools/model/heap/heap.h"
#include "tools/model/memory/resident.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"
#include "tools/report/labels.h"

enum {
    LANES_WITH_COVERAGE = 1024,
    // A hold that kept others waiting says more than one that is merely long.
    BLOCKING_WEIGHT = 4,
    // Past these, only a site's longest wait so far is explained, lest idle ones take all room.
    EXPLAINED_SLEEPS = 50,
};

static const size_t span_limits[SPAN_KINDS] = {[SPAN_WAIT] = 10000,
                                               [SPAN_HOLD] = 20000,
                                               [SPAN_ZONE] = 40000,
                                               [SPAN_FRAME] = 10000,
                                               [SPAN_IDLE] = 5000};

static uint64_t since_start(const struct page_timeline *timeline, uint64_t time)
{
    uint64_t from = timeline->model->filter.from;
    return time > from ? time - from : 0;
}

static uint32_t lane_of(struct page_timeline *timeline, const struct model_thread *thread)
{
    uint64_t key = map_pair_key(thread->process->id, thread->tid);
    uint64_t number = map_get(&timeline->lane_numbers, key);
    if (UNLIKELY(!number)) {
        *ARRAY_ADD(&timeline->lanes) = (struct lane){thread->process->id, thread->process->pid,
                                                     thread->tid, .name = name_copy(thread->name)};
        number = timeline->lanes.count;
        map_put(&timeline->lane_numbers, key, number);
        map_put(&timeline->lanes_by_tid, thread->tid, number);
    }
    return (uint32_t)number - 1;
}

static void cover(struct page_timeline *timeline, enum span_kind kind,
                  const struct model_thread *thread, uint64_t start, uint64_t end)
{
    uint32_t lane = lane_of(timeline, thread);
    if (lane < LANES_WITH_COVERAGE)
        coverage_add(&timeline->lanes.items[lane].coverage[kind], since_start(timeline, start),
                     since_start(timeline, end));
}

static struct state_feed feed_of(struct page_timeline *timeline, size_t lane)
{
    return (struct state_feed){&timeline->explanations, timeline->model->filter.from,
                               lane < LANES_WITH_COVERAGE};
}

static void on_thread_span(void *context, struct model_thread *thread,
                           const struct thread_span *span)
{
    struct page_timeline *timeline = context;
    uint32_t lane = lane_of(timeline, thread);
    lane_states_add(&timeline->lanes.items[lane].states, feed_of(timeline, lane), span);
    sleeps_cover(&timeline->sleeps, lane, span->sleep.stack, since_start(timeline, span->start),
                 since_start(timeline, span->end), span->time.off_cpu_ns);
}

static void on_thread_sleep(void *context, struct model_thread *thread,
                            const struct thread_sleep *sleep)
{
    struct page_timeline *timeline = context;
    uint32_t lane = lane_of(timeline, thread);
    lane_states_note_sleep(&timeline->lanes.items[lane].states, sleep);
}

static void explain(struct page_timeline *timeline, struct kept_span *kept, uint64_t lane)
{
    kept->explanation =
        explanation_request(&timeline->explanations, &timeline->lanes.items[lane].states,
                            kept->start, kept->end, timeline->threads->period_ns);
}

// NULL unless the span is among the list's most important so far.
static struct kept_span *keep(struct page_timeline *timeline, struct longest *list,
                              const struct model_thread *thread, uint64_t start, uint64_t end,
                              uint64_t bonus)
{
    uint64_t importance = end - start + bonus;
    if (LIKELY(!longest_wants(list, importance)))
        return NULL;
    struct kept_span *kept = longest_add(list, importance);
    kept->start = start;
    kept->end = end;
    kept->lane = lane_of(timeline, thread);
    return kept;
}

static struct kept_span *keep_lock_span(struct page_timeline *timeline, struct longest *list,
                                        const struct lock_span *span, uint64_t bonus)
{
    struct kept_span *kept = keep(timeline, list, span->thread, span->start, span->end, bonus);
    if (kept) {
        kept->subject = span->group->id;
        kept->stack = span->stack;
    }
    return kept;
}

static void on_hold(void *context, const struct lock_span *span)
{
    struct page_timeline *timeline = context;
    if (!span->counted)
        return;
    cover(timeline, SPAN_HOLD, span->thread, span->start, span->end);
    struct kept_span *kept = keep_lock_span(timeline, &timeline->spans[SPAN_HOLD], span,
                                            BLOCKING_WEIGHT * span->blocked_ns);
    if (!kept)
        return;
    kept->figures[0] = span->blocked_ns;
    explain(timeline, kept, kept->lane);
}

static struct kept_span *keep_wait(struct page_timeline *timeline, struct longest *list,
                                   const struct lock_span *span)
{
    struct kept_span *kept = keep_lock_span(timeline, list, span, 0);
    if (!kept)
        return NULL;
    kept->zone = span->thread->zone;
    kept->figures[0] = span->failed;
    kept->figures[1] = span->blame_count > KEPT_BLAMES;
    kept->figures[2] = span->unfinished;
    kept->figures[3] = lock_group_is_of_objects(span->group);
    kept->blame_count = LESSER(span->blame_count, (size_t)KEPT_BLAMES);
    for (size_t index = 0; index < kept->blame_count; index++) {
        const struct lock_blame *blame = &span->blames[index];
        kept->blames[index] = (struct kept_blame){blame->pid, blame->tid, blame->stack, blame->zone,
                                                  blame->blocked_ns};
    }
    return kept;
}

static void explain_wait(struct page_timeline *timeline, struct kept_span *kept)
{
    uint64_t number = map_get(&timeline->lanes_by_tid, kept->blames[0].tid);
    if (kept->blame_count && number)
        explain(timeline, kept, number - 1);
}

static void on_wait(void *context, const struct lock_span *span)
{
    struct page_timeline *timeline = context;
    if (!span->counted)
        return;
    cover(timeline, SPAN_WAIT, span->thread, span->start, span->end);
    struct kept_span *kept = keep_wait(timeline, &timeline->spans[SPAN_WAIT], span);
    if (kept)
        explain_wait(timeline, kept);
}

static void on_object_wait(void *context, const struct lock_span *span)
{
    struct page_timeline *timeline = context;
    if (!span->counted)
        return;
    uint64_t length = span->end - span->start;
    sleeps_cover(&timeline->sleeps, lane_of(timeline, span->thread), span->stack,
                 since_start(timeline, span->start), since_start(timeline, span->end), length);
    struct site_sleeps *site = sleeps_of_site(&timeline->sleeps, span->site);
    struct kept_span *kept = keep_wait(timeline, &site->longest, span);
    if (kept && (site->longest.seen <= EXPLAINED_SLEEPS || length > site->longest_ns))
        explain_wait(timeline, kept);
    site->longest_ns = GREATER(site->longest_ns, length);
}

static void on_zone(void *context, const struct zone_instance *zone)
{
    struct page_timeline *timeline = context;
    if (zone->outermost)
        cover(timeline, SPAN_ZONE, zone->thread, zone->start, zone->end);
    struct kept_span *kept =
        keep(timeline, &timeline->spans[SPAN_ZONE], zone->thread, zone->start, zone->end, 0);
    if (!kept)
        return;
    kept->subject = zone->name;
    kept->stack = zone->stack;
    kept->figures[0] = zone->costs.wait_ns;
    kept->figures[1] = zone->costs.allocations;
    kept->figures[2] = zone->costs.allocated_bytes;
    kept->figures[3] = zone->depth;
    explain(timeline, kept, kept->lane);
}

static void on_frame(void *context, const struct frame_instance *frame)
{
    struct page_timeline *timeline = context;
    struct kept_span *kept =
        keep(timeline, &timeline->spans[SPAN_FRAME], frame->thread, frame->start, frame->end, 0);
    if (!kept)
        return;
    kept->subject = frame->set;
    kept->figures[0] = frame->number;
    kept->figures[1] = frame->end - frame->start > timeline->budget_ns;
    explain(timeline, kept, kept->lane);
}

static void set_curve(const struct page_timeline *timeline, struct curve *curve, double value)
{
    // Of the values before the window, only the last one lasts into it.
    if (!timeline->model->in_window)
        curve->bins[0].is_set = false;
    curve_set(curve, since_start(timeline, timeline->model->now), value);
}

static void note_live_bytes(struct page_timeline *timeline)
{
    set_curve(timeline, &timeline->live, (double)heap_live_bytes(timeline->heap, NULL));
}

static void on_heap_change(void *context, enum heap_change change, const struct heap_block *block)
{
    (void)change;
    if (!block->in_pool)
        note_live_bytes(context);
}

static void note_resident_bytes(struct page_timeline *timeline, uint32_t process, uint64_t bytes)
{
    timeline->total_resident_bytes += bytes - map_remove(&timeline->resident_bytes, process);
    if (bytes)
        map_put(&timeline->resident_bytes, process, bytes);
    set_curve(timeline, &timeline->resident, (double)timeline->total_resident_bytes);
}

static void on_resident(void *state, struct model_thread *thread, const struct event *event)
{
    if (thread->process->selected)
        note_resident_bytes(state, thread->process->id, resident_event_bytes(event));
}

static void on_process_end(void *state, struct model_thread *thread, const struct event *event)
{
    struct page_timeline *timeline = state;
    (void)event;
    if (map_get(&timeline->resident_bytes, thread->process->id))
        note_resident_bytes(timeline, thread->process->id, 0);
    note_live_bytes(timeline);
}

static void on_plot(void *context, const struct plot *plot, struct plot_value value)
{
    struct page_timeline *timeline = context;
    uint64_t key = map_pair_key(plot->process->id, plot->name);
    uint64_t number = map_get(&timeline->plot_numbers, key);
    if (!number && timeline->plots.count < MAX_PLOTS) {
        struct plot_curve *added = ARRAY_ADD(&timeline->plots);
        added->pid = plot->process->pid;
        added->name = plot->name;
        number = timeline->plots.count;
        map_put(&timeline->plot_numbers, key, number);
    }
    if (number)
        set_curve(timeline, &timeline->plots.items[number - 1].curve, value.real);
}

struct page_timeline *page_timeline_create(struct model *model, uint64_t budget_ns)
{
    struct page_timeline *timeline = memory_zeroed(1, sizeof *timeline);
    struct heap *heap = model_attach(model, &heap_part);
    struct threads *threads = model_attach(model, &threads_part);
    timeline->model = model;
    timeline->threads = threads;
    timeline->heap = heap;
    timeline->budget_ns = budget_ns;
    for (int kind = 0; kind < SPAN_KINDS; kind++)
        timeline->spans[kind].limit = span_limits[kind];
    heap_observe(heap, on_heap_change, timeline);
    locks_observe(
        model_attach(model, &locks_part),
        (struct lock_observer){
            .hold = on_hold, .wait = on_wait, .context = timeline, .object_wait = on_object_wait});
    zones_observe(model_attach(model, &zones_part),
                  &(struct zone_observer){.context = timeline, .ended = on_zone});
    frames_observe(model_attach(model, &frames_part),
                   &(struct frame_observer){.context = timeline, .ended = on_frame});
    threads_observe(threads, (struct thread_observer){on_thread_span, on_thread_sleep, timeline});
    plots_observe(model_attach(model, &plots_part), on_plot, timeline);
    model_subscribe(model, EVENT_RESIDENT, on_resident, timeline);
    model_subscribe(model, EVENT_PROCESS_END, on_process_end, timeline);
    return timeline;
}

void page_timeline_finish(struct page_timeline *timeline, const struct lock_rows *locks)
{
    sleeps_sort_out(&timeline->sleeps, locks, &timeline->spans[SPAN_WAIT],
                    &timeline->spans[SPAN_IDLE]);
    sleeps_forget_idle(&timeline->sleeps, locks);
    ARRAY_FOR_EACH (stalled, &timeline->sleeps.stacks)
        coverage_merge(&timeline->lanes.items[stalled->lane].coverage[SPAN_WAIT],
                       &stalled->coverage);
    for (int kind = 0; kind < SPAN_KINDS; kind++)
        longest_trim(&timeline->spans[kind]);
    for (size_t lane = 0; lane < timeline->lanes.count; lane++)
        lane_states_add(&timeline->lanes.items[lane].states, feed_of(timeline, lane), NULL);
    // A thread may be named after its first span.
    ARRAY_FOR_EACH (thread, &timeline->model->threads) {
        uint64_t key = map_pair_key((*thread)->process->id, (*thread)->tid);
        uint64_t number = map_get(&timeline->lane_numbers, key);
        if (!number || !(*thread)->name)
            continue;
        free(timeline->lanes.items[number - 1].name);
        timeline->lanes.items[number - 1].name = name_copy((*thread)->name);
    }
}

void page_timeline_destroy(struct page_timeline *timeline)
{
    ARRAY_FOR_EACH (lane, &timeline->lanes) {
        free(lane->name);
        lane_states_free(&lane->states);
        for (size_t kind = 0; kind < COUNT_OF(lane->coverage); kind++)
            coverage_free(&lane->coverage[kind]);
    }
    for (int kind = 0; kind < SPAN_KINDS; kind++)
        ARRAY_FREE(&timeline->spans[kind].spans);
    accounts_free(&timeline->explanations.accounts);
    ARRAY_FREE(&timeline->lanes);
    ARRAY_FREE(&timeline->plots);
    map_free(&timeline->lane_numbers);
    map_free(&timeline->lanes_by_tid);
    sleeps_free(&timeline->sleeps);
    map_free(&timeline->plot_numbers);
    map_free(&timeline->resident_bytes);
    free(timeline);
}
