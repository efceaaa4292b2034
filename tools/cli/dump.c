// holdup dump: the events themselves.
#include <string.h>

#include "tools/cli/framework/choices.h"
#include "tools/cli/framework/command.h"
#include "tools/report/dump/dump.h"

#define TYPE_CHOICE(code, type, member, detail, fields) "|" #member
#define TYPE_CHOICES "marks|counters" EVENT_TABLE(TYPE_CHOICE, EVENT_IGNORE_FIELD)

static struct string_list types;
static bool marks, counters;

static const struct command_option options[] = {
    {"type", .value = "LIST", .list = &types, .choices = TYPE_CHOICES,
     .help = "Only events of these types, with commas between them"},
    {"marks", .flag = &marks, .help = "Only zones, frames, messages and lock marks"},
    {"counters", .flag = &counters,
     .help = "Only plots, and samples of resident size, the allocator and the system"},
    {0},
};

static const enum event_type mark_types[] = {
    EVENT_ZONE_BEGIN, EVENT_ZONE_END, EVENT_ZONE_NAME, EVENT_ZONE_TEXT,
    EVENT_ZONE_VALUE, EVENT_FRAME,    EVENT_MESSAGE,   EVENT_LOCK_MARK,
};
static const enum event_type counter_types[] = {
    EVENT_PLOT_INTEGER,    EVENT_PLOT_REAL,   EVENT_RESIDENT,
    EVENT_ALLOCATOR_STATS, EVENT_SYSTEM_TIME, EVENT_SYSTEM_POWER,
};

static void select_named(struct event_selection *selection, struct text name)
{
    if (choices_find(TYPE_CHOICES, name) < 0)
        message_fail("--type '%.*s': no event has this type%s", (int)name.length, name.bytes,
                     *choices_suggest(TYPE_CHOICES, name, "")
                         ? choices_suggest(TYPE_CHOICES, name, "")
                         : "; see 'holdup dump --help'");
    marks |= choices_find("marks", name) == 0;
    counters |= choices_find("counters", name) == 0;
    for (int type = 0; type < EVENT_TYPE_LIMIT; type++)
        selection->types[type] |= choices_find(event_descriptions[type].name, name) == 0;
}

static struct event_selection select_types(void)
{
    struct event_selection selection;
    memset(selection.types, !types.count && !marks && !counters, sizeof selection.types);
    for (size_t index = 0; index < types.count; index++) {
        const char *rest = types.items[index];
        do {
            struct text name = {rest, strcspn(rest, ", ")};
            select_named(&selection, name);
            rest += name.length + strspn(rest + name.length, ", ");
        } while (*rest);
    }
    for (size_t index = 0; index < COUNT_OF(mark_types); index++)
        selection.types[mark_types[index]] |= marks;
    for (size_t index = 0; index < COUNT_OF(counter_types); index++)
        selection.types[counter_types[index]] |= counters;
    return selection;
}

static int run(const struct invocation *call)
{
    struct event_selection selection = select_types();
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    int status = dump_events(analysis, &selection);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "dump", .group = GROUP_REPORTS, .operands = "FILE", .run = run,
        .summary = "Print the events themselves",
        .description =
            "Prints each event with its time, process, thread and fields while the trace is read, "
            "so a trace of any size takes little memory. --top stops after that many events, and "
            "--depth adds callers to text.\n\n"
            "CSV has a column for each field of the selected types. In JSON an event refers to its "
            "stack by stack_id, and the stacks follow the events.",
        .options = options, .formats = "text|json|csv",
        .examples = {{"holdup dump run.holdup -t 1.5s-1.6s --thread worker",
                      "See what one thread did in a tenth of a second"},
                     {"holdup dump run.holdup --type lock_wait --depth 5",
                      "List every wait for a lock, with its callers"},
                     {"holdup dump run.holdup --counters -o counters.csv",
                      "Take plots and resident sizes to a spreadsheet"}})
