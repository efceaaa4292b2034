// Reads CPython's own structures, from inside its process or from outside. It calls nothing but its
// `view`, and believes no pointer. Safe in a hook.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "runtime/shared/base/buffer.h"
#include "runtime/shared/base/compiler.h"

// Where one version keeps things, on 64-bit machines. An offset of 0 is a true one.
struct python_layout {
    unsigned minor;
    struct {
        uint16_t first, next, first_thread;
    } interpreter; // `first` is in _PyRuntime.
    struct {
        uint16_t next, tid, frame, call; // Until 3.12, `call` leads to the innermost call.
    } thread;
    struct {
        uint16_t frame, previous;
    } call; // What a native call of the interpreter has on its stack.
    struct {
        uint16_t previous, code, instruction, origin, locals, size;
    } frame;
    struct {
        uint16_t file, name, qualified_name, first_line, lines, first_traceable, size;
    } code;
    uint16_t ascii_bytes, compact_bytes; // Where the two forms of a string have their characters.
    uint16_t shared_keys;                // In a class.
    uint8_t with_opcode; // Calls __enter__; from 3.14 on, loads it for the next instruction.
};

// The same in all versions.
enum {
    PYTHON_TYPE = 8,
    PYTHON_LENGTH = 16,
    PYTHON_TYPE_SIZE = 32,
    PYTHON_DEALLOCATOR = 48,
    PYTHON_TYPE_FLAGS = 168
};

// NULL if the bytes cannot be read. They stay in place until the caller of this module says so.
typedef const void *python_view(void *context, uintptr_t address, size_t size);

struct python_reader {
    const struct python_layout *layout;
    uintptr_t code_type;
    python_view *view;
    void *context;
};

// The addresses of exported symbols; 0 for one that is absent.
struct python_symbols {
    uintptr_t runtime, version, code_type;
    uintptr_t since_3_10; // Py_Version came with 3.11.
};
#define PYTHON_SYMBOL_NAMES                                      \
    {                                                            \
        "_PyRuntime", "Py_Version", "PyCode_Type", "PyIter_Send" \
    }
#define PYTHON_MARK "PyEval_EvalCode" // Every CPython exports it.

// False for a version or a build whose layout is not known.
bool python_identify(const struct python_reader *reader, struct python_symbols symbols,
                     struct python_layout *layout);

static inline uintptr_t python_word_in(const void *bytes, size_t offset)
{
    uintptr_t word;
    memcpy(&word, (const char *)bytes + offset, sizeof word);
    return word;
}

static inline uint32_t python_int_in(const void *bytes, size_t offset)
{
    uint32_t value;
    memcpy(&value, (const char *)bytes + offset, sizeof value);
    return value;
}

// 0 if the object is NULL or cannot be read.
ALWAYS_INLINE uintptr_t python_word(const struct python_reader *reader, uintptr_t object,
                                    ptrdiff_t offset)
{
    const void *bytes =
        object ? reader->view(reader->context, object + (uintptr_t)offset, sizeof object) : NULL;
    return bytes ? python_word_in(bytes, 0) : 0;
}

enum { PYTHON_TEXT_BYTES = 1024 };

// A string in UTF-8, cut to fit. Empty if the object is none.
struct text python_string(const struct python_reader *reader, uintptr_t string,
                          char room[PYTHON_TEXT_BYTES]);
