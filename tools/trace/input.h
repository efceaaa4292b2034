// A forward-moving view of the bytes of a file or a pipe, for the reader.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/buffer.h"

struct input {
    int descriptor;
    int error; // The errno value of a read that failed.
    bool is_stream;
    bool being_written;
    uint64_t position;
    uint64_t size; // As it was when opened; 0 for a stream.
    struct cursor unread;
    struct buffer storage;
};

// Returns an errno value, or 0. Waits for a writer that is about to finish the file.
int input_open(struct input *input, const char *path);
void input_close(struct input *input);

// Brings `wanted` bytes into `unread`, or all that is left. This may move the bytes.
bool input_fill(struct input *input, size_t wanted);
// Only bytes that are in `unread`.
void input_skip(struct input *input, size_t size);
bool input_rewind(struct input *input);

static inline size_t input_available(const struct input *input)
{
    return (size_t)(input->unread.end - input->unread.next);
}
