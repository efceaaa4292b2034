#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "tools/cli/framework/arguments.h"
#include "tools/cli/framework/choices.h"
#include "tools/cli/framework/help.h"

static const struct command *find_or_refuse(const char *name)
{
    const struct command *command = command_find(name);
    if (command)
        return command;
    char *names = NULL;
    for (size_t index = 0; (command = command_shown_at(index)); index++)
        choices_add(&names, command->name);
    choices_add(&names, "--help");
    choices_add(&names, "--version");
    const char *suggestion = choices_suggest(names, text_of(name), "");
    free(names);
    if (*suggestion)
        message_fail("'%s' is not a command%s", name, suggestion);
    if (strstr(name, ".holdup") && access(name, F_OK) == 0)
        message_fail("a command comes first; try 'holdup summary %s'", name);
    if (strchr(name, '/') && access(name, X_OK) == 0)
        message_fail("a command comes first; try 'holdup record -- %s'", name);
    message_fail("'%s' is not a command; see 'holdup --help'", name);
}

static bool is_one_of(const char *argument, const char *choices)
{
    return choices_find(choices, text_of(argument)) >= 0;
}

int main(int count, char **arguments)
{
    if (count < 2) {
        help_print_overview();
        message_fail("a command is missing");
    }
    if (is_one_of(arguments[1], "--version|-V|version")) {
        puts(PACKAGE_STRING);
        return 0;
    }
    if (is_one_of(arguments[1], "--help|-h|help")) {
        if (count > 2)
            help_print_command(find_or_refuse(arguments[2]));
        else
            help_print_overview();
        return 0;
    }
    const struct command *command = find_or_refuse(arguments[1]);
    if (command->failure_status)
        message_set_failure_status(command->failure_status);
    struct invocation call = arguments_parse(command, arguments + 2);
    return command->run(&call);
}
