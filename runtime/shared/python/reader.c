#include "runtime/shared/python/reader.h"

// From each version's Include/internal. `origin` is `is_entry` in 3.11, and `owner` from then on.
static const struct python_layout layouts[] = {
    {10, .interpreter = {32, 0, 8}, .thread = {8, 0, 24, 48}, .call = {0, 8},
     .frame = {24, 32, 96, 0, 352, 104}, .code = {104, 112, 112, 40, 120, 0, 176}, 48, 72, 872,
     143},
    {11, .interpreter = {40, 0, 16}, .thread = {8, 160, 0, 56}, .call = {8, 16},
     .frame = {48, 32, 56, 68, 72, 72}, .code = {112, 120, 128, 72, 136, 168, 184}, 48, 72, 872,
     53},
    {12, .interpreter = {40, 0, 72}, .thread = {8, 144, 0, 56}, .call = {0, 8},
     .frame = {8, 0, 56, 70, 72, 72}, .code = {112, 120, 128, 68, 136, 176, 192}, 40, 56, 880, 53},
    {13, .thread = {8, 160, 72, 0}, .frame = {8, 0, 56, 70, 72, 72},
     .code = {112, 120, 128, 68, 136, 184, 200}, 40, 56, 880, 2},
    {14, .thread = {8, 160, 72, 0}, .frame = {8, 0, 56, 74, 80, 80},
     .code = {112, 120, 128, 68, 136, 192, 208}, 40, 56, 880, 95},
};

// From 3.13 on, _PyRuntime begins with _Py_DebugOffsets. These are places in that.
enum { IS_FREE_THREADED = 16, FIRST_INTERPRETER = 40, NEXT_INTERPRETER = 64, FIRST_THREAD = 72 };
enum { PUBLISHED_BYTES = 512, PUBLISHES_SINCE = 13 };
static const struct published {
    uint16_t tid, frame, previous, instruction, origin, file;
} published[] = {{200, 184, 232, 248, 264, 280}, {224, 208, 256, 272, 288, 320}};

static bool agrees_with_published(const void *offsets, struct python_layout *layout)
{
    const struct published *at = &published[layout->minor - PUBLISHES_SINCE];
    layout->interpreter.first = (uint16_t)python_word_in(offsets, FIRST_INTERPRETER);
    layout->interpreter.next = (uint16_t)python_word_in(offsets, NEXT_INTERPRETER);
    layout->interpreter.first_thread = (uint16_t)python_word_in(offsets, FIRST_THREAD);
    return memcmp(offsets, "xdebugpy", 8) == 0 && !python_word_in(offsets, IS_FREE_THREADED) &&
           python_word_in(offsets, at->tid) == layout->thread.tid &&
           python_word_in(offsets, at->frame) == layout->thread.frame &&
           python_word_in(offsets, at->previous) == layout->frame.previous &&
           python_word_in(offsets, at->instruction) == layout->frame.instruction &&
           python_word_in(offsets, at->origin) == layout->frame.origin &&
           python_word_in(offsets, at->file) == layout->code.file;
}

bool python_identify(const struct python_reader *reader, struct python_symbols symbols,
                     struct python_layout *layout)
{
    enum { FINAL_RELEASE = 0xf0, VERSION_3_10 = 0x030a00f0 };
    uintptr_t version = symbols.version      ? python_word(reader, symbols.version, 0)
                        : symbols.since_3_10 ? VERSION_3_10
                                             : 0;
    size_t index = (version >> 16) - (VERSION_3_10 >> 16);
    if (index >= COUNT_OF(layouts) || (version & 0xff) != FINAL_RELEASE || !symbols.runtime)
        return false;
    *layout = layouts[index];
    // A build that traces references has larger objects.
    if (python_word(reader, symbols.code_type, PYTHON_TYPE_SIZE) != layout->code.size)
        return false;
    if (layout->minor < PUBLISHES_SINCE)
        return true;
    const void *offsets = reader->view(reader->context, symbols.runtime, PUBLISHED_BYTES);
    return offsets && agrees_with_published(offsets, layout);
}

static size_t put_utf8(char *out, uint32_t character)
{
    size_t extra = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    out[0] = (char)((extra ? 0xff80U >> extra : 0) | character >> 6 * extra);
    for (size_t index = 1; index <= extra; index++)
        out[index] = (char)(0x80 | (character >> 6 * (extra - index) & 0x3f));
    return 1 + extra;
}

struct text python_string(const struct python_reader *reader, uintptr_t string,
                          char room[PYTHON_TEXT_BYTES])
{
    enum { STATE = 32, IS_COMPACT = 0x20, IS_ASCII = 0x40, IS_STRING = 1 << 28 };
    const struct python_layout *layout = reader->layout;
    struct text text = {room, 0};
    if (!(python_word(reader, python_word(reader, string, PYTHON_TYPE), PYTHON_TYPE_FLAGS) &
          IS_STRING))
        return text;
    uintptr_t state = python_word(reader, string, STATE), width = state >> 2 & 7;
    size_t count = python_word(reader, string, PYTHON_LENGTH);
    count = LESSER(count, PYTHON_TEXT_BYTES);
    if (!(state & IS_COMPACT) || !count || width - 1 >= sizeof(uint32_t))
        return text;
    const char *characters = reader->view(
        reader->context, string + (state & IS_ASCII ? layout->ascii_bytes : layout->compact_bytes),
        count * width);
    if (characters && state & IS_ASCII)
        return (struct text){memcpy(room, characters, count), count};
    for (size_t index = 0; characters && index < count && text.length + 4 <= PYTHON_TEXT_BYTES;
         index++) {
        uint32_t character = 0;
        memcpy(&character, characters + index * width, width);
        // Python keeps each byte of a path that is no UTF-8 as a lone surrogate.
        if (character >> 7 == 0xdc80 >> 7)
            room[text.length++] = (char)character;
        else
            text.length += put_utf8(room + text.length, character);
    }
    return text;
}
