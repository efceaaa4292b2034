// The library's side of runtime/shared/wire/handshake.h. It runs once, before the program's own
// code.
#pragma once

#include <stdbool.h>

// True if it has attached to a collector's region.
bool connect_if_preloaded(void);
// Puts the name of a collector that this process started into the environment, for its children.
void connect_share_session(void);
// At exit: lets a collector that will die with this process finish its trace.
void connect_await_end(void);
