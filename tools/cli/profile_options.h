// The options that `diff` and `check` share, so that both give a figure the same name and value.
#pragma once

#include "tools/cli/frame_budget.h"

#define PROFILE_OPTIONS(settings)                                                  \
    {"site-frames", .count = &(settings)->site_frames,                             \
     .help = "How many functions tell heap sites apart; 3 by default, 0 for all"}, \
        FRAME_BUDGET_OPTION(&(settings)->budget_ns)
