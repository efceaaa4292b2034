// Bounded reads of DWARF's number encodings. A read out of bounds yields 0 and sets `failed`.
// Safe in a hook.
#pragma once

#include <string.h>

#include "runtime/shared/base/buffer.h"

enum pointer_encoding {
    POINTER_FORMAT_MASK = 0x0f,
    POINTER_NATIVE = 0x00,
    POINTER_ULEB = 0x01,
    POINTER_U16 = 0x02,
    POINTER_U32 = 0x03,
    POINTER_U64 = 0x04,
    POINTER_SLEB = 0x09,
    POINTER_S16 = 0x0a,
    POINTER_S32 = 0x0b,
    POINTER_S64 = 0x0c,
    POINTER_BASE_MASK = 0x70,
    POINTER_FROM_ITSELF = 0x10,
    POINTER_FROM_TABLE = 0x30,
};

// Splits off the next `size` bytes.
static inline struct cursor dwarf_take(struct cursor *cursor, uint64_t size)
{
    if (cursor->failed || size > (uint64_t)(cursor->end - cursor->next)) {
        cursor->failed = true;
        return (struct cursor){cursor->end, cursor->end, true};
    }
    cursor->next += size;
    return (struct cursor){cursor->next - size, cursor->next, false};
}

static inline uint64_t dwarf_fixed(struct cursor *cursor, size_t size)
{
    struct cursor bytes = dwarf_take(cursor, size);
    uint64_t value = 0;
    if (!bytes.failed)
        memcpy(&value, bytes.next, size);
    return value;
}

static inline uint8_t dwarf_byte(struct cursor *cursor)
{
    return (uint8_t)dwarf_fixed(cursor, 1);
}

static inline int64_t dwarf_signed(struct cursor *cursor)
{
    const uint8_t *start = cursor->next;
    uint64_t value = cursor_number(cursor);
    size_t bits = 7 * (size_t)(cursor->next - start);
    if (bits > 0 && bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

static inline uint64_t dwarf_pointer_value(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & POINTER_FORMAT_MASK) {
    case POINTER_NATIVE:
    case POINTER_U64:
    case POINTER_S64:
        return dwarf_fixed(cursor, 8);
    case POINTER_ULEB:
        return cursor_number(cursor);
    case POINTER_SLEB:
        return (uint64_t)dwarf_signed(cursor);
    case POINTER_U16:
        return dwarf_fixed(cursor, 2);
    case POINTER_S16:
        return (uint64_t)(int16_t)dwarf_fixed(cursor, 2);
    case POINTER_U32:
        return dwarf_fixed(cursor, 4);
    case POINTER_S32:
        return (uint64_t)(int32_t)dwarf_fixed(cursor, 4);
    default:
        cursor->failed = true;
        return 0;
    }
}

static inline uint64_t dwarf_pointer(struct cursor *cursor, uint8_t encoding)
{
    uint8_t base = encoding & POINTER_BASE_MASK;
    uintptr_t here = (uintptr_t)cursor->next;
    cursor->failed |= base != 0 && base != POINTER_FROM_ITSELF;
    return dwarf_pointer_value(cursor, encoding) + (base ? here : 0);
}
