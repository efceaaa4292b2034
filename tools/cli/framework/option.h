// One option: how its value is read, and how the documentation names it.
#pragma once

#include "tools/cli/framework/command.h"

struct variable_name {
    char text[64];
};

// Stores the value, which is NULL for a flag that is simply present. Returns NULL, or what is
// wrong.
const char *option_set(const struct command_option *option, const char *value);
// "SIZE", "FILE" and so on; NULL for a flag.
const char *option_value_name(const struct command_option *option);
struct variable_name option_variable(const struct command_option *option);
// Its help with the choices, where the value's name does not list them. The caller frees it.
char *option_description(const struct command_option *option);
