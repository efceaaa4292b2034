#include "tools/cli/framework/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/cli/framework/choices.h"
#include "tools/cli/framework/common_options.h"
#include "tools/cli/framework/help.h"
#include "tools/cli/framework/option.h"

static ARRAY(struct variable_name) used_variables;

struct parser {
    const struct command *command;
    struct option_list options;
    bool *given; // For each option.
    char **next;
};

// "--light" is spelt like "--flight", but means "--mode light".
static const struct command_option *owner_of_choice(const struct parser *parser, const char *word)
{
    ARRAY_FOR_EACH (option, &parser->options.all)
        if (!option->hidden && option->choices && choices_find(option->choices, text_of(word)) >= 0)
            return option;
    return NULL;
}

static _Noreturn void refuse_option(struct parser *parser, const char *argument)
{
    const char *name = argument + strspn(argument, "-"), *command = parser->command->name;
    int length = (int)strcspn(argument, "=");
    char *names = NULL;
    ARRAY_FOR_EACH (option, &parser->options.all)
        if (!option->hidden)
            choices_add(&names, option->name);
    choices_add(&names, "help");
    const struct command_option *owner = owner_of_choice(parser, name);
    bool is_choice = owner && choices_find(names, text_of(name)) < 0;
    const char *suggestion = choices_suggest(names, (struct text){name, strcspn(name, "=")}, "--");
    free(names);
    if (is_choice)
        message_fail("%s has no option '%s'; did you mean '--%s %s'?", command, argument,
                     owner->name, name);
    if (*suggestion)
        message_fail("%s has no option '%.*s'%s", command, length, argument, suggestion);
    message_fail("%s has no option '%.*s'; see 'holdup %s --help'", command, length, argument,
                 command);
}

static bool is_named(const struct command_option *option, const char *name, size_t length)
{
    return strlen(option->name) == length && strncmp(option->name, name, length) == 0;
}

// `*value` gets what is attached to the option, as in --top=5 or -fjson.
static const struct command_option *find_option(struct parser *parser, const char *argument,
                                                const char **value)
{
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument + 2, "=") : 0;
    const char *rest = argument + 2 + length;
    *value = *rest ? rest + (*rest == '=') : NULL;
    ARRAY_FOR_EACH (option, &parser->options.all) {
        // "-top" is a long option that lacks a dash, not -t with the value "op".
        if (!is_long && is_named(option, argument + 1, strcspn(argument + 1, "=")))
            refuse_option(parser, argument);
    }
    ARRAY_FOR_EACH (option, &parser->options.all)
        if (is_long ? is_named(option, argument + 2, length) : option->letter == argument[1])
            return option;
    refuse_option(parser, argument);
}

static void take_option(struct parser *parser, const char *argument)
{
    const char *value;
    if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
        help_print_command(parser->command);
        exit(0);
    }
    const struct command_option *option = find_option(parser, argument, &value);
    if (!value && !option->flag) {
        value = *parser->next++;
        if (!value)
            message_fail("--%s needs a value: %s", option->name, option_value_name(option));
    }
    const char *problem = option_set(option, value);
    if (problem)
        message_fail("--%s '%s': %s", option->name, value, problem);
    parser->given[option - parser->options.all.items] = true;
}

static void read_environment(const struct parser *parser)
{
    for (size_t index = 0; index < parser->options.own_count; index++) {
        const struct command_option *option = &parser->options.all.items[index];
        struct variable_name variable = option_variable(option);
        const char *value = getenv(variable.text);
        if (parser->given[index] || !value || !*value)
            continue;
        // A copy, since the command may change its environment. It is kept to the end.
        static ARRAY(char *) copies;
        value = *ARRAY_ADD(&copies) = memory_copy_text(value, strlen(value));
        const char *problem = option_set(option, value);
        if (problem)
            message_fail("%s='%s': %s", variable.text, value, problem);
        *ARRAY_ADD(&used_variables) = variable;
    }
}

bool arguments_took_variable(const char *name)
{
    struct variable_name variable = option_variable(&(struct command_option){.name = name});
    ARRAY_FOR_EACH (used, &used_variables)
        if (strcmp(used->text, variable.text) == 0)
            return true;
    return false;
}

struct variable_name arguments_spelling(const char *name)
{
    struct variable_name spelling = option_variable(&(struct command_option){.name = name});
    if (!arguments_took_variable(name))
        snprintf(spelling.text, sizeof spelling.text, "--%s", name);
    return spelling;
}

static void check_operands(const struct command *command, const struct invocation *call)
{
    const char *usage = command->operands ?: "";
    size_t least = 0, most = 0;
    for (const char *word = usage; *word; word += strspn(word, " ")) {
        least += *word != '[' && *word != '-';
        most += *word != '-';
        word += strcspn(word, " ");
    }
    if (call->operand_count < least)
        message_fail("too few arguments; usage: holdup %s [OPTION...] %s", command->name, usage);
    if (call->operand_count > most && !strstr(usage, "..."))
        message_fail("unexpected argument '%s'; usage: holdup %s [OPTION...] %s",
                     call->operands[most], command->name, usage);
}

struct invocation arguments_parse(const struct command *command, char **arguments)
{
    static struct parser parser; // Stays reachable where a wrong call exits.
    parser = (struct parser){command, option_list_of(command), .next = arguments};
    parser.given = memory_zeroed(parser.options.all.count + 1, sizeof *parser.given);
    struct invocation call = {.operands = arguments};
    bool runs_program = command->operands && strncmp(command->operands, "--", 2) == 0;
    bool options_ended = false;
    while (*parser.next) {
        char *argument = *parser.next++;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            call.operands[call.operand_count++] = argument;
            options_ended |= runs_program;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else {
            take_option(&parser, argument);
        }
    }
    call.operands[call.operand_count] = NULL;
    if (command->reads_environment)
        read_environment(&parser);
    check_operands(command, &call);
    if (command->formats)
        call.options = common_options_finish(command, &parser.options);
    free(parser.given);
    option_list_free(&parser.options);
    return call;
}
