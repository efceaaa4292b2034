// One event as bytes that need no other event to be read, so that a ring can drop any of them.
#pragma once

#include "runtime/shared/wire/event.h"

// Replaces the contents of `out`. The first byte is the event's type.
void packed_write(struct buffer *out, const struct event *event);
// The event's text, if it has one, is `text`, which points into the bytes.
struct event packed_read(struct cursor bytes, struct text *text);
