// The options of a recording, which `record`, `attach` and the bare preload's collector share.
#pragma once

#include <sys/types.h>

#include "tools/cli/framework/command.h"
#include "tools/collect/options.h"

extern const struct command_option recording_options[];

// Before recording_options_get, where no library is going to be loaded.
void recording_options_keep_outside(void);
// What has been parsed. Exits with a message where it makes no sense.
struct collect_options recording_options_get(enum recording_mode usual_mode);
// Reads the operand of a control command. Exits with a message where it is no pid.
pid_t recording_options_pid(const char *operand);
// Exits with a message where this cannot be the name of a trace. NULL passes.
void recording_options_check_output(const char *output);
