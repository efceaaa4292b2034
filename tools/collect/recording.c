#include "tools/collect/recording.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/base/memory.h"

enum { COPY_BYTES = 256 << 10 };

static void write_info(const struct recording *recording, struct writer *out)
{
    struct buffer body = {0};
    format_put_info(&body, drain_info(recording->drain));
    writer_put(out, &(struct block){.kind = BLOCK_INFO, .bytes = body.bytes, .size = body.size});
    buffer_free(&body);
}

static void add_repeated(void *recording, const struct block *block)
{
    recording_add(recording, block);
}

struct recording *recording_create(const struct collect_options *options, struct drain *drain,
                                   struct embedder *embedder, struct writer *writer, char *path)
{
    struct recording *recording = memory_zeroed(1, sizeof *recording);
    *recording = (struct recording){.drain = drain, .embedder = embedder, .writer = writer};
    recording->path = path;
    if (!writer)
        return recording;
    if (options->flight_bytes) {
        const struct recording_info *info = drain_info(drain);
        recording->catalog = catalog_create();
        recording->ring =
            ring_create(options->flight_bytes, options->overflow, recording->catalog, info);
        recording->triggers = triggers_create(&options->triggers, recording->catalog, info);
    }
    write_info(recording, writer);
    drain_repeat_definitions(drain, add_repeated, recording);
    return recording;
}

bool recording_destroy(struct recording *recording, struct failure *failure)
{
    bool whole = !recording->writer || writer_close(recording->writer, failure);
    triggers_destroy(recording->triggers);
    ring_destroy(recording->ring);
    if (recording->catalog)
        catalog_destroy(recording->catalog);
    free(recording->path);
    free(recording);
    return whole;
}

void recording_add(struct recording *recording, const struct block *block)
{
    if (!recording->ring) {
        if (recording->writer)
            writer_put(recording->writer, block);
    } else if (block->kind == BLOCK_DEFINITIONS) {
        catalog_add(recording->catalog, block);
    } else {
        ring_add(recording->ring, block);
        triggers_add(recording->triggers, block);
    }
}

void recording_add_symbols(struct recording *recording)
{
    if (recording->writer && !recording->ring)
        embedder_emit_ready(recording->embedder, &recording->symbols_position, writer_sink,
                            recording->writer);
}

static void write_ring(const struct recording *recording, struct writer *out)
{
    drain_repeat_definitions(recording->drain, writer_sink, out);
    ring_write(recording->ring, drain_totals(recording->drain)->dropped, out);
}

static void write_end(const struct recording *recording, struct writer *out)
{
    size_t position = recording->symbols_position;
    if (!writer_error(out))
        embedder_emit_rest(recording->embedder, &position, writer_sink, out);
    writer_put(out, &(struct block){.kind = BLOCK_END});
}

void recording_finish(struct recording *recording)
{
    if (!recording->writer)
        return;
    writer_mark_finishing(recording->writer);
    if (recording->ring)
        write_ring(recording, recording->writer);
    write_end(recording, recording->writer);
}

void recording_write_start(const struct recording *recording, struct writer *out)
{
    write_info(recording, out);
    drain_repeat_definitions(recording->drain, writer_sink, out);
}

static void copy_blocks(int file, uint64_t end, struct writer *out)
{
    char *bytes = memory_resize(NULL, COPY_BYTES, 1);
    for (uint64_t offset = sizeof(struct file_header); offset < end && !writer_error(out);) {
        ssize_t size = pread(file, bytes, LESSER(end - offset, COPY_BYTES), (off_t)offset);
        if (size <= 0)
            break;
        writer_put_packed(out, (struct text){bytes, (size_t)size});
        offset += (uint64_t)size;
    }
    free(bytes);
}

void recording_write_history(const struct recording *recording, int file, struct writer *out)
{
    if (!recording->ring) {
        copy_blocks(file, writer_size(recording->writer), out);
        return;
    }
    write_info(recording, out);
    write_ring(recording, out);
}

void recording_write_snapshot(const struct recording *recording, int file, struct writer *out)
{
    recording_write_history(recording, file, out);
    write_end(recording, out);
}
