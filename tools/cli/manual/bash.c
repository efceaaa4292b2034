#include <stdlib.h>
#include <string.h>

#include "tools/cli/framework/choices.h"
#include "tools/cli/framework/common_options.h"
#include "tools/cli/framework/option.h"
#include "tools/cli/manual/manual.h"

// The build appends tools/man/completion.bash, which reads this table.

static void print_value_case(FILE *out, const struct command_option *option)
{
    const char *value = option_value_name(option);
    fprintf(out, "        --%s", option->name);
    if (option->letter)
        fprintf(out, " | -%c", option->letter);
    if (option->choices) {
        char *words = choices_join(option->choices, " ");
        fprintf(out, ") value=WORDS words='%s' ;;\n", words);
        free(words);
    } else {
        fprintf(out, ") value='%s' ;;\n",
                option->path && strcmp(value, "DIRECTORY") ? "FILE" : value);
    }
}

static void print_command_case(FILE *out, const struct command *command)
{
    struct option_list options = option_list_of(command);
    fprintf(out, "    %s)\n        operands='%s'\n        options='--help", command->name,
            command->operands ?: "");
    ARRAY_FOR_EACH (option, &options.all)
        if (!option->hidden)
            fprintf(out, " --%s", option->name);
    fputs("'\n        case $2 in\n", out);
    ARRAY_FOR_EACH (option, &options.all)
        if (!option->flag)
            print_value_case(out, option);
    fputs("        esac\n        ;;\n", out);
    option_list_free(&options);
}

void completion_print_bash(FILE *out)
{
    const struct command *command;
    fputs("# _holdup_describe COMMAND OPTION sets commands, operands, options, value and words.\n"
          "_holdup_describe() {\n    commands='help",
          out);
    for (size_t index = 0; (command = command_shown_at(index)); index++)
        fprintf(out, " %s", command->name);
    fputs("'\n    value='' words=''\n    case $1 in\n", out);
    for (size_t index = 0; (command = command_shown_at(index)); index++)
        print_command_case(out, command);
    fputs("    esac\n}\n\n", out);
}
