#include "runtime/shared/python/frames.h"

enum {
    OWNED_BY_NATIVE_CALL = 3, // From 3.12 on, each native call puts such a frame on its own stack.
    BYTES_OF_BYTES = 32,
    MOST_LINE_BYTES = 16 << 20,
    LONG_LINE_BYTES = 1024,
    INSTRUCTION_BYTES = 2,
};

size_t python_list_frames(const struct python_reader *reader, uintptr_t thread,
                          struct python_frame *frames, size_t most)
{
    const struct python_layout *layout = reader->layout;
    bool has_calls = layout->minor < 12;
    uintptr_t call = has_calls ? python_word(reader, thread, layout->thread.call) : UINTPTR_MAX;
    uintptr_t address = python_innermost_frame(reader, thread);
    size_t count = 0, anchored = 0;
    for (size_t steps = 0; address && count < most && steps < 2 * most; steps++) {
        const uint8_t *frame = reader->view(reader->context, address, layout->frame.size);
        if (!frame)
            break;
        uint8_t origin = frame[layout->frame.origin];
        if (!has_calls && origin >= OWNED_BY_NATIVE_CALL) {
            while (anchored < count)
                frames[anchored++].anchor = address;
        } else {
            frames[count++] =
                (struct python_frame){address, python_code_of(layout, frame),
                                      python_int_in(frame, layout->frame.instruction), call};
        }
        if (has_calls && (layout->minor == 10 || origin))
            call = python_word(reader, call, layout->call.previous);
        address = python_word_in(frame, layout->frame.previous);
    }
    return count;
}

// 3.10: pairs of a distance in the code and one in lines.
static uint32_t line_by_pairs(const uint8_t *table, size_t size, struct line_search *at,
                              int64_t offset)
{
    for (; at->next + 2 <= size; at->next += 2) {
        int8_t step = (int8_t)table[at->next + 1];
        uint32_t line = at->line + (step == INT8_MIN ? 0 : (uint32_t)step);
        if (offset < at->offset + table[at->next])
            return step == INT8_MIN ? 0 : line;
        at->line = line;
        at->offset += table[at->next];
    }
    return 0;
}

// In groups of six bits, with the sign lowest.
static uint32_t signed_number_at(const uint8_t *next, const uint8_t *end)
{
    uint32_t number = 0;
    for (unsigned shift = 0; next < end && shift < 32; shift += 6) {
        number |= (uint32_t)(*next & 63) << shift;
        if (!(*next++ & 64))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

// Later: only an entry's first byte has its top bit set. It gives a form and a length of code.
static uint32_t line_by_entries(const uint8_t *table, size_t size, struct line_search *at,
                                int64_t offset)
{
    enum { FIRST_ONE_LINE_FORM = 10, FIRST_NUMBER_FORM = 13, NO_LINE = 15 };
    for (; at->next < size; at->next++) {
        const uint8_t *entry = table + at->next;
        if (!(*entry & 0x80))
            continue;
        unsigned form = *entry >> 3 & 15;
        uint32_t line = at->line;
        if (form >= FIRST_NUMBER_FORM)
            line += form == NO_LINE ? 0 : signed_number_at(entry + 1, table + size);
        else if (form >= FIRST_ONE_LINE_FORM)
            line += form - FIRST_ONE_LINE_FORM;
        int64_t end = at->offset + (int64_t)((*entry & 7) + 1) * INSTRUCTION_BYTES;
        if (offset < end)
            return form == NO_LINE ? 0 : line;
        at->line = line;
        at->offset = end;
    }
    return 0;
}

// Without `last`, running a long module's body would take time in the square of its length.
static uint32_t line_at(const struct python_reader *reader, const void *code, int64_t offset,
                        uint64_t identity, struct line_search *last)
{
    const struct python_layout *layout = reader->layout;
    uint32_t first = python_int_in(code, layout->code.first_line);
    uintptr_t lines = python_word_in(code, layout->code.lines);
    size_t size = python_word(reader, lines, PYTHON_LENGTH);
    const uint8_t *table = offset >= 0 && size && size <= MOST_LINE_BYTES
                               ? reader->view(reader->context, lines + BYTES_OF_BYTES, size)
                               : NULL;
    if (!table)
        return offset < 0 ? first : 0;
    struct line_search at = identity && last->identity == identity && last->offset <= offset
                                ? *last
                                : (struct line_search){.identity = identity, .line = first};
    uint32_t line = layout->minor == 10 ? line_by_pairs(table, size, &at, offset)
                                        : line_by_entries(table, size, &at, offset);
    if (at.next >= LONG_LINE_BYTES)
        *last = at;
    return line;
}

static bool enters_with(const struct python_reader *reader, uintptr_t code, int64_t offset)
{
    enum { INSTRUCTIONS_IN_3_10 = 48 };
    const struct python_layout *layout = reader->layout;
    uintptr_t first = layout->minor == 10
                          ? python_word(reader, code, INSTRUCTIONS_IN_3_10) + BYTES_OF_BYTES
                          : code + layout->code.size;
    offset -= layout->minor >= 14 ? INSTRUCTION_BYTES : 0;
    const uint8_t *instruction =
        offset >= 0 ? reader->view(reader->context, first + (uintptr_t)offset, INSTRUCTION_BYTES)
                    : NULL;
    return instruction && instruction[0] == layout->with_opcode &&
           (layout->minor < 14 || !instruction[1]);
}

bool python_describe(const struct python_reader *reader, const struct python_frame *frame,
                     uint64_t identity, struct python_place *place)
{
    const struct python_layout *layout = reader->layout;
    const void *code = reader->view(reader->context, frame->code, layout->code.size);
    if (!code || python_word_in(code, PYTHON_TYPE) != reader->code_type)
        return false;
    int64_t offset = (int64_t)(int32_t)frame->instruction * INSTRUCTION_BYTES;
    if (layout->code.first_traceable) {
        offset = (int32_t)(frame->instruction - (uint32_t)(frame->code + layout->code.size));
        if (offset < (int64_t)python_int_in(code, layout->code.first_traceable) * INSTRUCTION_BYTES)
            return false;
    }
    place->line = line_at(reader, code, offset, identity, &place->last_long_search);
    place->enters_with = enters_with(reader, frame->code, offset);
    place->function =
        python_string(reader, python_word_in(code, layout->code.name), place->rooms[0]);
    place->qualified_name =
        python_string(reader, python_word_in(code, layout->code.qualified_name), place->rooms[1]);
    place->file = python_string(reader, python_word_in(code, layout->code.file), place->rooms[2]);
    return true;
}
