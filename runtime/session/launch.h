// Starts the collector of a bare preload, as runtime/shared/wire/handshake.h describes.
#pragma once

// Returns our end of the socket pair, or a negative errno value.
int launch_collector(char *const *environment);
// The program that it runs, for messages.
const char *launch_path(void);
