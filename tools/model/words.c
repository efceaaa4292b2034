#include "tools/model/words.h"

#include <string.h>

void numbers_save(struct buffer *out, const uint64_t *numbers, size_t count)
{
    for (size_t index = 0; index < count; index++)
        buffer_put_number(out, numbers[index]);
}

void words_save(struct buffer *out, const void *words, size_t size)
{
    uint64_t word;
    buffer_put_number(out, size / sizeof word);
    for (size_t offset = 0; offset < size; offset += sizeof word) {
        memcpy(&word, (const char *)words + offset, sizeof word);
        buffer_put_number(out, word);
    }
}

void words_load(struct cursor *in, void *words, size_t size)
{
    memset(words, 0, size);
    uint64_t count = cursor_number(in);
    for (uint64_t index = 0; index < count && !in->failed; index++) {
        uint64_t word = cursor_number(in);
        if (index < size / sizeof word)
            memcpy((char *)words + index * sizeof word, &word, sizeof word);
    }
}
