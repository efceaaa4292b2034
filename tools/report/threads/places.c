#include "tools/report/threads/places.h"

#include <string.h>

#include "tools/text/message.h"

enum { NAMED_CALLERS = 3 };

static bool is_system(const struct symbol_frame *frame)
{
    static const char *const modules[] = {"libc.so", "libc-2.", "libpthread", "ld-", "linux-vdso"};
    for (size_t i = 0; frame->module && i < COUNT_OF(modules); i++)
        if (strncmp(basename(frame->module), modules[i], strlen(modules[i])) == 0)
            return true;
    return false;
}

size_t stack_first_own(const struct symbol_stack *stack)
{
    size_t index = 0;
    while (index < stack->frames.count && is_system(stack->frames.items[index]))
        index++;
    return index;
}

size_t stack_first_telling(const struct symbol_stack *stack)
{
    if (stack->frames.count && stack->frames.items[stack->caller]->hosted)
        return stack->caller;
    size_t own = stack_first_own(stack);
    return own && own < stack->frames.count ? own - 1 : 0;
}

static char *describe_from(const struct symbol_stack *stack, size_t first)
{
    char *text = string_format("%s", stack->frames.items[first]->label);
    for (size_t i = first + 1; i <= first + NAMED_CALLERS && i < stack->frames.count; i++) {
        if (is_system(stack->frames.items[i]))
            break;
        char *longer = string_format("%s %s %s", text, i == first + 1 ? "under" : "<",
                                     stack->frames.items[i]->label);
        free(text);
        text = longer;
    }
    return text;
}

char *place_text(struct analysis *analysis, struct activity_place place)
{
    const struct symbol_stack *stack = stack_resolve_folded(analysis, place.stack);
    if (place.kind == SLEEP_RECORDER)
        return string_format("holdup, for room to record");
    if (stack->frames.count)
        return describe_from(stack, stack_first_telling(stack));
    return string_format("%s",
                         place.call ? catalog_name(analysis->catalog, place.call) : "[no stack]");
}

struct function_time {
    uint64_t time_ns;
    const struct activity_site *last_site; // Keeps recursion from counting twice.
};

struct leading_place activity_leader(struct analysis *analysis, const struct activity *activity,
                                     enum time_kind kind)
{
    KEYED(struct function_time) functions = {0};
    struct leading_place leader = {0};
    uint64_t placed = 0;
    ARRAY_FOR_EACH (site, &activity->sites) {
        uint64_t time = time_of(&site->counts.time, kind);
        if (!time || !site->place.stack)
            continue;
        placed += time;
        if (time > leader.time_ns)
            leader = (struct leading_place){NULL, time, site->place};
        const struct symbol_stack *stack = stack_resolve_folded(analysis, site->place.stack);
        ARRAY_FOR_EACH (frame, &stack->frames) {
            struct function_time *function = KEYED_GET(&functions, (uintptr_t)(*frame)->label);
            function->time_ns += function->last_site == site ? 0 : time;
            function->last_site = site;
        }
    }
    // Of the functions with most of the time, the one with the least is the innermost.
    uint64_t least = UINT64_MAX, heaviest = 0;
    ARRAY_FOR_EACH (site, &activity->sites) {
        uint64_t weight = time_of(&site->counts.time, kind), time = 0;
        const struct symbol_stack *stack =
            stack_resolve_folded(analysis, weight ? site->place.stack : 0);
        size_t index = stack_first_telling(stack);
        for (; index < stack->frames.count && time <= placed / 2; index++)
            time = KEYED_GET(&functions, (uintptr_t)stack->frames.items[index]->label)->time_ns;
        if (time <= placed / 2 || time > least || (time == least && weight <= heaviest))
            continue;
        free(leader.text);
        leader = (struct leading_place){describe_from(stack, index - 1), least = time, site->place};
        heaviest = weight;
    }
    if (placed && (!leader.text || leader.place.kind == SLEEP_RECORDER)) {
        free(leader.text);
        leader.text = place_text(analysis, leader.place);
    }
    leader.time_ns = LESSER(leader.time_ns, time_of(&activity->total.time, kind));
    KEYED_FREE(&functions);
    return leader;
}

const char *sleep_kind_name(enum sleep_kind kind)
{
    static const char *const names[] = {[SLEEP_OTHER] = "other",
                                        [SLEEP_FUTEX] = "futex",
                                        [SLEEP_LOCK] = "lock",
                                        [SLEEP_SEMAPHORE] = "semaphore",
                                        [SLEEP_FILE_LOCK] = "file_lock",
                                        [SLEEP_READ] = "read",
                                        [SLEEP_IO] = "io",
                                        [SLEEP_POLL] = "poll",
                                        [SLEEP_TIMER] = "timer",
                                        [SLEEP_CHILD] = "child",
                                        [SLEEP_MEMORY] = "memory",
                                        [SLEEP_RECORDER] = "recorder",
                                        [SLEEP_UNSEEN] = "unseen"};
    return names[kind];
}
