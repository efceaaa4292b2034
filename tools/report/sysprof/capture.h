// Walks the frames of a Sysprof capture. Accepts any bytes, and stops at the first that make no
// sense.
#pragma once

#include <sysprof-4/sysprof-capture.h>

#include "runtime/shared/base/buffer.h"

// Says that the marks of one group are those of one thread, as in holdup's own exports.
#define CAPTURE_GROUPS_ARE_THREADS "holdup-groups-are-threads"

// The frame is whole, in this machine's byte order, and lasts for the call.
typedef void capture_visitor(void *context, const SysprofCaptureFrame *frame);

// Starts from the first frame. Returns the place in the file after the last one that made sense.
uint64_t capture_walk(SysprofCaptureReader *reader, capture_visitor *visit, void *context);

// A text that fills the rest of its frame, or at most an array.
struct text capture_tail(const SysprofCaptureFrame *frame, const char *start);
#define CAPTURE_TEXT(array) ((struct text){(array), strnlen((array), sizeof(array))})
