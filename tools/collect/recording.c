#include "tools/collect/recording.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/clock.h"

enum { COPY_BYTES = 256 << 10, MIRROR_BYTES_PER_SECOND = 256 << 10 };

static void write_info(const struct recording *recording, struct writer *out)
{
    struct buffer body = {0};
    format_put_info(&body, drain_info(recording->setting.drain));
    writer_put(out, &(struct block){.kind = BLOCK_INFO, .bytes = body.bytes, .size = body.size});
    buffer_free(&body);
}

static void add_repeated(void *recording, const struct block *block)
{
    recording_add(recording, block);
}

struct recording *recording_create(const struct collect_setting *setting, struct writer *writer,
                                   char *path)
{
    const struct collect_options *options = setting->options;
    struct drain *drain = setting->drain;
    struct recording *recording = memory_zeroed(1, sizeof *recording);
    *recording =
        (struct recording){.setting = *setting, .writer = writer, .last_flush = clock_now()};
    notices_rewind(setting->notices);
    recording->path = path;
    drain_limit_definitions(drain,
                            options->flight_bytes ? ring_stack_limit(options->flight_bytes) : 0);
    if (!writer)
        return recording;
    writer_commit(writer);
    if (options->flight_bytes) {
        const struct recording_info *info = drain_info(drain);
        recording->catalog = catalog_create();
        recording->ring =
            ring_create(options->flight_bytes, options->overflow, recording->catalog, info);
        recording->triggers = triggers_create(&options->triggers, recording->catalog, info);
    } else if (writer_is_file(writer)) {
        recording->overflow = overflow_create(writer, options->max_bytes, drain_info(drain));
    }
    write_info(recording, writer);
    drain_repeat_definitions(drain, add_repeated, recording);
    return recording;
}

bool recording_destroy(struct recording *recording, struct failure *failure)
{
    bool whole = !recording->writer || writer_close(recording->writer, failure);
    triggers_destroy(recording->triggers);
    overflow_destroy(recording->overflow);
    ring_destroy(recording->ring);
    if (recording->catalog)
        catalog_destroy(recording->catalog);
    free(recording->path);
    free(recording);
    return whole;
}

void recording_settle(struct recording *recording)
{
    if (!recording->overflow || !overflow_has_begun(recording->overflow))
        return;
    uint64_t capacity;
    recording->ring = overflow_take_ring(recording->overflow, &recording->catalog, &capacity);
    overflow_destroy(recording->overflow);
    recording->overflow = NULL;
    recording->symbols_position = 0;
    drain_limit_definitions(recording->setting.drain, ring_stack_limit(capacity));
}

static void add_to_ring(struct recording *recording, const struct block *block)
{
    if (block->kind == BLOCK_DEFINITIONS) {
        catalog_add(recording->catalog, block);
    } else if (block->kind == BLOCK_EVENTS) {
        ring_add(recording->ring, block);
        if (recording->triggers)
            triggers_add(recording->triggers, block);
    }
    recording->is_mirrored &=
        !ring_has_stopped(recording->ring) &&
        writer_size(recording->writer) + block->size < recording->mirror_limit;
    if (recording->is_mirrored)
        writer_put(recording->writer, block);
}

void recording_add(struct recording *recording, const struct block *block)
{
    if (recording->ring)
        add_to_ring(recording, block);
    else if (!recording->overflow && recording->writer)
        writer_put(recording->writer, block);
    else if (recording->overflow && overflow_add(recording->overflow, block))
        recording_settle(recording);
}

static void write_ring(const struct recording *recording, struct writer *out)
{
    drain_repeat_definitions(recording->setting.drain, writer_sink, out);
    ring_write(recording->ring, drain_totals(recording->setting.drain)->dropped, out);
}

// A mirror is there for a kill, which is likeliest just as the recording ends. It stays until
// writer_replace.
static void replace_file_by_ring(struct recording *recording)
{
    if (writer_is_file(recording->writer)) {
        bool has_mirror = recording->mirror_limit != 0;
        if (has_mirror && writer_disk_room(recording->writer) > writer_size(recording->writer))
            writer_restart_aside(recording->writer);
        else
            writer_restart(recording->writer);
        write_info(recording, recording->writer);
    }
    recording->symbols_position = 0;
    write_ring(recording, recording->writer);
}

// A quiet service's file is always up to date, and a busy one's costs the disk little.
static void renew_mirror(struct recording *recording)
{
    const struct collect_options *options = recording->setting.options;
    if (recording->is_mirrored || !options->flight_bytes || !options->may_be_killed ||
        !writer_is_file(recording->writer) || clock_now() < recording->next_mirror ||
        ring_has_stopped(recording->ring) ||
        writer_disk_room(recording->writer) / 3 < options->flight_bytes)
        return;
    replace_file_by_ring(recording);
    writer_replace(recording->writer);
    uint64_t size = writer_size(recording->writer);
    recording->is_mirrored = true;
    recording->mirror_limit = LESSER(size + options->flight_bytes, options->max_bytes);
    recording->next_mirror =
        clock_now() + recording->mirror_limit / MIRROR_BYTES_PER_SECOND * SECOND;
}

uint64_t recording_time(const struct recording *recording)
{
    return clock_now() - drain_info(recording->setting.drain)->start_monotonic_ns;
}

void recording_flush(struct recording *recording)
{
    struct drain *drain = recording->setting.drain;
    if (drain_has_merged(drain))
        notices_advise(
            recording->setting.notices,
            "New stacks or names kept coming, so the later ones are merged, and marked as such. "
            "Totals lose nothing; a larger --flight keeps more apart.");
    notices_note(recording->setting.notices, drain);
    drain_flush(drain);
    recording->flushed_events = drain_totals(drain)->events;
    recording->last_flush = clock_now();
    if (!recording->writer)
        return;
    renew_mirror(recording);
    if (!recording->ring || recording->is_mirrored)
        embedder_emit_ready(recording->setting.embedder, &recording->symbols_position, add_repeated,
                            recording);
}

static void write_end(const struct recording *recording, struct writer *out)
{
    size_t position = recording->ring ? 0 : recording->symbols_position;
    if (!writer_error(out))
        embedder_emit_rest(recording->setting.embedder, &position, writer_sink, out);
    writer_put(out, &(struct block){.kind = BLOCK_END});
}

void recording_finish(struct recording *recording)
{
    if (!recording->writer)
        return;
    writer_mark_finishing(recording->writer);
    recording_settle(recording);
    if (recording->ring)
        replace_file_by_ring(recording);
    write_end(recording, recording->writer);
    writer_mark_finishing(recording->writer);
    writer_replace(recording->writer);
}

void recording_write_start(const struct recording *recording, struct writer *out)
{
    write_info(recording, out);
    drain_repeat_definitions(recording->setting.drain, writer_sink, out);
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
