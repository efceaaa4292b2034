// Fetches debug files from the servers in DEBUGINFOD_URLS. Its library is loaded only when needed,
// because it brings an HTTP client along that would slow down every start.
#pragma once

#include "runtime/shared/base/buffer.h"

// Returns the path in the client's cache, which the caller frees; NULL where there is none. Sets
// `*problem` to the cause if that is anything but "no server has it".
char *debuginfod_fetch(struct text build_id, const char **problem);
