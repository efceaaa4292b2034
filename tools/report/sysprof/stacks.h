// Turns a capture's addresses into the stacks of a trace, with the names that the capture has.
#pragma once

#include "runtime/shared/drain/dictionary.h"
#include "tools/report/sysprof/capture.h"

struct capture_stacks;

struct capture_stacks *capture_stacks_create(struct dictionary *dictionary);
void capture_stacks_destroy(struct capture_stacks *stacks);
// Give it every frame of the capture, and then call capture_stacks_prepare, before the first stack.
void capture_stacks_learn(struct capture_stacks *stacks, const SysprofCaptureFrame *frame);
void capture_stacks_prepare(struct capture_stacks *stacks);
// The addresses are innermost first. In a sample, the first is no return address.
uint32_t capture_stack(struct capture_stacks *stacks, const SysprofCaptureFrame *frame,
                       const SysprofCaptureAddress *addresses, size_t count);
// A BLOCK_SYMBOLS for the frames that are new since the last call. The caller frees it.
struct buffer capture_stacks_take_names(struct capture_stacks *stacks);
