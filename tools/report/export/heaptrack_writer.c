#include "tools/report/export/heaptrack_writer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/report/output/file.h"
#include "tools/report/stack.h"
#include "tools/text/escape.h"
#include "tools/text/message.h"

enum { PAGE_BYTES = 4096, MOST_DELAYED_FREES = 1 << 16 };

// A reader takes any free of kind 0 that follows another free for temporary. So kind 0 serves only
// to count the first allocation, whose bytes come separately unless it is temporary. Freeing the
// empty kind changes no figure, and makes a reader forget the last allocation.
enum { FIRST_KIND, FIRST_BYTES_KIND, EMPTY_KIND, SPECIAL_KINDS };

// The letters of the lines, in the order of the enum.
#define CHANGE_LETTERS "+-cR"
enum change { CHANGE_ALLOCATE, CHANGE_FREE, CHANGE_TIME, CHANGE_RESIDENT, CHANGE_LIMIT };

_Noreturn static void fail_on_temporary_file(void)
{
    message_fail("cannot use a temporary file: %s; set TMPDIR to a folder with room",
                 strerror(errno));
}

static FILE *open_temporary_file(void)
{
    FILE *file = fdopen(output_file_temporary(), "w+");
    if (!file)
        fail_on_temporary_file();
    return file;
}

void heaptrack_begin(struct heaptrack_writer *writer, FILE *out, struct analysis *analysis)
{
    *writer = (struct heaptrack_writer){out, open_temporary_file(), .analysis = analysis};
    ARRAY_EXTEND(&writer->kinds, SPECIAL_KINDS);
    *ARRAY_ADD(&writer->numbered_kinds) = FIRST_KIND;
    fprintf(out, "v 10400 3\nI %x 0\n", PAGE_BYTES);
}

// Strings are numbered from 1, as are addresses and the nodes of stacks.
static uint64_t string_id(struct heaptrack_writer *writer, const char *string)
{
    if (!string || !*string)
        return 0;
    uint64_t key = hash_bytes(0, string, strlen(string));
    if (!map_get(&writer->strings, key)) {
        char *escaped = escape_copy(text_of(string));
        fprintf(writer->out, "s %zx %s\n", strlen(escaped), escaped);
        free(escaped);
        map_put(&writer->strings, key, writer->strings.count + 1);
    }
    return map_get(&writer->strings, key);
}

// The frames are those of one address: each but the last is inlined into the next.
static uint64_t address_id(struct heaptrack_writer *writer,
                           const struct symbol_frame *const *frames, size_t count)
{
    uint64_t key = (uintptr_t)frames[0];
    if (map_get(&writer->addresses, key))
        return map_get(&writer->addresses, key);
    // Each string has a line of its own, which must come first.
    for (size_t index = 0; index < count; index++) {
        string_id(writer, frames[index]->function ?: frames[index]->label);
        string_id(writer, frames[index]->file);
    }
    uint64_t module = string_id(writer, frames[0]->module);
    fprintf(writer->out, "i %" PRIx64 " %" PRIx64, frames[0]->offset, module);
    for (size_t index = 0; index < count; index++)
        fprintf(writer->out, " %" PRIx64 " %" PRIx64 " %x",
                string_id(writer, frames[index]->function ?: frames[index]->label),
                string_id(writer, frames[index]->file), frames[index]->line);
    fputc('\n', writer->out);
    map_put(&writer->addresses, key, writer->addresses.count + 1);
    return writer->addresses.count;
}

static uint64_t node_id(struct heaptrack_writer *writer, uint64_t parent, uint64_t address)
{
    uint64_t key = map_pair_key((uint32_t)parent, (uint32_t)address);
    if (!map_get(&writer->nodes, key)) {
        fprintf(writer->out, "t %" PRIx64 " %" PRIx64 "\n", address, parent);
        map_put(&writer->nodes, key, writer->nodes.count + 1);
    }
    return map_get(&writer->nodes, key);
}

static uint64_t trace_id(struct heaptrack_writer *writer, uint32_t id)
{
    static const struct symbol_frame no_stack = {.label = "[no stack]"}, *const no_frames =
                                                                             &no_stack;
    uint64_t node = map_get(&writer->traces, id);
    if (node)
        return node;
    const struct symbol_stack *stack = stack_resolve(writer->analysis, id);
    const struct symbol_frame *const *frames =
        stack->frames.count ? stack->frames.items : &no_frames;
    for (size_t end = GREATER(stack->frames.count, 1), first; end > 0; end = first) {
        for (first = end - 1; first > 0 && frames[first - 1]->inlined;)
            first--;
        node = node_id(writer, node, address_id(writer, frames + first, end - first));
    }
    map_put(&writer->traces, id, node);
    return node;
}

uint32_t heaptrack_kind(struct heaptrack_writer *writer, uint32_t stack, uint64_t size)
{
    uint64_t key = hash_combine(hash_word(stack), size),
             kind = map_get(&writer->kind_of_block, key);
    if (kind)
        return (uint32_t)kind;
    map_put(&writer->kind_of_block, key, writer->kinds.count);
    *ARRAY_ADD(&writer->kinds) = (struct heaptrack_kind){size, trace_id(writer, stack), 0};
    return (uint32_t)writer->kinds.count - 1;
}

