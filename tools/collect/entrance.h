// The collector's side of the handshake: hands the region to each new program image.
#pragma once

#include "tools/collect/collector.h"

struct listener *entrance_listen(struct collector *collector, struct failure *failure);

// Reads a hello. False unless it is whole and of this version; then the peer has been refused.
bool entrance_receive(int connection, struct hello *hello);
void entrance_welcome(struct collector *collector, int connection, pid_t pid);
// The program prints the reason, unless it is empty.
void entrance_refuse(int connection, const char *reason);
