// The collector's side of the handshake: hands the region to each new program image.
#pragma once

#include "tools/collect/collector.h"

// Like collector_open, for a collector that new programs and control commands can reach.
struct collector *entrance_open(const struct collect_options *options,
                                const struct session *session, const char *program, pid_t pid,
                                struct failure *failure);

// Reads a hello. False unless it is whole and of this version; then the peer has been refused.
bool entrance_receive(int connection, struct hello *hello);
void entrance_welcome(struct collector *collector, int connection, pid_t pid);
// The program prints the reason, unless it is empty.
void entrance_refuse(int connection, const char *reason);
// Never waits. `descriptor` is the region's, or -1.
bool entrance_send(int connection, const struct welcome *welcome, int descriptor);
