// Appends records to one stream of the region. Safe in a hook.
#pragma once

#include "runtime/session/session.h"

enum urgency {
    RECORD_ORDINARY,
    // May use the reserve of a full pool: a lost free would be a false leak.
    RECORD_ESSENTIAL,
};

// All zero but for the session, it has no stream yet.
struct writer {
    struct chunk *chunk;
    uint32_t position;
    uint32_t limit; // 0 in a chunk of the reserve, so that each record takes the slow path.
    struct session *session;
    uint32_t tid;        // Whose events follow.
    uint32_t stream_tid; // What the stream has been told.
    uint32_t turn_used;  // Chunks taken while others were queueing.
};

bool writer_make_room(struct writer *writer, size_t words, enum urgency urgency);

ALWAYS_INLINE bool writer_has_room(const struct writer *writer, size_t words)
{
    return writer->position + words <= writer->limit;
}

ALWAYS_INLINE uint64_t *writer_next(const struct writer *writer)
{
    return writer->chunk->words + writer->position;
}

// Where the record goes, or NULL if it has to be dropped.
ALWAYS_INLINE uint64_t *writer_reserve(struct writer *writer, size_t words, enum urgency urgency)
{
    if (UNLIKELY(!writer_has_room(writer, words)) && !writer_make_room(writer, words, urgency))
        return NULL;
    // The drain's core has read these lines last.
    PREFETCH_FOR_WRITING(writer_next(writer), 384);
    return writer_next(writer);
}

ALWAYS_INLINE void writer_commit(struct writer *writer, size_t words)
{
    writer->position += (uint32_t)words;
    atomic_store_explicit(&writer->chunk->committed, writer->position, memory_order_release);
}

static inline void writer_set_thread(struct writer *writer, uint32_t tid)
{
    writer->tid = tid;
    if (tid != writer->stream_tid)
        writer->limit = 0;
}

// Writes a whole record: its head, then `count` words.
bool writer_put(struct writer *writer, uint64_t head, const uint64_t *words, size_t count);
// Adds to the stream's pending bytes, or replaces them.
bool writer_put_bytes(struct writer *writer, struct text bytes, bool is_first);
void writer_count_drop(const struct session *session, enum loss_cause cause);
// Opens the stream with the news of a fork, and waits a moment for the collector to take note.
bool writer_announce_fork(struct writer *writer, uint32_t parent);
