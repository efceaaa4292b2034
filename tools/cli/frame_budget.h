// The option --budget, for every report that holds frames against one.
#pragma once

#include "tools/model/zones/frames.h"

// An entry of a command's options. `target` starts as FRAMES_DEFAULT_BUDGET_NS.
#define FRAME_BUDGET_OPTION(target)                                           \
    {                                                                         \
        "budget", .time = (target), .refuses_zero = true,                     \
                  .help = "The time that one frame may take (default 1/60 s)" \
    }
