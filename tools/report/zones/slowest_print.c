#include "tools/report/zones/slowest_print.h"

#include <inttypes.h>

#include "tools/model/ordering.h"
#include "tools/report/labels.h"
#include "tools/report/locks/rows.h"
#include "tools/report/output/table.h"
#include "tools/report/threads/story.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { INDENT = 3, TEXT_WAITS = 5, STACK_DEPTH = 2 };

struct instance_row {
    const char *name;
    uint64_t start_ns, duration_ns;
    bool partial;
    uint32_t pid, tid;
    const char *thread, *fiber;
    struct text text;
    uint64_t value;
    uint64_t allocations, allocated_bytes, wait_ns, wait_count, suspended_ns;
    uint32_t stack;
    const struct slow_instance *instance;
};

#define INSTANCE(member, ...) COLUMN(struct instance_row, member, __VA_ARGS__)
static const struct column instance_columns[] = {
    INSTANCE(name, COLUMN_STRING),
    INSTANCE(start_ns, COLUMN_TIME),
    INSTANCE(duration_ns, COLUMN_TIME),
    INSTANCE(partial, COLUMN_BOOL),
    INSTANCE(pid, COLUMN_ID),
    INSTANCE(tid, COLUMN_ID),
    INSTANCE(thread, COLUMN_STRING),
    INSTANCE(fiber, COLUMN_STRING),
    INSTANCE(text, COLUMN_TEXT),
    INSTANCE(value, COLUMN_ID),
    INSTANCE(allocations, COLUMN_COUNT),
    INSTANCE(allocated_bytes, COLUMN_BYTES),
    INSTANCE(wait_ns, COLUMN_TIME),
    INSTANCE(wait_count, COLUMN_COUNT),
    INSTANCE(suspended_ns, COLUMN_TIME),
    INSTANCE(stack, COLUMN_STACK),
    {0},
};

struct part_row {
    const char *name;
    uint64_t count, self_ns, self_allocations, self_allocated_bytes, self_wait_ns;
};

#define PART(member, ...) COLUMN(struct part_row, member, __VA_ARGS__)
static const struct column part_columns[] = {
    PART(name, COLUMN_STRING, "zone"),
    PART(count, COLUMN_COUNT, "count"),
    PART(self_ns, COLUMN_TIME, "self"),
    PART(self_allocations, COLUMN_COUNT, "allocs", .estimated = true, .hide_empty = true),
    PART(self_allocated_bytes, COLUMN_BYTES, "bytes", .estimated = true, .hide_empty = true),
    PART(self_wait_ns, COLUMN_TIME, "waited", .hide_empty = true),
    {0},
};

static void print_parts(struct report *report, const struct slow_contents *contents)
{
    ARRAY(struct part_row) rows = {0};
    ARRAY_FOR_EACH (part, &contents->parts)
        *ARRAY_ADD(&rows) =
            (struct part_row){zones_name_text(report->analysis->catalog, part->name),
                              part->count,
                              part->self_ns,
                              part->costs.allocations,
                              part->costs.allocated_bytes,
                              part->costs.wait_ns};
    table_print(report, &(struct table){"zones", part_columns, TABLE_ROWS(&rows), .sort = "self_ns",
                                        .indent = INDENT});
    ARRAY_FREE(&rows);
}

static const char *holder_zone(const struct catalog *catalog, const struct lock_blame *blame)
{
    return blame->zone ? zones_name_text(catalog, zones_location_name(catalog, blame->zone)) : NULL;
}

