// Reads a command's arguments and variables by its table of options.
#pragma once

#include "tools/cli/framework/command.h"
#include "tools/cli/framework/option.h"

// `arguments` follow the command's name and end with NULL; the operands are gathered at their
// start. Exits after --help, and with a message after a wrong call.
struct invocation arguments_parse(const struct command *command, char **arguments);
// Whether the option of this name got its value from its variable.
bool arguments_took_variable(const char *name);
// How the user gave the option, for a message: "--max-depth" or "HOLDUP_MAX_DEPTH".
struct variable_name arguments_spelling(const char *name);
