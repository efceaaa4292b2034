// A collector that is nobody's foreground: the one that a bare preload starts, or what is left of
// `holdup record` once the program has become a daemon.
#pragma once

#include "tools/collect/collector.h"

// Serves the program at the other end of COLLECTOR_DESCRIPTOR. Returns the exit status.
int detached_collect(const struct collect_options *options);
// Tells that program why it is not recorded.
void detached_refuse(const char *reason);
// Collects until all watched processes have ended, and closes the collector. All signals must be
// blocked.
void detached_serve(struct collector *collector);
