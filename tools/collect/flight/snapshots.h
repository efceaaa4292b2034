// Writes the snapshots that triggers ask for, next to the recording's output.
#pragma once

#include "tools/collect/jobs.h"
#include "tools/collect/process/images.h"
#include "tools/collect/recording.h"

// Starts a job for each, in a flight recording. They are named after `base` if the output is no
// file.
void snapshots_take_due(struct recording *recording, struct jobs *jobs, const struct images *images,
                        const char *base);
