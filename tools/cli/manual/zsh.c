#include <stdlib.h>
#include <string.h>

#include "tools/cli/framework/choices.h"
#include "tools/cli/framework/common_options.h"
#include "tools/cli/framework/option.h"
#include "tools/cli/manual/manual.h"

// For a word in single quotes, in which _arguments gives brackets and colons a meaning.
static void print_quoted(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\'", out);
        else if (strchr("[]:\\", *text))
            fputc('\\', out);
        fputc(*text, out);
    }
}

static void print_action(FILE *out, const struct command_option *option)
{
    const char *value = option_value_name(option);
    if (option->choices) {
        char *words = choices_join(option->choices, " ");
        fprintf(out, option->choice ? "(%s)" : "_values -s , item %s", words);
        free(words);
    } else if (strcmp(value, "DIRECTORY") == 0) {
        fputs("_files -/", out);
    } else {
        fputs(option->path || strcmp(value, "FILE") == 0 ? "_files" : " ", out);
    }
}

static void print_option(FILE *out, const struct command_option *option, bool as_letter)
{
    fprintf(out, " \\\n        '%s", option->list || option->parse ? "*" : "");
    if (as_letter)
        fprintf(out, "-%c%s[", option->letter, option->flag ? "" : "+");
    else
        fprintf(out, "--%s%s[", option->name, option->flag ? "" : "=");
    print_quoted(out, option->help);
    fputc(']', out);
    if (!option->flag) {
        fprintf(out, ":%s:", option->name);
        print_action(out, option);
    }
    fputc('\'', out);
}

static const char *operand_specification(const char *operands)
{
    if (!operands)
        return "";
    if (strncmp(operands, "--", 2) == 0)
        return " '(-)1:program:_command_names -e' '*::argument:_default'";
    return strcmp(operands, "PID") == 0 ? " '1:process:_pids'" : " '*:trace:_files'";
}

static void print_command_case(FILE *out, const struct command *command)
{
    struct option_list options = option_list_of(command);
    fprintf(out, "%s)\n    _arguments -S '(- *)--help[Describe this command]'%s", command->name,
            operand_specification(command->operands));
    ARRAY_FOR_EACH (option, &options.all) {
        if (option->hidden)
            continue;
        print_option(out, option, false);
        if (option->letter)
            print_option(out, option, true);
    }
    fputs("\n    ;;\n", out);
    option_list_free(&options);
}

void completion_print_zsh(FILE *out)
{
    const struct command *command;
    fputs("#compdef holdup\n\nlocal -a subcommands=(\n", out);
    for (size_t index = 0; (command = command_shown_at(index)); index++) {
        fprintf(out, "    '%s:", command->name);
        print_quoted(out, command->summary);
        fputs("'\n", out);
    }
    fputs(")\nif (( CURRENT == 2 )) || [[ $words[2] == help ]]; then\n"
          "    _describe command subcommands\n    return\nfi\n"
          "shift words\n(( CURRENT-- ))\ncase $words[1] in\n",
          out);
    for (size_t index = 0; (command = command_shown_at(index)); index++)
        print_command_case(out, command);
    fputs("esac\n", out);
}