static void number_kind(struct heaptrack_writer *writer, uint32_t kind)
{
    if (writer->kinds.items[kind].number)
        return;
    writer->kinds.items[kind].number = (uint32_t)writer->numbered_kinds.count;
    *ARRAY_ADD(&writer->numbered_kinds) = kind;
}

static void add_change(struct heaptrack_writer *writer, enum change change, uint64_t value)
{
    uint8_t bytes[NUMBER_MAX_BYTES], *end = number_write(bytes, value * CHANGE_LIMIT + change);
    for (const uint8_t *byte = bytes; byte < end; byte++)
        putc_unlocked(*byte, writer->changes);
    if (change == CHANGE_FREE)
        writer->just_allocated = 0;
}

static void add_delayed_frees(struct heaptrack_writer *writer)
{
    if (writer->frees.count && writer->frees.items[0] == writer->just_allocated)
        add_change(writer, CHANGE_FREE, EMPTY_KIND);
    ARRAY_FOR_EACH (kind, &writer->frees)
        add_change(writer, CHANGE_FREE, *kind);
    writer->frees.count = 0;
}

void heaptrack_allocate(struct heaptrack_writer *writer, uint32_t kind)
{
    struct heaptrack_kind *kinds = writer->kinds.items;
    add_delayed_frees(writer);
    if (writer->allocations++) {
        number_kind(writer, kind);
        add_change(writer, CHANGE_ALLOCATE, kind);
    } else {
        for (uint32_t special = 0; special < SPECIAL_KINDS; special++)
            kinds[special].trace = kinds[kind].trace;
        kinds[FIRST_BYTES_KIND].size = -kinds[kind].size;
        add_change(writer, CHANGE_FREE, FIRST_BYTES_KIND);
        add_change(writer, CHANGE_ALLOCATE, FIRST_KIND);
    }
    writer->just_allocated = kind;
}

void heaptrack_free(struct heaptrack_writer *writer, uint32_t kind, bool is_temporary)
{
    if (!is_temporary || kind != writer->just_allocated) {
        *ARRAY_ADD(&writer->frees) = kind;
    } else if (writer->allocations > 1) {
        add_change(writer, CHANGE_FREE, kind);
    } else {
        writer->kinds.items[FIRST_KIND].size = writer->kinds.items[kind].size;
        writer->kinds.items[FIRST_BYTES_KIND].size = 0;
        add_change(writer, CHANGE_FREE, FIRST_KIND);
    }
    if (writer->frees.count == MOST_DELAYED_FREES)
        add_delayed_frees(writer);
}

// Readers subtract sizes modulo 2^64, so the free of a negative size adds bytes.
void heaptrack_adjust(struct heaptrack_writer *writer, uint32_t stack, int64_t bytes)
{
    if (bytes)
        heaptrack_free(writer, heaptrack_kind(writer, stack, -(uint64_t)bytes), false);
}

void heaptrack_time(struct heaptrack_writer *writer, uint64_t milliseconds)
{
    add_delayed_frees(writer);
    add_change(writer, CHANGE_TIME, milliseconds);
}

void heaptrack_resident(struct heaptrack_writer *writer, uint64_t bytes)
{
    add_change(writer, CHANGE_RESIDENT, bytes / PAGE_BYTES);
}

void heaptrack_command(struct heaptrack_writer *writer, struct text command_line)
{
    fputs("X ", writer->out);
    escape_terminal(writer->out, command_line);
    fputc('\n', writer->out);
}

static void write_change(const struct heaptrack_writer *writer, uint64_t stored)
{
    enum change change = stored % CHANGE_LIMIT;
    uint64_t value = stored / CHANGE_LIMIT;
    if (change == CHANGE_ALLOCATE || change == CHANGE_FREE)
        value = writer->kinds.items[value].number;
    char line[20], *first = line + sizeof line;
    *--first = '\n';
    do
        *--first = "0123456789abcdef"[value % 16];
    while (value /= 16);
    *--first = ' ';
    *--first = CHANGE_LETTERS[change];
    fwrite_unlocked(first, 1, (size_t)(line + sizeof line - first), writer->out);
}

static void write_changes(const struct heaptrack_writer *writer)
{
    if (fseek(writer->changes, 0, SEEK_SET) != 0 || ferror(writer->changes))
        fail_on_temporary_file();
    uint64_t stored = 0;
    for (int byte, shift = 0; (byte = getc_unlocked(writer->changes)) != EOF;) {
        stored |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
        if (byte & 0x80)
            continue;
        write_change(writer, stored);
        stored = shift = 0;
    }
    if (ferror(writer->changes))
        fail_on_temporary_file();
}

void heaptrack_end(struct heaptrack_writer *writer)
{
    add_delayed_frees(writer);
    for (uint32_t kind = FIRST_KIND + 1; kind < writer->kinds.count; kind++)
        number_kind(writer, kind);
    ARRAY_FOR_EACH (kind, &writer->numbered_kinds)
        fprintf(writer->out, "a %" PRIx64 " %" PRIx64 "\n", writer->kinds.items[*kind].size,
                writer->kinds.items[*kind].trace);
    write_changes(writer);
    fclose(writer->changes);
    map_free(&writer->strings);
    map_free(&writer->addresses);
    map_free(&writer->nodes);
    map_free(&writer->traces);
    map_free(&writer->kind_of_block);
    ARRAY_FREE(&writer->kinds);
    ARRAY_FREE(&writer->numbered_kinds);
    ARRAY_FREE(&writer->frees);
}
