// Waits and holds, with an arrow from each holder to its waiter.
#include "tools/model/zones/zones.h"
#include "tools/report/export/chrome_state.h"
#include "tools/report/labels.h"
#include "tools/report/locks/rows.h"
#include "tools/report/report.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

void chrome_learn_lock_names(struct chrome_settings *settings, struct analysis *analysis)
{
    struct locks *locks = model_attach(analysis->model, &locks_part);
    locks_ignore_order(locks);
    analysis_run(analysis);
    struct lock_rows *rows = lock_rows_create(analysis);
    ARRAY_FOR_EACH (group, &locks->groups)
        *ARRAY_ADD(&settings->lock_names) = name_copy(lock_rows_name(rows, *group));
    lock_rows_destroy(rows);
}

void chrome_settings_free(struct chrome_settings *settings)
{
    ARRAY_FOR_EACH (name, &settings->lock_names)
        free(*name);
    ARRAY_FREE(&settings->lock_names);
}

const char *chrome_lock_name(const struct chrome_settings *settings, const struct lock_span *span)
{
    // A trace that is still being written may have gained locks since their names were learned.
    __auto_type names = &settings->lock_names;
    return span->group->id < names->count ? names->items[span->group->id] : "a lock";
}

static bool is_exported(const struct chrome_export *export, const struct lock_span *span)
{
    return span->counted &&
           (report_matches(&export->analysis->options, chrome_lock_name(export->settings, span)) ||
            stack_matches(export->analysis, span->stack));
}

// Leaves the slice's arguments open.
static struct json *begin_slice(struct chrome_export *export, const char *category,
                                const char *verb, const struct lock_span *span,
                                struct chrome_place place)
{
    char *name = string_format("%s %s", verb, chrome_lock_name(export->settings, span));
    struct json *json =
        chrome_slice(&export->writer, category, name, place, span->start, span->end);
    free(name);
    json_begin_object(json, "args");
    if (span->stack)
        json_string(json, "site", stack_site(export->analysis, span->stack));
    if (span->shared)
        json_bool(json, "shared", true);
    return json;
}

static void end_slice(struct chrome_export *export, struct json *json)
{
    json_end_object(json);
    chrome_close(&export->writer);
}

static uint32_t write_hold(struct chrome_export *export, struct slice_owner *holder,
                           const char *category, const char *verb, const struct lock_span *span)
{
    uint32_t lane = chrome_take_lane(&export->writer, &holder->lanes, span->start, span->end);
    struct json *json =
        begin_slice(export, category, verb, span, (struct chrome_place){holder->place.pid, lane});
    if (span->blocked_ns)
        json_number(json, "blocked_ns", span->blocked_ns);
    end_slice(export, json);
    return lane;
}

static void on_hold(void *context, const struct lock_span *span)
{
    struct chrome_export *export = context;
    enum chrome_holds wanted = export->settings->holds;
    if (wanted == HOLDS_NONE || (wanted == HOLDS_BLOCKING && !span->blocked_ns) ||
        !is_exported(export, span))
        return;
    struct slice_owner *holder = chrome_thread(export, span->thread);
    uint32_t lane = write_hold(export, holder, "hold", "hold", span);
    if (span->blocked_ns)
        holder->holds[holder->next_hold++ % REMEMBERED_HOLDS] =
            (struct blocking_hold){span->address, span->start, span->end, lane};
}

// Where the hold is not in the export (it is still open, filtered out, or light mode did not see
// it), a slice for the time in which it blocked this waiter takes its place.
static struct blocking_hold hold_behind(struct chrome_export *export, const struct lock_span *wait,
                                        const struct lock_blame *blame)
{
    struct slice_owner *holder = chrome_owner(export, OWNER_THREAD, blame->pid, blame->tid, NULL);
    for (unsigned age = 1; age <= REMEMBERED_HOLDS; age++) {
        struct blocking_hold hold = holder->holds[(holder->next_hold - age) % REMEMBERED_HOLDS];
        if (hold.address == wait->address && hold.end > wait->start && hold.start < wait->end)
            return hold;
    }
    struct lock_span part = {
        .group = wait->group, .stack = blame->stack, .blocked_ns = blame->blocked_ns};
    part.start = LESSER(GREATER(blame->hold_start, wait->start), wait->end);
    part.end = part.start + LESSER(blame->blocked_ns, wait->end - part.start);
    return (struct blocking_hold){wait->address, part.start, part.end,
                                  write_hold(export, holder, "blocking", "block others on", &part)};
}

