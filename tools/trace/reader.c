#include "tools/trace/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "runtime/shared/base/memory.h"
#include "tools/trace/input.h"

enum { MAX_WARNINGS = 4, WARNING_BYTES = 200 };

// What one pass over the trace has met.
struct pass {
    struct reader_damage damage;
    uint64_t block_start;   // Of the last block that was read.
    uint64_t checked_twice; // Bytes, in looking for a block inside a damaged one.
    bool lacks_info, saw_end, ended;
    bool has_pending; // The first block was no BLOCK_INFO, and is still to be returned.
    struct block pending;
    size_t warning_count;
    char warnings[MAX_WARNINGS][WARNING_BYTES];
};

struct reader {
    struct input input;
    struct recording_info info;
    struct schema schema;
    ZSTD_DCtx *decompressor;
    struct buffer expanded;
    struct pass pass;
};

PRINTF_LIKE(2, 3) static bool refuse(struct reader_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    return false;
}

PRINTF_LIKE(2, 3) static void warn(struct pass *pass, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(pass->warnings[pass->warning_count++], WARNING_BYTES, format, arguments);
    va_end(arguments);
}

void reader_damage_add(struct reader_damage *sum, struct reader_damage more)
{
    if (more.gaps && (!sum->gaps || more.first_byte < sum->first_byte))
        sum->first_byte = more.first_byte;
    sum->gaps += more.gaps;
    sum->bytes += more.bytes;
}

static void note_damage(struct pass *pass, uint64_t start, uint64_t end)
{
    reader_damage_add(&pass->damage, (struct reader_damage){1, end - start, start});
}

static bool expand(struct reader *reader, const struct block_header *header, const uint8_t *stored,
                   struct block *block)
{
    *block = (struct block){.kind = header->kind, .bytes = stored, .size = header->size};
    if (header->codec == CODEC_NONE)
        return header->size == header->stored_size;
    if (header->codec != CODEC_ZSTD)
        return false;
    uint8_t *out = buffer_reserve(&reader->expanded, header->size);
    block->bytes = out;
    return ZSTD_decompressDCtx(reader->decompressor, out, header->size, stored,
                               header->stored_size) == header->size;
}

enum attempt { BLOCK_READ, NO_BLOCK_HERE, BLOCK_SKIPPED };

static enum attempt try_block(struct reader *reader, struct block *block)
{
    struct input *input = &reader->input;
    struct block_header header;
    memcpy(&header, input->unread.next, sizeof header);
    if (!format_block_header_is_valid(&header) ||
        !input_fill(input, sizeof header + header.stored_size))
        return NO_BLOCK_HERE;
    const uint8_t *stored = input->unread.next + sizeof header;
    bool intact = format_checksum(stored, header.stored_size) == header.stored_checksum;
    // If bytes went missing, the next block starts inside this one. The search for it is rationed,
    // or a file full of headers would take quadratic time.
    if (!intact && reader->pass.checked_twice < input->position + MAX_BLOCK_BYTES) {
        reader->pass.checked_twice += header.stored_size;
        return NO_BLOCK_HERE;
    }
    reader->pass.block_start = input->position;
    input_skip(input, sizeof header + header.stored_size);
    return intact && expand(reader, &header, stored, block) ? BLOCK_READ : BLOCK_SKIPPED;
}

static void skip_to_magic(struct input *input)
{
    const uint32_t magic = BLOCK_MAGIC;
    input_skip(input, 1);
    size_t size = input_available(input);
    const uint8_t *found = memmem(input->unread.next, size, &magic, sizeof magic);
    input_skip(input, found ? (size_t)(found - input->unread.next) : size - (sizeof magic - 1));
}

static bool read_block(struct reader *reader, struct block *block)
{
    uint64_t start = reader->input.position;
    while (input_fill(&reader->input, sizeof(struct block_header))) {
        enum attempt attempt = try_block(reader, block);
        if (attempt == NO_BLOCK_HERE)
            skip_to_magic(&reader->input);
        if (attempt != BLOCK_READ)
            continue;
        if (reader->pass.block_start != start)
            note_damage(&reader->pass, start, reader->pass.block_start);
        return true;
    }
    reader->pass.block_start = start;
    return false;
}

static bool refuse_other_file(const char *start, struct reader_error *error)
{
    static const struct {
        const char *magic, *program;
    } packers[] = {
        {"\x1f\x8b", "gzip"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"\3757zXZ", "xz"}, {"BZh", "bzip2"}};
    for (size_t i = 0; i < COUNT_OF(packers); i++)
        if (memcmp(start, packers[i].magic, strlen(packers[i].magic)) == 0)
            return refuse(
                error, "the file is compressed with %s; if it is a trace, unpack it with `%s -d`",
                packers[i].program, packers[i].program);
    if (memcmp(start, "\x5e\x97\xca\xfd", 4) == 0)
        return refuse(error, "a Sysprof capture cannot come through a pipe; save it to a file");
    return refuse(error, "not a holdup trace; `holdup record` makes one");
}

