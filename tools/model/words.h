// Structs that consist of 64-bit members only, treated as lists of numbers. A checkpoint holds the
// length of the list too, so such a struct can gain members at its end.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "runtime/base/buffer.h"

#define WORDS_SAVE(out, value) words_save(out, value, sizeof *(value))
#define WORDS_LOAD(in, value) words_load(in, value, sizeof *(value))
// Writes each argument as a plain number, for cursor_number.
#define NUMBERS_SAVE(out, ...) \
    numbers_save(out, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

void numbers_save(struct buffer *out, const uint64_t *numbers, size_t count);
void words_save(struct buffer *out, const void *words, size_t size);
// Members that were not saved become 0.
void words_load(struct cursor *in, void *words, size_t size);
