#include "tools/cli/framework/common_options.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "tools/cli/framework/choices.h"
#include "tools/cli/framework/output_name.h"
#include "tools/report/metrics/metrics.h"
#include "tools/report/output/table.h"

#define NOT_GIVEN UINT_MAX

static struct report_options options = {.timespan.to = UINT64_MAX};
static unsigned format = NOT_GIVEN, metric = NOT_GIVEN, sort = NOT_GIVEN, color;
static bool shows_arguments;

static const char *set_pid(const char *value)
{
    uint64_t pid;
    if (parse_count(value, &pid) || pid == 0 || pid > INT_MAX)
        return "expected a process id";
    options.pid = (uint32_t)pid;
    return NULL;
}

static const char *set_match(const char *value)
{
    static regex_t expression;
    static char problem[128];
    if (options.match)
        regfree(&expression);
    int error = regcomp(&expression, value, REG_EXTENDED | REG_NOSUB);
    options.match = error ? NULL : &expression;
    if (error)
        regerror(error, &expression, problem, sizeof problem);
    return error ? problem : NULL;
}

static const char *set_top(const char *value)
{
    options.has_top = true;
    return parse_count(value, &options.top);
}

// Those that take their choices from the command get them in `adapt`.
static const struct {
    struct command_option option;
    unsigned omitted_by;
} common[] = {
    {{"format", 'f', .choice = &format,
      .help = "What to write; by default what the name of the output says, or else the first"},
     0},
    {{"output", 'o', .path = &options.output, .help = "Write to this file, not to stdout"}, 0},
    {{"timespan", 't', .timespan = &options.timespan,
      .help = "Only this window from the trace's start, such as 1.5s-2m, 10s- or -500; "
              "a bare number is milliseconds"},
     0},
    {{"pid", .value = "PID", .parse = set_pid, .help = "Only this process"}, 0},
    {{"thread", .value = "TID|NAME", .text = &options.thread, .help = "Only this thread"}, 0},
    {{"zone", .value = "NAME", .text = &options.zone, .help = "Only what happens inside this zone"},
     WITHOUT_ZONE},
    {{"match", .value = "REGEX", .parse = set_match,
      .help = "Only rows with a name, function or file that matches"},
     0},
    {{"top", .value = "N", .parse = set_top, .help = "List this many rows; 0 lists all"},
     WITHOUT_TOP},
    {{"sort", .value = "FIELD", .choice = &sort, .help = "Order the rows by this field"}, 0},
    {{"metric", .choice = &metric, .help = "What to weigh stacks by"}, 0},
    {{"mark", .value = "NAME", .text = &options.frame_mark,
      .help = "In a Sysprof capture: the mark that ends a frame"},
     0},
    {{"suppressions", .value = "FILE", .list = &options.suppressions,
      .help = "Do not charge the leaks that this LeakSanitizer file names; may be repeated"},
     0},
    {{"runtime-leaks", .flag = &options.runtime_leaks,
      .help = "Count the C and C++ runtimes' own blocks as leaks"},
     0},
    {{"depth", .count = &options.depth, .help = "Show this many frames of each stack in text"}, 0},
    {{"wrapper", .value = "PATTERN", .list = &options.wrappers,
      .help = "Lead with the callers of functions that match this shell pattern; may be repeated"},
     0},
    {{"debug-dir", .value = "DIRECTORY", .list = &options.debug_directories,
      .help = "Look here for debug files, binaries and perf maps; may be repeated"},
     0},
    {{"sysroot", .value = "DIRECTORY", .path = &options.sysroot,
      .help = "Take this for the root directory of the recorded machine"},
     0},
    {{"arguments", .flag = &shows_arguments,
      .help =
          "Include the programs' command lines, which may hold passwords, in a page or an export"},
     0},
    {{"offline", .flag = &options.offline, .help = "Ask no debuginfod server for debug files"}, 0},
    {{"explain", .flag = &options.explain,
      .help = "Say how to read each section, and what it does not measure"},
     0},
    {{"color", .choices = COLOR_NAMES, .choice = &color,
      .help = "Use colour; auto does on a terminal, unless NO_COLOR is set"},
     0},
};