static bool read_file_header(struct reader *reader, struct reader_error *error)
{
    struct input *input = &reader->input;
    struct file_header header = {0};
    bool whole = input_fill(input, sizeof header);
    size_t size = LESSER(input_available(input), sizeof header);
    if (input->error)
        return refuse(error, "%s", strerror(input->error));
    if (!size)
        return refuse(error, input->being_written ? "the recording has written nothing yet"
                                                  : "the file is empty, so it is no holdup trace");
    memcpy(&header, input->unread.next, size);
    if (memcmp(header.magic, FILE_MAGIC, LESSER(size, sizeof header.magic)) != 0)
        return refuse_other_file(header.magic, error);
    if (!whole)
        return refuse(error, "the trace is cut off within its header");
    if (header.version > FORMAT_VERSION)
        return refuse(error,
                      "the trace has format version %" PRIu32
                      ", and this holdup reads up to version %d; use a newer holdup",
                      header.version, FORMAT_VERSION);
    if (header.version == 1) // It holds for a trace whose first block is damaged.
        schema_parse(&reader->schema, text_of(schema_of_format_1));
    if (header.checksum != format_checksum(&header, offsetof(struct file_header, checksum)))
        note_damage(&reader->pass, 0, sizeof header);
    input_skip(input, sizeof header);
    return true;
}

static bool info_makes_sense(const struct recording_info *info)
{
    return info->mode == MODE_EXACT || (info->mode == MODE_LIGHT && info->sample_bytes > 0);
}

static bool begin_pass(struct reader *reader, struct reader_error *error)
{
    struct pass *pass = &reader->pass;
    *pass = (struct pass){0};
    if (!read_file_header(reader, error))
        return false;
    if (!read_block(reader, &pass->pending))
        return refuse(error, "the trace is cut off or damaged before its first block");
    pass->has_pending = pass->pending.kind != BLOCK_INFO;
    pass->lacks_info = pass->has_pending ||
                       !format_get_info(&pass->pending, &reader->info, &reader->schema) ||
                       !info_makes_sense(&reader->info);
    if (pass->lacks_info)
        reader->info = (struct recording_info){
            .mode = MODE_EXACT, .recorded = RECORD_ALL, .max_depth = MAX_STACK_DEPTH};
    return true;
}

struct reader *reader_open(const char *path, struct reader_error *error)
{
    struct reader *reader = memory_zeroed(1, sizeof *reader);
    reader->decompressor = ZSTD_createDCtx();
    if (!reader->decompressor)
        memory_exhausted();
    int failure = input_open(&reader->input, path);
    if (failure)
        refuse(error, "%s",
               failure == EISDIR ? "this is a directory, not a trace" : strerror(failure));
    else if (begin_pass(reader, error))
        return reader;
    reader_close(reader);
    return NULL;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    input_close(&reader->input);
    ZSTD_freeDCtx(reader->decompressor);
    buffer_free(&reader->expanded);
    free(reader);
}

const struct recording_info *reader_info(const struct reader *reader)
{
    return &reader->info;
}

const struct schema *reader_schema(const struct reader *reader)
{
    return &reader->schema;
}

static void warn_of_ending(struct reader *reader)
{
    struct pass *pass = &reader->pass;
    if (pass->saw_end) {
        if (input_fill(&reader->input, 1))
            warn(pass, "The file goes on after the end of the trace; the rest was not read.");
    } else if (reader->input.error) {
        warn(pass, "The trace cannot be read after byte %" PRIu64 ": %s.", pass->block_start,
             strerror(reader->input.error));
    } else if (reader->input.being_written) {
        warn(pass, "The trace is still being written; this covers what it holds so far.");
    } else {
        warn(pass, "The trace is cut off after byte %" PRIu64 "; later events are missing.",
             pass->block_start);
    }
}

static void end_pass(struct reader *reader)
{
    struct pass *pass = &reader->pass;
    pass->ended = true;
    pass->warning_count = 0;
    if (pass->lacks_info)
        warn(pass, "The recording's settings are damaged; the figures assume exact mode.");
    if (pass->damage.gaps)
        warn(pass,
             "The trace is damaged in %" PRIu64 " place%s, first at byte %" PRIu64 "; %" PRIu64
             " bytes were skipped, so events or names are missing.",
             pass->damage.gaps, pass->damage.gaps == 1 ? "" : "s", pass->damage.first_byte,
             pass->damage.bytes);
    warn_of_ending(reader);
}

bool reader_next(struct reader *reader, struct block *block)
{
    struct pass *pass = &reader->pass;
    if (pass->ended)
        return false;
    if (pass->has_pending) {
        *block = pass->pending;
        pass->has_pending = false;
    } else if (pass->saw_end || !read_block(reader, block)) {
        end_pass(reader);
        return false;
    }
    pass->saw_end = block->kind == BLOCK_END;
    return true;
}

void reader_reject(struct reader *reader, struct reader_damage rejected)
{
    reader_damage_add(&reader->pass.damage, rejected);
    end_pass(reader);
}

bool reader_rewind(struct reader *reader)
{
    struct reader_error error;
    return input_rewind(&reader->input) && begin_pass(reader, &error);
}

struct reader_status reader_status(const struct reader *reader)
{
    const struct pass *pass = &reader->pass;
    return (struct reader_status){
        .position = reader->input.position,
        .size = reader->input.size,
        .block_start = pass->block_start,
        .gaps = pass->damage.gaps,
        .complete = pass->saw_end && !pass->damage.gaps && !pass->lacks_info,
        .being_written = reader->input.being_written && !pass->saw_end,
    };
}

const char *reader_warning(const struct reader *reader, size_t index)
{
    return index < reader->pass.warning_count ? reader->pass.warnings[index] : NULL;
}
