#include "runtime/shared/python/thread_name.h"

enum {
    WORD = sizeof(uintptr_t),
    TYPE_DICTIONARY_OFFSET = 288,
    HAS_INLINE_VALUES = 1 << 2,
    HAS_MANAGED_DICTIONARY = 1 << 4,
    DICTIONARY_KEYS = 32,
    DICTIONARY_VALUES = 40,
    MOST_ATTRIBUTES = 128,
};

// The values lie apart from the keys where the instances of a class share those.
struct attributes {
    uintptr_t keys, values;
};

struct entries {
    uintptr_t first_key; // Its value follows it.
    size_t count, size;
};

static bool equals(struct text text, const char *string)
{
    return text.length == strlen(string) && memcmp(text.bytes, string, text.length) == 0;
}

static struct attributes attributes_of(const struct python_reader *reader, uintptr_t object)
{
    unsigned minor = reader->layout->minor;
    uintptr_t type = python_word(reader, object, PYTHON_TYPE), values = 0;
    uintptr_t flags = python_word(reader, type, PYTHON_TYPE_FLAGS);
    bool is_managed = minor >= 11 && flags & HAS_MANAGED_DICTIONARY;
    uintptr_t dictionary =
        python_word(reader, object,
                    is_managed ? -3 * (ptrdiff_t)WORD
                               : (ptrdiff_t)python_word(reader, type, TYPE_DICTIONARY_OFFSET));
    if (is_managed && minor == 11)
        values = python_word(reader, object, -4 * (ptrdiff_t)WORD);
    else if (is_managed && minor == 12 && dictionary & 1)
        values = dictionary + 1;
    else if (minor >= 13 && flags & HAS_INLINE_VALUES && !dictionary)
        values = object + python_word(reader, type, PYTHON_TYPE_SIZE);
    uintptr_t keys = values ? python_word(reader, type, reader->layout->shared_keys)
                            : python_word(reader, dictionary, DICTIONARY_KEYS);
    values = values ?: python_word(reader, dictionary, DICTIONARY_VALUES);
    return (struct attributes){keys, values && minor >= 13 ? values + WORD : values};
}

// They follow a header and an index. Some begin with a hash.
static struct entries entries_of(const struct python_reader *reader, uintptr_t keys)
{
    enum { SIZES = 8, OLD_COUNT = 32, OLD_INDEX = 40, COUNT = 24, INDEX = 32 };
    uintptr_t sizes = python_word(reader, keys, SIZES);
    if (reader->layout->minor == 10)
        return (struct entries){keys + OLD_INDEX + (sizes > UINT8_MAX ? 2 : 1) * sizes + WORD,
                                python_word(reader, keys, OLD_COUNT), (size_t)3 * WORD};
    size_t hash_bytes = (uint8_t)(sizes >> 16) == 0 ? WORD : 0;
    return (struct entries){keys + INDEX + ((uintptr_t)1 << (sizes >> 8 & 31)) + hash_bytes,
                            python_word(reader, keys, COUNT), (size_t)2 * WORD + hash_bytes};
}

struct text python_thread_name(const struct python_reader *reader, const struct python_frame *frame,
                               struct python_place *room)
{
    if (!python_describe(reader, frame, 0, room) || !equals(room->function, "_bootstrap"))
        return (struct text){0};
    uintptr_t self =
        python_word(reader, frame->address, reader->layout->frame.locals) & ~UINT64_C(1);
    struct attributes attributes = attributes_of(reader, self);
    struct entries entries = entries_of(reader, attributes.keys);
    for (size_t index = 0; index < LESSER(entries.count, MOST_ATTRIBUTES); index++) {
        uintptr_t entry = entries.first_key + index * entries.size;
        if (!equals(python_string(reader, python_word(reader, entry, 0), room->rooms[0]), "_name"))
            continue;
        uintptr_t value = attributes.values ? attributes.values + index * WORD : entry + WORD;
        return python_string(reader, python_word(reader, value, 0), room->rooms[0]);
    }
    return (struct text){0};
}
