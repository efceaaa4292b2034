// The live view on a terminal: drawing and keys, on ncurses.
#pragma once

#include <stdbool.h>

#include "tools/cli/live/watch.h"

// Returns when the user quits. False, with nothing done, where the terminal's type is unknown.
bool screen_run(struct watch *watch, bool unicode);
