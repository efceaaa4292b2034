#include "tools/cli/framework/help.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/cli/framework/common_options.h"
#include "tools/cli/framework/option.h"
#include "tools/text/terminal.h"
#include "tools/text/wrap.h"

enum { MAX_WIDTH = 100, COMMAND_COLUMN = 14, OPTION_COLUMN = 30 };

const char help_summary[] = "Find where memory went, what threads waited for, and who held them "
                            "up, in unmodified programs";

const char help_environment[] =
    "An option that is not given is read from its variable: HOLDUP_ and its name in capitals, such "
    "as HOLDUP_MAX_DEPTH for --max-depth. The same variables serve a bare LD_PRELOAD. One that "
    "does not apply to the recording is ignored.";

const char *const help_group_titles[GROUP_HIDDEN] = {
    [GROUP_RECORDING] = "Record and watch",
    [GROUP_REPORTS] = "Reports",
    [GROUP_API_REPORTS] = "Reports for programs that use holdup.h",
    [GROUP_SHARING] = "Compare and share",
};

const struct command_example help_first_steps[] = {
    {"holdup record -o run.holdup -- ./server", "Record a program and its children"},
    {"holdup attach 1234 --duration 30s -o run.holdup", "Record a process that is already running"},
    {"holdup summary run.holdup", "See what is wrong, and where"},
    {"holdup report run.holdup -o run.html", "Write a page to browse or to attach to a ticket"},
    {0},
};

static size_t help_width(void)
{
    return LESSER(terminal_width(stdout), MAX_WIDTH);
}

char *help_next_paragraph(const char **rest)
{
    const char *start = *rest;
    if (!start)
        return NULL;
    const char *end = strstr(start, "\n\n");
    *rest = end ? end + 2 : NULL;
    return memory_copy_text(start, end ? (size_t)(end - start) : strlen(start));
}

static void print_paragraphs(const char *text)
{
    for (char *paragraph; (paragraph = help_next_paragraph(&text)); free(paragraph)) {
        putchar('\n');
        wrap_print(stdout, paragraph, 0, 0, help_width());
    }
}

// Finishes a line of which `used` cells are filled.
static void print_beside(int used, int column, const char *text)
{
    if (used + 2 > column) {
        putchar('\n');
        used = 0;
    }
    printf("%*s", column - used, "");
    wrap_print(stdout, text, (size_t)column, (size_t)column, help_width());
}

static void print_option(const struct command_option *option)
{
    const char *value = option_value_name(option);
    int used = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    used += printf("--%s%s%s", option->name, value ? " " : "", value ?: "");
    char *description = option_description(option);
    print_beside(used, OPTION_COLUMN, description);
    free(description);
}

static void print_examples(const struct command_example *examples, size_t limit)
{
    for (size_t index = 0; index < limit && examples[index].line; index++) {
        printf("%s  %s\n", index ? "" : "\nExamples:\n", examples[index].line);
        print_beside(0, 6, examples[index].purpose);
    }
}

void help_print_command(const struct command *command)
{
    struct option_list options = option_list_of(command);
    printf("Usage: holdup %s%s %s\n\n%s.\n", command->name, options.all.count ? " [OPTION...]" : "",
           command->operands ?: "", command->summary);
    print_paragraphs(command->description);
    for (size_t index = 0; index < options.all.count; index++) {
        if (index == options.own_count)
            puts("\nCommon options:");
        else if (index == 0)
            puts("\nOptions:");
        if (!options.all.items[index].hidden)
            print_option(&options.all.items[index]);
    }
    if (command->reads_environment)
        print_paragraphs(help_environment);
    print_examples(command->examples, COMMAND_MAX_EXAMPLES);
    option_list_free(&options);
}

void help_print_overview(void)
{
    puts("Usage: holdup COMMAND [OPTION...] [ARG...]");
    char *summary = string_format("%s.", help_summary);
    print_paragraphs(summary);
    free(summary);
    const struct command *command;
    for (size_t index = 0; (command = command_shown_at(index)); index++) {
        if (index == 0 || command->group != command_shown_at(index - 1)->group)
            printf("\n%s:\n", help_group_titles[command->group]);
        print_beside(printf("  %s", command->name), COMMAND_COLUMN, command->summary);
    }
    print_examples(help_first_steps, SIZE_MAX);
    puts("\n'holdup COMMAND --help' describes a command; 'holdup --version' gives the version.");
}
