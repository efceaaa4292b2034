// The options of a command: its own, and those that all reports share.
#pragma once

#include "runtime/shared/base/array.h"
#include "tools/cli/framework/command.h"

struct option_list {
    ARRAY(struct command_option) all;
    size_t own_count; // The command's own come first.
    char *sort_choices, *metric_choices;
};

// A command's own option hides a common one of the same name or letter.
struct option_list option_list_of(const struct command *command);
void option_list_free(struct option_list *list);
// What the common options of the list have been set to.
const struct report_options *common_options_finish(const struct command *command,
                                                   const struct option_list *list);
