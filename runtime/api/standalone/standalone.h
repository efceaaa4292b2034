// holdup_start and holdup_stop, as holdup/recording.h describes them.
#pragma once

#include <holdup/options.h>

int standalone_start(const struct holdup_options *options);
int standalone_stop(void);
