#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "tools/cli/framework/common_options.h"
#include "tools/cli/framework/help.h"
#include "tools/cli/framework/option.h"
#include "tools/cli/manual/manual.h"

static void print_escaped(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '-')
            fputs("\\-", out);
        else if (*text == '\\')
            fputs("\\e", out);
        else if (*text == '\'')
            fputs("\\(aq", out);
        else
            fputc(*text == '\n' ? ' ' : *text, out);
    }
}

static void print_line(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    if (*text == '.')
        fputs("\\&", out);
    print_escaped(out, text);
    fprintf(out, "%s\n", after);
}

static void print_title(FILE *out, const char *name, const char *summary)
{
    fputs(".TH ", out);
    for (const char *next = name; *next; next++)
        fputc(toupper((unsigned char)*next), out);
    fprintf(out, " 1 \"\" \"%s\" \"holdup manual\"\n.ad l\n.nh\n.SH NAME\n", PACKAGE_STRING);
    print_escaped(out, name);
    fprintf(out, " \\- %c", tolower((unsigned char)*summary));
    print_line(out, "", summary + 1, "");
}

static void print_paragraphs(FILE *out, const char *heading, const char *text)
{
    fprintf(out, ".SH %s\n", heading);
    for (char *paragraph; (paragraph = help_next_paragraph(&text)); free(paragraph))
        print_line(out, "", paragraph, text ? "\n.PP" : "");
}

static void print_option(FILE *out, const struct command_option *option, bool with_variable)
{
    fputs(".TP\n", out);
    if (option->letter)
        fprintf(out, "\\fB\\-%c\\fR, ", option->letter);
    fputs("\\fB\\-\\-", out);
    print_escaped(out, option->name);
    if (option->flag)
        fputs("\\fR\n", out);
    else
        print_line(out, "\\fR \\fI", option_value_name(option), "\\fR");
    char *description = option_description(option);
    print_line(out, "", description, ".");
    free(description);
    if (with_variable)
        fprintf(out, "Variable: \\fB%s\\fR.\n", option_variable(option).text);
}

static void print_examples(FILE *out, const struct command_example *examples, size_t limit)
{
    for (size_t index = 0; index < limit && examples[index].line; index++) {
        fputs(index ? "" : ".SH EXAMPLES\n", out);
        print_line(out, ".TP\n\\fB", examples[index].line, "\\fR");
        print_line(out, "", examples[index].purpose, ".");
    }
}

void manual_print_command(FILE *out, const struct command *command)
{
    struct option_list options = option_list_of(command);
    char *name = string_format("holdup-%s", command->name);
    print_title(out, name, command->summary);
    free(name);
    fprintf(out, ".SH SYNOPSIS\n\\fBholdup %s\\fR%s", command->name,
            options.all.count ? " [\\fIOPTION\\fR...]" : "");
    print_line(out, " \\fI", command->operands ?: "", "\\fR");
    print_paragraphs(out, "DESCRIPTION", command->description ?: command->summary);
    for (size_t index = 0; index < options.all.count; index++) {
        if (index == 0 || index == options.own_count)
            fputs(index < options.own_count ? ".SH OPTIONS\n" : ".SH COMMON OPTIONS\n", out);
        if (!options.all.items[index].hidden)
            print_option(out, &options.all.items[index],
                         command->reads_environment && index < options.own_count);
    }
    if (command->reads_environment)
        print_paragraphs(out, "ENVIRONMENT", help_environment);
    print_examples(out, command->examples, COMMAND_MAX_EXAMPLES);
    fputs(".SH SEE ALSO\n.BR holdup (1)\nfor units, definitions and exit statuses.\n", out);
    option_list_free(&options);
}

void manual_print_overview(FILE *out)
{
    print_title(out, "holdup", help_summary);
    fputs(".SH SYNOPSIS\n\\fBholdup\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR...] [\\fIARG\\fR...]\n"
          ".SH COMMANDS\n",
          out);
    const struct command *command;
    for (size_t index = 0; (command = command_shown_at(index)); index++) {
        if (index == 0 || command->group != command_shown_at(index - 1)->group)
            fprintf(out, ".SS %s\n", help_group_titles[command->group]);
        fprintf(out, ".TP\n.BR holdup\\-%s (1)\n", command->name);
        print_line(out, "", command->summary, ".");
    }
    print_examples(out, help_first_steps, SIZE_MAX);
}
