// What the name of an output says about the format that its user expects.
#pragma once

#include "tools/cli/framework/command.h"

// The index among the command's formats; 0 where the name says nothing. Exits with a message where
// the name asks for what the command cannot write. `output` may be NULL.
unsigned output_name_format(const struct command *command, const char *output);
