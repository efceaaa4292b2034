// A program's arguments as one line.
#pragma once

#include "runtime/shared/base/buffer.h"

// Takes arguments that each end with a NUL, and puts spaces between them. The result ends with a
// NUL too, and lies in `room`, whose contents it replaces.
struct text command_line_of(struct text arguments, struct buffer *room);
