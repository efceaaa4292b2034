// Reads a command's arguments and variables by its table of options.
#pragma once

#include "tools/cli/framework/command.h"

// `arguments` follow the command's name and end with NULL; the operands are gathered at their
// start. Exits after --help, and with a message after a wrong call.
struct invocation arguments_parse(const struct command *command, char **arguments);
