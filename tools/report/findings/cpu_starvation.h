// Whether threads lack CPUs, which other findings take into account.
#pragma once

#include "tools/report/findings/inquiry.h"

bool threads_lack_cpus(const struct inquiry *inquiry);
