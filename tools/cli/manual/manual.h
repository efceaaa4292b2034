// Writes the man pages and the shell completions from the commands' own descriptions.
#pragma once

#include <stdio.h>

#include "tools/cli/framework/command.h"

// The build appends tools/man/overview.man to this one.
void manual_print_overview(FILE *out);
void manual_print_command(FILE *out, const struct command *command);
void completion_print_bash(FILE *out);
void completion_print_zsh(FILE *out);
