#include "tools/report/locks/cycles.h"

#include <string.h>

#include "runtime/shared/base/map.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { NAMED_LINKS = 6, TEXT_CYCLES = 5, STACK_DEPTH = 4 };

static const struct lock_link *link_after(const struct lock_cycle *cycle, size_t index)
{
    return &cycle->links[(index + 1) % cycle->length];
}

static uint64_t kind_of_link(const struct lock_rows *rows, const struct lock_cycle *cycle,
                             size_t index)
{
    const struct lock_link *link = &cycle->links[index];
    uint64_t kind = hash_word(map_pair_key(link->held_stack, link->wanted_stack));
    kind = hash_combine(kind, (uintptr_t)lock_rows_name(rows, link->group));
    return hash_combine(kind, (uintptr_t)lock_rows_name(rows, link_after(cycle, index)->group));
}

lock_cycles lock_distinct_order_cycles(const struct lock_rows *rows)
{
    lock_cycles distinct = {0};
    struct map shown = {0};
    ARRAY_FOR_EACH (cycle, &rows->locks->order_cycles) {
        size_t known = shown.count;
        for (size_t index = 0; index < cycle->length; index++)
            map_put(&shown, kind_of_link(rows, cycle, index), 1);
        if (shown.count > known)
            *ARRAY_ADD(&distinct) = cycle;
    }
    map_free(&shown);
    return distinct;
}

static uint64_t set_of_locks(const struct lock_cycle *cycle)
{
    uint64_t set = cycle->pid;
    for (size_t index = 0; index < cycle->length; index++)
        set += hash_word(cycle->links[index].address);
    return set;
}

bool lock_cycle_has_hung(const struct lock_rows *rows, const struct lock_cycle *cycle)
{
    uint64_t set = set_of_locks(cycle);
    ARRAY_FOR_EACH (deadlock, &rows->locks->deadlocks)
        if (set_of_locks(deadlock) == set)
            return true;
    return false;
}

char *lock_cycle_describe(const struct lock_rows *rows, const struct lock_cycle *cycle)
{
    char *text = string_format("%s", lock_rows_exact_name(rows, cycle->links[0].group));
    size_t named = LESSER(cycle->length, (size_t)NAMED_LINKS);
    for (size_t index = 0; index < named; index++) {
        bool is_cut = index + 1 == named && named < cycle->length;
        char *longer =
            is_cut ? string_format("%s -> ... (%zu locks)", text, cycle->length)
                   : string_format("%s -> %s", text,
                                   lock_rows_exact_name(rows, link_after(cycle, index)->group));
        free(text);
        text = longer;
    }
    return text;
}

char *lock_link_role(const struct lock_rows *rows, const struct lock_link *link)
{
    const char *name = lock_rows_exact_name(rows, link->group);
    switch (link->tie) {
    case TIE_HOLDS:
        return string_format("holds %s", name);
    case TIE_QUEUED:
        return string_format("is the writer in the queue of %s", name);
    case TIE_JOINED:
        return string_format("is being joined");
    case TIE_WAKES:
        return string_format("is the one that would wake %s", name);
    default:
        return string_format("needs %s from thread %u, which %s", name, link->gone_tid,
                             link->tie == TIE_ENDED ? "has ended" : "was left behind by a fork");
    }
}

char *lock_link_wait(const struct lock_rows *rows, const struct lock_cycle *cycle, size_t index)
{
    const struct lock_link *next = link_after(cycle, index);
    if (next->tie == TIE_JOINED)
        return string_format("has waited to join thread %u", next->tid);
    return string_format("has waited %s %s", next->tie == TIE_WAKES ? "on" : "for",
                         lock_rows_exact_name(rows, next->group));
}

static bool cycle_matches(const struct report *report, const struct lock_rows *rows,
                          const struct lock_cycle *cycle)
{
    for (const struct lock_link *link = cycle->links; link < cycle->links + cycle->length; link++)
        if (report_matches(report->options, lock_rows_exact_name(rows, link->group)) ||
            stack_matches(report->analysis, link->held_stack) ||
            stack_matches(report->analysis, link->wanted_stack))
            return true;
    return false;
}

