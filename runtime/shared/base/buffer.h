// Growable byte buffers, and bounded cursors that read them back. Numbers are LEB128.
// A zeroed buffer is empty. Never for a hook.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/compiler.h"

enum { NUMBER_MAX_BYTES = 10 };

// Bytes that belong to somebody else. They may hold any value, and need not end with a NUL.
struct text {
    const char *bytes;
    size_t length;
};

struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

// A read past the end yields zeros and sets `failed`, so a parser checks once, at its end.
struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

// Makes room for `extra` more bytes and returns where they go, without changing the size.
uint8_t *buffer_reserve(struct buffer *buffer, size_t extra);
void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_number(struct buffer *buffer, uint64_t number);
// Writes the length, then the bytes.
void buffer_put_text(struct buffer *buffer, struct text text);
// Writes a tag and the body as text. Readers skip unknown tags and ignore the rest of a body,
// which is how the format grows.
void buffer_put_record(struct buffer *buffer, uint64_t tag, const struct buffer *body);
void buffer_free(struct buffer *buffer);

uint64_t cursor_number(struct cursor *cursor);
struct text cursor_text(struct cursor *cursor);
// Reads what buffer_put_record wrote. False at the end, or where the cursor has failed.
bool cursor_record(struct cursor *cursor, uint64_t *tag, struct cursor *body);

// An empty text for NULL.
struct text text_of(const char *string);

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){bytes, size ? (const uint8_t *)bytes + size : bytes, false};
}

static inline uint8_t *number_write(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

// Only for what number_write has written.
static inline uint64_t number_read(const uint8_t **next)
{
    uint64_t number = 0, byte;
    unsigned shift = 0;
    do {
        byte = *(*next)++;
        number |= (byte & 0x7f) << shift;
        shift += 7;
    } while (byte >= 0x80);
    return number;
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t number)
{
    return (int64_t)(number >> 1 ^ -(number & 1));
}
