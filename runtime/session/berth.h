// Where the regions of `holdup attach` come and go. Never in a hook.
//
// A thread may be in the middle of a hook at any moment, so a region's addresses are never given
// back. Zero pages take its place, and a later region takes theirs once no hook writes there.
#pragma once

#include <stdbool.h>

#include "runtime/shared/wire/handshake.h"

// Whether a recording has this process, whose collector lives.
bool berth_is_taken(void);
// Maps the region, and records into it. Returns 0 or a negative errno value.
long berth_occupy(const struct welcome *welcome, int region);
// Whether the region of this session is the one that is mapped.
bool berth_holds(const char *session);
void berth_vacate(void);