static void write_cycle(struct report *report, const struct lock_rows *rows,
                        const struct lock_cycle *cycle)
{
    static const char *const ties[] = {"holds", "queued", "joined", "wakes", "ended", "forked"};
    struct json *json = report->json;
    json_begin_object(json, NULL);
    json_number(json, "pid", cycle->pid);
    json_begin_array(json, "locks");
    for (size_t index = 0; index < cycle->length; index++)
        json_string(json, NULL, lock_rows_exact_name(rows, cycle->links[index].group));
    json_end_array(json);
    json_begin_array(json, "edges");
    for (size_t index = 0; index < cycle->length; index++) {
        const struct lock_link *link = &cycle->links[index], *next = link_after(cycle, index);
        json_begin_object(json, NULL);
        json_number(json, "tid", link->tid);
        json_string(json, "thread", link->thread_name);
        json_number(json, "time_ns", link->since);
        json_string(json, "tie", ties[link->tie]);
        json_string(json, "held", lock_rows_exact_name(rows, link->group));
        json_address(json, "held_address", link->address);
        stack_json(json, "held_stack", report->analysis, link->held_stack);
        json_string(json, "wanted", lock_rows_exact_name(rows, next->group));
        json_address(json, "wanted_address", next->address);
        stack_json(json, "wanted_stack", report->analysis, link->wanted_stack);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void print_link(struct report *report, const struct lock_rows *rows,
                       const struct lock_cycle *cycle, size_t index, bool is_deadlock)
{
    const struct lock_link *link = &cycle->links[index];
    report_line(report, 4, STYLE_BOLD, "Thread %u%s%s%s", link->tid, link->thread_name ? " (" : "",
                link->thread_name ?: "", link->thread_name ? ")" : "");
    const char *held = lock_rows_exact_name(rows, link->group);
    const char *wanted = lock_rows_exact_name(rows, link_after(cycle, index)->group);
    char *role = is_deadlock ? lock_link_role(rows, link) : string_format("held %s", held);
    char *wait =
        is_deadlock ? lock_link_wait(rows, cycle, index) : string_format("asked for %s", wanted);
    const char *taken = link->is_held_stack_a_guess ? ", most likely taken in" : ", taken in";
    const char *unseen = link->tie == TIE_HOLDS ? ", taken where the recording did not see it" : "";
    report_line(report, 6, STYLE_PLAIN, "%s%s", role, link->held_stack ? taken : unseen);
    if (link->held_stack)
        stack_print(report, link->held_stack, 8, STACK_DEPTH);
    report_line(report, 6, STYLE_PLAIN, "and %s, %s %s into the trace, in", wait,
                is_deadlock ? "from" : "first", human_time(link->since).text);
    free(role);
    free(wait);
    stack_print(report, link->wanted_stack, 8, STACK_DEPTH);
}

static void print_cycle(struct report *report, const struct lock_rows *rows,
                        const struct lock_cycle *cycle, bool is_deadlock)
{
    char *description = lock_hang_is_abandonment(cycle)
                            ? string_format("%s", lock_rows_exact_name(rows, cycle->links->group))
                            : lock_cycle_describe(rows, cycle);
    report_paragraph(report, 2, is_deadlock ? STYLE_BAD : STYLE_WARNING, "%s, in process %u",
                     description, cycle->pid);
    free(description);
    if (!is_deadlock && lock_cycle_has_hung(rows, cycle)) {
        report_line(report, 4, STYLE_DIM, "This is the deadlock above.");
        return;
    }
    for (size_t index = 0; index < cycle->length; index++)
        print_link(report, rows, cycle, index, is_deadlock);
}

static void print_cycles(struct report *report, const struct lock_rows *rows,
                         const lock_cycles *cycles, const char *key, const char *heading,
                         bool are_deadlocks)
{
    size_t limit = report_top(report->options, TEXT_CYCLES), count = 0;
    if (report->json)
        json_begin_array(report->json, key);
    ARRAY_FOR_EACH (cycle, cycles) {
        if (!cycle_matches(report, rows, *cycle))
            continue;
        if (!count++)
            report_heading(report, "%s", heading);
        if (report->json)
            write_cycle(report, rows, *cycle);
        else if (report->format == FORMAT_TEXT && count <= limit)
            print_cycle(report, rows, *cycle, are_deadlocks);
    }
    if (count > limit)
        report_line(report, 2, STYLE_DIM, "... and %zu more (--top 0 lists all)", count - limit);
    if (report->json)
        json_end_array(report->json);
}

void lock_deadlocks_print(struct report *report, const struct lock_rows *rows)
{
    lock_cycles cycles = {0};
    ARRAY_FOR_EACH (cycle, &rows->locks->deadlocks)
        *ARRAY_ADD(&cycles) = cycle;
    print_cycles(report, rows, &cycles, "deadlocks", "Deadlocks", true);
    if (cycles.count)
        report_explain(report, "A deadlock is a circle of threads that were waiting for one "
                               "another when the process or the window ended. Waits with a "
                               "timeout are left out, and so are pipes.");
    cycles.count = 0;
    ARRAY_FOR_EACH (hang, &rows->locks->abandoned)
        *ARRAY_ADD(&cycles) = hang;
    print_cycles(report, rows, &cycles, "abandoned", "Abandoned locks", true);
    ARRAY_FREE(&cycles);
}

void lock_order_cycles_print(struct report *report, const struct lock_rows *rows)
{
    lock_cycles cycles = lock_distinct_order_cycles(rows);
    print_cycles(report, rows, &cycles, "order_cycles", "Lock order cycles", false);
    if (cycles.count)
        report_explain(report,
                       "In an order cycle, each thread held one lock while it asked for the next. "
                       "Had they done so at once, they would have hung. Orders that one outer lock "
                       "or one thread keeps apart are left out; orders that only a join, a barrier "
                       "or a condition keeps apart are not.");
    ARRAY_FREE(&cycles);
}

void lock_order_warn(const struct lock_rows *rows)
{
    if (rows->locks->order_is_partial)
        analysis_warn(rows->analysis,
                      "The lock order is too tangled, or locks are nested too deep, to search in "
                      "full, so some order cycles may be missing.");
}