static void json_wait(struct report *report, const struct slow_wait *wait, const char *lock)
{
    struct json *json = report->json;
    struct analysis *analysis = report->analysis;
    json_begin_object(json, NULL);
    json_string(json, "lock", lock);
    json_string(json, "zone", zones_name_text(analysis->catalog, wait->zone_name));
    json_number(json, "start_ns", wait->start);
    json_number(json, "wait_ns", wait->end - wait->start);
    json_bool(json, "acquired", !wait->failed);
    stack_json(json, "stack", analysis, wait->stack);
    json_begin_array(json, "holders");
    for (size_t index = 0; index < wait->holder_count; index++) {
        const struct slow_holder *holder = &wait->holders[index];
        json_begin_object(json, NULL);
        json_number(json, "pid", holder->blame.pid);
        json_number(json, "tid", holder->blame.tid);
        json_string(json, "thread", holder->thread_name);
        json_string(json, "zone", holder_zone(analysis->catalog, &holder->blame));
        json_number(json, "blocked_ns", holder->blame.blocked_ns);
        stack_json(json, "stack", analysis, holder->blame.stack);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void print_holder(struct report *report, const struct slow_holder *holder, bool is_waker)
{
    const struct lock_blame *blame = &holder->blame;
    const char *zone = holder_zone(report->analysis->catalog, blame);
    char *thread =
        blame->tid ? thread_label(holder->thread_name, blame->tid) : name_copy("an unknown thread");
    char *share = blame->blocked_ns && !is_waker
                      ? string_format(", for %s", human_time(blame->blocked_ns).text)
                      : name_copy("");
    report_line(report, INDENT + 2, STYLE_WARNING, "%s by %s%s%s%s", is_waker ? "ended" : "held",
                thread, zone ? " in " : "", zone ?: "", share);
    if (blame->stack)
        stack_print(report, blame->stack, INDENT + 4, STACK_DEPTH);
    free(thread);
    free(share);
}

static void print_wait(struct report *report, const struct slow_wait *wait, const char *lock)
{
    bool is_object = lock_group_is_of_objects(wait->group);
    const char *failure = is_object ? ", and was not woken" : ", and did not get it";
    report_line(report, INDENT, STYLE_BOLD, "%s waited %s for %s%s",
                zones_name_text(report->analysis->catalog, wait->zone_name),
                human_time(wait->end - wait->start).text, lock, wait->failed ? failure : "");
    stack_print(report, wait->stack, INDENT + 4, STACK_DEPTH);
    for (size_t index = 0; index < wait->holder_count; index++)
        print_holder(report, &wait->holders[index], is_object);
    if (!wait->holder_count && !is_object)
        report_line(report, INDENT + 2, STYLE_DIM,
                    "no holder was seen: the lock was changing hands");
}

static int compare_waits(const void *left, const void *right)
{
    const struct slow_wait *a = left, *b = right;
    uint64_t a_ns = a->end - a->start, b_ns = b->end - b->start;
    return COMPARE(b_ns, a_ns) ?: COMPARE(a->start, b->start);
}

static void print_waits(struct report *report, const struct slow_contents *contents,
                        struct lock_rows *locks)
{
    bool all = report->json || (report->options->has_top && !report->options->top);
    size_t shown = LESSER(contents->waits.count, all ? SIZE_MAX : TEXT_WAITS);
    ARRAY_SORT(&contents->waits, compare_waits);
    if (report->json)
        json_begin_array(report->json, "waits");
    for (size_t index = 0; index < shown; index++) {
        const struct slow_wait *wait = &contents->waits.items[index];
        (report->json ? json_wait : print_wait)(report, wait, lock_rows_name(locks, wait->group));
    }
    if (report->json)
        json_end_array(report->json);
    if (shown < contents->wait_count)
        report_line(report, INDENT, STYLE_DIM, "... and %s shorter wait%s",
                    human_exact(contents->wait_count - shown).text,
                    plural(contents->wait_count - shown));
}

static void print_story(struct report *report, const struct slow_instance *instance)
{
    const struct activity *account =
        account_of(report->analysis, ACCOUNT_ZONE_INSTANCE, instance->account);
    struct story story =
        story_of(report->analysis, account, instance->zone.end - instance->zone.start);
    if (report->json)
        json_string(report->json, "time_spent", story.text);
    else if (story.text)
        report_paragraph(report, INDENT, STYLE_PLAIN, "Its thread spent %s.", story.text);
    free(story.text);
}

static void print_contents(struct report *report, const void *row, void *locks)
{
    const struct slow_instance *instance = ((const struct instance_row *)row)->instance;
    if (report->json)
        json_string(report->json, "color",
                    instance->zone.color ? color_text(instance->zone.color).text : NULL);
    print_story(report, instance);
    print_parts(report, &instance->contents);
    print_waits(report, &instance->contents, locks);
}

static void print_title(struct report *report, const struct instance_row *row, size_t rank)
{
    const struct zone_instance *zone = &row->instance->zone;
    char *thread = thread_label(row->thread, row->tid);
    if (rank > 1)
        report_blank_line(report);
    report_line(report, 0, STYLE_BOLD, "%zu. %s took %s%s, from %s on %s", rank, row->name,
                row->partial ? "at least " : "", human_time(row->duration_ns).text,
                human_time(row->start_ns).text, thread);
    free(thread);
    if (zone->fiber)
        report_line(report, INDENT, STYLE_PLAIN, "in the fiber %s, which was suspended for %s",
                    row->fiber ?: "[unnamed]", human_time(row->suspended_ns).text);
    if (row->text.length)
        report_paragraph(report, INDENT, STYLE_NAME, "%.*s", (int)row->text.length,
                         row->text.bytes);
    if (zone->has_value)
        report_line(report, INDENT, STYLE_NAME, "value %" PRIu64, zone->value);
    if (row->stack)
        stack_print(report, row->stack, INDENT, STACK_DEPTH + 1);
}

static struct instance_row make_row(const struct catalog *catalog,
                                    const struct slow_instance *instance)
{
    const struct zone_instance *zone = &instance->zone;
    return (struct instance_row){
        .name = zones_name_text(catalog, zone->name),
        .start_ns = zone->start,
        .duration_ns = zone->end - zone->start,
        .partial = !zone->whole,
        .pid = instance->pid,
        .tid = instance->tid,
        .thread = instance->thread_name,
        .fiber = instance->fiber_name,
        .text = zone->text,
        .value = zone->has_value ? zone->value : TABLE_UNKNOWN,
        .allocations = zone->costs.allocations,
        .allocated_bytes = zone->costs.allocated_bytes,
        .wait_ns = zone->costs.wait_ns,
        .wait_count = instance->contents.wait_count,
        .suspended_ns = zone->costs.suspended_ns,
        .stack = zone->stack,
        .instance = instance,
    };
}

void slowest_print(struct report *report, const slow_instance_list *instances)
{
    ARRAY(struct instance_row) rows = {0};
    ARRAY_FOR_EACH (instance, instances)
        *ARRAY_ADD(&rows) = make_row(report->analysis->catalog, instance);
    if (rows.count)
        report_heading(report, "Slowest instances");
    report_explain(
        report,
        "The table of an instance splits its time, allocations and waits among itself and the "
        "zones nested in it, so the rows add up. Under each wait come the waiter's stack, then "
        "its waker, or each thread that held the lock meanwhile, with that one's zone and stack. "
        "Sleeps and I/O are time, but no waits.");
    struct lock_rows *locks = lock_rows_create(report->analysis);
    for (size_t index = 0; report->format == FORMAT_TEXT && index < rows.count; index++) {
        print_title(report, &rows.items[index], index + 1);
        print_contents(report, &rows.items[index], locks);
    }
    if (report->format != FORMAT_TEXT)
        table_print(report, &(struct table){"slowest", instance_columns, TABLE_ROWS(&rows),
                                            .is_main = report->format == FORMAT_CSV,
                                            .details = print_contents, .context = locks});
    lock_rows_destroy(locks);
    ARRAY_FREE(&rows);
}
