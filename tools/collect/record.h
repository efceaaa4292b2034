// `holdup record`: runs a program, as its collector.
#pragma once

#include "tools/collect/options.h"

// `command` is the end of the process's own arguments. Returns the exit status.
int record_command(const struct collect_options *options, char *const *command);
