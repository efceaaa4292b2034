// Serves the control commands, for the collector's owner and root.
#pragma once

#include "tools/collect/collector.h"

struct listener *server_listen(struct collector *collector, const char *name,
                               struct failure *failure);
