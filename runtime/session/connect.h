// The library's side of runtime/shared/wire/handshake.h. It runs once, before the program's own
// code.
#pragma once

#include <stdbool.h>

#include "runtime/shared/wire/handshake.h"

// True if it has attached to a collector's region.
bool connect_if_preloaded(void);
// Puts the name of a collector that this process started into the environment, for its children.
void connect_share_session(void);
// At exit: lets a collector that will die with this process finish its trace.
void connect_await_end(void);

void connect_limit_waits(int socket);
// Returns 0 once the welcome has come, with the region's descriptor if it has one.
long connect_receive(int socket, struct welcome *received, int *region);

// After the EXIT event: waits for the leak check, if there is to be one and the collector moves.
void connect_await_leak_check(void);
