#include "tools/report/export/heaptrack_writer.h"

#include <inttypes.h>
#include <string.h>

#include "tools/report/stack.h"
#include "tools/text/escape.h"

enum { PAGE_BYTES = 4096, MOST_DELAYED_FREES = 1 << 16 };

// Kind 0 is never used, since a reader takes each free of it after another free for temporary.
// Kind 1 is empty: freeing it changes no figure, and makes a reader forget the last allocation.
enum { EMPTY_KIND = 1 };

void heaptrack_begin(struct heaptrack_writer *writer, FILE *out, struct analysis *analysis)
{
    *writer = (struct heaptrack_writer){out, analysis, .kind_count = EMPTY_KIND + 1};
    fprintf(out, "v 10400 3\nI %x 0\na 0 0\na 0 0\n", PAGE_BYTES);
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
    uint64_t key = hash_combine(hash_word(stack), size), kind = map_get(&writer->kinds, key);
    if (kind)
        return (uint32_t)kind;
    uint64_t trace = trace_id(writer, stack);
    fprintf(writer->out, "a %" PRIx64 " %" PRIx64 "\n", size, trace);
    map_put(&writer->kinds, key, writer->kind_count);
    return writer->kind_count++;
}

static void write_change(struct heaptrack_writer *writer, char sign, uint32_t kind)
{
    writer->just_allocated = sign == '+' ? kind : 0;
    char line[12], *first = line + sizeof line;
    *--first = '\n';
    for (; kind; kind /= 16)
        *--first = "0123456789abcdef"[kind % 16];
    *--first = ' ';
    *--first = sign;
    fwrite_unlocked(first, 1, (size_t)(line + sizeof line - first), writer->out);
}

static void write_frees(struct heaptrack_writer *writer)
{
    if (writer->frees.count && writer->frees.items[0] == writer->just_allocated)
        write_change(writer, '-', EMPTY_KIND);
    ARRAY_FOR_EACH (kind, &writer->frees)
        write_change(writer, '-', *kind);
    writer->frees.count = 0;
}

void heaptrack_allocate(struct heaptrack_writer *writer, uint32_t kind)
{
    write_frees(writer);
    write_change(writer, '+', kind);
}

void heaptrack_free(struct heaptrack_writer *writer, uint32_t kind, bool is_temporary)
{
    if (is_temporary && kind == writer->just_allocated)
        write_change(writer, '-', kind);
    else
        *ARRAY_ADD(&writer->frees) = kind;
    if (writer->frees.count == MOST_DELAYED_FREES)
        write_frees(writer);
}

// Readers subtract sizes modulo 2^64, so the free of a negative size adds bytes.
void heaptrack_adjust(struct heaptrack_writer *writer, uint32_t stack, int64_t bytes)
{
    if (bytes)
        heaptrack_free(writer, heaptrack_kind(writer, stack, -(uint64_t)bytes), false);
}

void heaptrack_time(struct heaptrack_writer *writer, uint64_t milliseconds)
{
    write_frees(writer);
    fprintf(writer->out, "c %" PRIx64 "\n", milliseconds);
}

void heaptrack_resident(struct heaptrack_writer *writer, uint64_t bytes)
{
    fprintf(writer->out, "R %" PRIx64 "\n", bytes / PAGE_BYTES);
}

void heaptrack_command(struct heaptrack_writer *writer, struct text command_line)
{
    fputs("X ", writer->out);
    escape_terminal(writer->out, command_line);
    fputc('\n', writer->out);
}

void heaptrack_end(struct heaptrack_writer *writer)
{
    write_frees(writer);
    map_free(&writer->strings);
    map_free(&writer->addresses);
    map_free(&writer->nodes);
    map_free(&writer->traces);
    map_free(&writer->kinds);
    ARRAY_FREE(&writer->frees);
}
