#include "runtime/shared/base/buffer.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"

uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (extra > buffer->capacity - buffer->size || !buffer->bytes) {
        buffer->capacity = GREATER(buffer->size + extra, buffer->capacity * 2);
        buffer->bytes = memory_resize(buffer->bytes, buffer->capacity, 1);
    }
    return buffer->bytes + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

void buffer_put_number(struct buffer *buffer, uint64_t number)
{
    uint8_t *start = buffer_reserve(buffer, NUMBER_MAX_BYTES);
    buffer->size += (size_t)(number_write(start, number) - start);
}

void buffer_put_text(struct buffer *buffer, struct text text)
{
    buffer_put_number(buffer, text.length);
    buffer_append(buffer, text.bytes, text.length);
}

void buffer_put_record(struct buffer *buffer, uint64_t tag, const struct buffer *body)
{
    buffer_put_number(buffer, tag);
    buffer_put_text(buffer, (struct text){(const char *)body->bytes, body->size});
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

uint64_t cursor_number(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        uint8_t byte = *cursor->next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    cursor->failed = true;
    return 0;
}

struct text cursor_text(struct cursor *cursor)
{
    uint64_t length = cursor_number(cursor);
    if (cursor->failed || length > (size_t)(cursor->end - cursor->next)) {
        cursor->failed = true;
        return (struct text){"", 0};
    }
    struct text text = {(const char *)cursor->next, length};
    cursor->next += length;
    return text;
}

bool cursor_record(struct cursor *cursor, uint64_t *tag, struct cursor *body)
{
    if (cursor->failed || cursor->next == cursor->end)
        return false;
    *tag = cursor_number(cursor);
    struct text bytes = cursor_text(cursor);
    *body = cursor_over(bytes.bytes, bytes.length);
    return !cursor->failed;
}

struct text text_of(const char *string)
{
    return string ? (struct text){string, strlen(string)} : (struct text){"", 0};
}
