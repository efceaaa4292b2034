// A Python thread's frames, and the places in the source that they stand for. Safe in a hook.
#pragma once

#include "runtime/shared/python/reader.h"

struct python_frame {
    uintptr_t address, code;
    uint32_t instruction; // An index in 3.10, and later the low half of an address.
    uintptr_t anchor;     // Lies in the native frame that runs this one.
};

// A table of lines can only be read from its start, or from where an earlier search ended.
struct line_search {
    uint64_t identity; // Of the code.
    size_t next;       // An entry of the table, and the line and the offset in the code before it.
    uint32_t line;
    int64_t offset;
};

struct python_place {
    struct line_search last_long_search;
    struct text function, qualified_name, file;
    uint32_t line;
    bool enters_with; // It is calling the __enter__ of a `with` statement.
    char rooms[3][PYTHON_TEXT_BYTES];
};

// `thread` is a PyThreadState.
ALWAYS_INLINE uintptr_t python_innermost_frame(const struct python_reader *reader, uintptr_t thread)
{
    const struct python_layout *layout = reader->layout;
    return layout->thread.frame
               ? python_word(reader, thread, layout->thread.frame)
               : python_word(reader, python_word(reader, thread, layout->thread.call),
                             layout->call.frame);
}

// 3.14 keeps a flag in the lowest bit of a reference.
ALWAYS_INLINE uintptr_t python_code_of(const struct python_layout *layout, const void *frame)
{
    return python_word_in(frame, layout->frame.code) & ~(uintptr_t)1;
}

// Innermost first. Returns how many, which is `most` where there may be more.
size_t python_list_frames(const struct python_reader *reader, uintptr_t thread,
                          struct python_frame *frames, size_t most);

// False for a frame that a traceback leaves out too, since its function has not begun. `identity`
// tells the frame's code from all that `place` was used for before, or else is 0.
bool python_describe(const struct python_reader *reader, const struct python_frame *frame,
                     uint64_t identity, struct python_place *place);