static uint64_t last_moment(uint64_t start, uint64_t end)
{
    return end > start ? end - 1 : start;
}

static void put_holder(struct json *json, struct analysis *analysis, const struct lock_blame *blame)
{
    json_number(json, "holder_tid", blame->tid);
    if (blame->stack)
        json_string(json, "holder_site", stack_site(analysis, blame->stack));
    if (blame->zone)
        json_string(json, "holder_zone",
                    zones_name_text(analysis->catalog,
                                    zones_location_name(analysis->catalog, blame->zone)));
}

static void on_wait(void *context, const struct lock_span *span)
{
    struct chrome_export *export = context;
    if (!is_exported(export, span))
        return;
    struct chrome_place waiter = chrome_thread(export, span->thread)->place;
    struct json *json = begin_slice(export, "wait", "wait for", span, waiter);
    if (span->unfinished)
        json_bool(json, "unfinished", true);
    if (span->failed)
        json_bool(json, "acquired", false);
    if (span->blame_count)
        put_holder(json, export->analysis, span->blames);
    end_slice(export, json);
    for (const struct lock_blame *blame = span->blames;
         blame && blame < span->blames + span->blame_count; blame++) {
        if (!blame->tid)
            continue;
        struct blocking_hold hold = hold_behind(export, span, blame);
        chrome_arrow(&export->writer, (struct chrome_place){blame->pid, hold.lane},
                     last_moment(hold.start, LESSER(hold.end, span->end)), waiter,
                     last_moment(span->start, span->end));
    }
}

static void on_condition_wait(void *context, const struct lock_span *span)
{
    struct chrome_export *export = context;
    if (is_exported(export, span))
        end_slice(export, begin_slice(export, "condition", "sleep on a condition of", span,
                                      chrome_thread(export, span->thread)->place));
}

// An arrow needs a slice to start from, so the wake gets the shortest one.
static void on_object_wait(void *context, const struct lock_span *wait)
{
    struct chrome_export *export = context;
    if (!is_exported(export, wait))
        return;
    struct lock_span span = *wait;
    // The wait for a condition's mutex has a slice of its own, from the wake on.
    if (span.blame_count && span.end < export->analysis->model->now)
        span.end = LESSER(span.end, GREATER(span.woken_at, span.start));
    struct chrome_place waiter = chrome_thread(export, span.thread)->place;
    const char *kind = wait_kind_name(span.site->kind);
    end_slice(export, begin_slice(export, kind, "wait on", &span, waiter));
    if (!span.blame_count)
        return;
    const struct lock_blame *blame = span.blames;
    struct lock_span wake = {.group = span.group,
                             .stack = blame->stack,
                             .start = span.woken_at,
                             .end = span.woken_at + 1};
    struct chrome_place waker =
        chrome_owner(export, OWNER_THREAD, blame->pid, blame->tid, NULL)->place;
    end_slice(export, begin_slice(export, "wake", "wake", &wake, waker));
    chrome_arrow(&export->writer, waker, wake.start, waiter, last_moment(span.start, span.end));
}

void chrome_observe_locks(struct chrome_export *export)
{
    struct locks *locks = model_attach(export->analysis->model, &locks_part);
    locks_ignore_order(locks);
    bool has_waits = export->analysis->model->info.recorded & RECORD_WAITS;
    locks_observe(locks,
                  (struct lock_observer){.hold = on_hold,
                                         .wait = on_wait,
                                         .condition_wait = has_waits ? NULL : on_condition_wait,
                                         .context = export,
                                         .object_wait = on_object_wait});
}
