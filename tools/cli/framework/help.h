// What --help prints, and the words that it shares with the man pages.
#pragma once

#include "tools/cli/framework/command.h"

extern const char help_summary[];
extern const char help_environment[];
extern const char *const help_group_titles[GROUP_HIDDEN];
// Ends with an empty one.
extern const struct command_example help_first_steps[];

void help_print_overview(void);
void help_print_command(const struct command *command);
// Takes the next paragraph off `*rest`; the caller frees it. NULL when none is left.
char *help_next_paragraph(const char **rest);
