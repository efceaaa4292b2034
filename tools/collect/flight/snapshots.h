// Writes the snapshots that triggers ask for, next to the recording's output.
#pragma once

#include "tools/collect/collector.h"

// Starts a job for each. Does nothing unless the collector's recording is a flight recording.
void snapshots_take_due(struct collector *collector);