// Scripts give the common options to every report, so one without effect is taken all the same.
static const char *ignored_values[COUNT_OF(common)];

static char *sort_choices_of(const struct command *command)
{
    char *choices = NULL;
    for (size_t table = 0; table < COMMAND_MAX_TABLES && command->sort_by[table]; table++)
        for (const struct column *column = command->sort_by[table]; column->name; column++)
            if (column->kind != COLUMN_STACK && !column->text_only)
                choices_add(&choices, column->name);
    return choices;
}

// False where the command does not take the option.
static bool adapt(struct command_option *option, const struct command *command,
                  const struct option_list *list)
{
    bool has_frames = false;
    for (size_t index = 0; index < list->own_count; index++) {
        has_frames |= strcmp(list->all.items[index].name, "budget") == 0;
        if (strcmp(list->all.items[index].name, option->name) == 0)
            return false;
        if (list->all.items[index].letter == option->letter)
            option->letter = 0;
    }
    if (option->choice == &format)
        option->choices = command->formats;
    if (option->choice == &sort)
        option->choices = list->sort_choices;
    if (option->choice == &metric)
        option->choices = list->metric_choices;
    if (option->text == &options.frame_mark)
        return has_frames;
    if (option->flag == &shows_arguments)
        return strstr(command->formats, "html") || strstr(command->formats, "chrome");
    if (option->list == &options.suppressions || option->flag == &options.runtime_leaks)
        return command->shows_leaks || command->takes_metric;
    return true;
}

static bool has_effect(size_t index, const struct command *command, const struct option_list *list)
{
    const struct command_option *option = &common[index].option;
    if (option->choice == &sort)
        return list->sort_choices;
    if (option->choice == &metric)
        return command->takes_metric;
    return !(command->omitted & common[index].omitted_by);
}

struct option_list option_list_of(const struct command *command)
{
    struct option_list list = {.sort_choices = sort_choices_of(command)};
    METRICS_FOR_EACH (each)
        choices_add(&list.metric_choices, each->figure.name);
    for (const struct command_option *option = command->options; option && option->name; option++)
        *ARRAY_ADD(&list.all) = *option;
    for (const struct command_option *option = command->more_options; option && option->name;
         option++) {
        struct command_option *added = ARRAY_ADD(&list.all);
        *added = *option;
        added->hidden |= command->refused_options &&
                         choices_find(command->refused_options, text_of(option->name)) >= 0;
    }
    list.own_count = list.all.count;
    for (size_t index = 0; command->formats && index < COUNT_OF(common); index++) {
        struct command_option option = common[index].option;
        if (!has_effect(index, command, &list))
            option = (struct command_option){option.name, .help = option.help, .hidden = true,
                                             .text = &ignored_values[index]};
        if (adapt(&option, command, &list))
            *ARRAY_ADD(&list.all) = option;
    }
    return list;
}

void option_list_free(struct option_list *list)
{
    ARRAY_FREE(&list->all);
    free(list->sort_choices);
    free(list->metric_choices);
}

static struct text choice_at(const char *choices, unsigned index)
{
    struct text word = text_of("");
    for (unsigned count = 0; count <= index; count++)
        choices_next(&choices, &word);
    return word;
}

static struct string_list ignored_options(void)
{
    static const char *names[COUNT_OF(common) + 1];
    struct string_list list = {.items = names};
    for (size_t index = 0; index < COUNT_OF(common); index++)
        if (ignored_values[index])
            names[list.count++] = common[index].option.name;
    return list;
}

const struct report_options *common_options_finish(const struct command *command,
                                                   const struct option_list *list)
{
    static char sort_field[64];
    if (format == NOT_GIVEN)
        format = output_name_format(command, options.output);
    options.format = choices_find(FORMAT_NAMES, choice_at(command->formats, format));
    options.metric = metric == NOT_GIVEN ? NULL : &metrics[metric];
    options.color = color;
    options.hides_arguments = options.format >= FORMAT_SVG && !shows_arguments;
    options.ignored = ignored_options();
    if (sort != NOT_GIVEN) {
        struct text field = choice_at(list->sort_choices, sort);
        snprintf(sort_field, sizeof sort_field, "%.*s", (int)field.length, field.bytes);
        options.sort = sort_field;
    }
    return &options;
}
