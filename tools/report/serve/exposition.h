// What /metrics says. The number of series is bounded, whatever the program does.
#pragma once

#include "tools/report/serve/pages.h"

#define RECORDING_HELP "1 while events are recorded, and 0 in standby."
#define EXPOSITION_IN_STANDBY                      \
    "# HELP holdup_recording " RECORDING_HELP "\n" \
    "# TYPE holdup_recording gauge\nholdup_recording 0\n"

void exposition_attach(struct analysis *analysis);
void exposition_write(struct answering *answering);
