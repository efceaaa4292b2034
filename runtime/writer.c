#include "runtime/writer.h"

#include <errno.h>
#include <string.h>

#include "runtime/shared/wire/clock.h"

enum {
    NO_CHUNK = UINT32_MAX,
    RING_EVERY_CHUNKS = 128,
    NAP_MS = 20,
    LONGEST_NAP_MS = 500,
    THREADS_PER_NAP_MS = 16,
    ADMISSION_MS = 250,
    ADMISSION_BEHIND_BACKLOG_MS = 2,
    PIECE_WORDS = 128,
};

// A thread waits this long for a collector that shows no sign of life, and this long for one that
// gives no chunk back to anybody.
#define SILENCE_LIMIT_NS UINT64_C(1000000000)
#define FRUITLESS_LIMIT_NS UINT64_C(5000000000)
// And longer in a crowd, since each thread may be ahead of the collector for a CPU or a kernel
// lock.
#define PATIENCE_PER_THREAD_NS UINT64_C(2000000)

static uint32_t ordinary_chunks(const struct region *region)
{
    return region->chunk_count - region_reserve(region);
}

// The lowest vacant chunk, which keeps the working set small.
static uint32_t claim(const struct region *region, uint32_t limit)
{
    for (uint32_t word = 0; word * 64 < limit; word++) {
        _Atomic uint64_t *vacant = &region->header->vacant[word];
        for (uint64_t bits; (bits = atomic_load_explicit(vacant, memory_order_relaxed));) {
            uint32_t chunk = word * 64 + (uint32_t)__builtin_ctzll(bits);
            if (chunk >= limit)
                return NO_CHUNK;
            if (!(atomic_fetch_and(vacant, ~(bits & -bits)) & bits & -bits))
                continue;
            if ((chunk + 1) % LESSER(RING_EVERY_CHUNKS, region->chunk_count / 4) == 0)
                region_ring(region);
            return chunk;
        }
    }
    return NO_CHUNK;
}

static bool is_open(const struct session *session)
{
    return session->region.header->control & CONTROL_OPEN;
}

static bool drain_has_died(const struct session *session)
{
    return session->region.header->drain_tid & FUTEX_OWNER_DIED;
}

// How long a counter of the region has stood still.
struct standstill {
    uint32_t value;
    uint64_t since;
};

static bool has_stood_still(struct standstill *standstill, uint32_t value, uint64_t limit_ns)
{
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (!standstill->since || value != standstill->value)
        *standstill = (struct standstill){.value = value, .since = now};
    return now - standstill->since >= limit_ns;
}

// The drain wakes as many sleepers as it has room for. Their naps only serve to notice that it is
// gone, and thousands of short ones would leave it no CPU.
static uint32_t queue_and_claim(struct session *session)
{
    const struct region *region = &session->region;
    struct region_header *header = region->header;
    struct standstill steps = {0}, returns = {0};
    while (is_open(session) && !drain_has_died(session) && !session->is_stalled) {
        uint32_t progress = header->progress;
        uint32_t crowd = LESSER(header->streams + session->queueing, region->chunk_count);
        uint64_t patience = crowd * PATIENCE_PER_THREAD_NS;
        if (has_stood_still(&steps, progress, SILENCE_LIMIT_NS + patience) ||
            has_stood_still(&returns, header->returned, FRUITLESS_LIMIT_NS + patience))
            break;
        if (!atomic_exchange(&header->writer_is_waiting, 1))
            region_ring(region);
        futex_wait(&header->progress, progress,
                   LESSER(NAP_MS + crowd / THREADS_PER_NAP_MS, LONGEST_NAP_MS));
        uint32_t chunk = claim(region, ordinary_chunks(region));
        if (chunk != NO_CHUNK)
            return chunk;
    }
    session->is_stalled = true;
    return NO_CHUNK;
}

static uint32_t obtain_chunk(struct writer *writer, enum urgency urgency)
{
    struct session *session = writer->session;
    const struct region *region = &session->region;
    bool may_wait = session->settings.is_exact && !session->is_stalled;
    writer->turn_used = may_wait && region->header->writer_is_waiting ? writer->turn_used + 1 : 0;
    uint32_t chunk =
        writer->turn_used < CHUNKS_PER_TURN ? claim(region, ordinary_chunks(region)) : NO_CHUNK;
    if (chunk == NO_CHUNK && may_wait) {
        writer->turn_used = 0;
        session->queueing++;
        chunk = queue_and_claim(session);
        session->queueing--;
    }
    if (chunk != NO_CHUNK && session->is_stalled)
        session->is_stalled = false;
    if (chunk == NO_CHUNK && urgency == RECORD_ESSENTIAL)
        chunk = claim(region, region->chunk_count);
    // Nobody will ever read or count anything again, so the hooks may as well pass calls through.
    if (drain_has_died(session))
        region->header->control = 0;
    return chunk;
}

static void move_to(struct writer *writer, uint32_t index)
{
    struct chunk *chunk = &writer->session->region.chunks[index];
    atomic_store_explicit(&chunk->committed, 0, memory_order_relaxed);
    atomic_store_explicit(&chunk->next, 0, memory_order_relaxed);
    atomic_store_explicit(&chunk->admitted, 0, memory_order_relaxed);
    atomic_store_explicit(&chunk->claimed_at, clock_ticks(writer->session->settings.use_counter),
                          memory_order_relaxed);
    chunk->process = writer->session->process;
    if (writer->chunk)
        atomic_store_explicit(&writer->chunk->next, index + 1, memory_order_release);
    writer->chunk = chunk;
    writer->position = 0;
}

static uint32_t index_of_chunk(const struct writer *writer)
{
    return (uint32_t)(writer->chunk - writer->session->region.chunks);
}

static void announce_stream(const struct writer *writer)
{
    uint32_t index = index_of_chunk(writer);
    writer->session->region.header->streams++;
    atomic_fetch_or(&writer->session->region.header->announced[index / 64], UINT64_C(1)
                                                                                << index % 64);
}

static bool take_chunk(struct writer *writer, enum urgency urgency)
{
    const struct region *region = &writer->session->region;
    // If every chunk were some stream's current one, none could move on, and none would come back.
    if (!is_open(writer->session) ||
        (!writer->chunk && region->header->streams >= region->chunk_count / 8 * 7))
        return false;
    uint32_t index = obtain_chunk(writer, urgency);
    if (index != NO_CHUNK)
        move_to(writer, index);
    return index != NO_CHUNK;
}

static bool is_in_reserve(const struct writer *writer)
{
    return index_of_chunk(writer) >= ordinary_chunks(&writer->session->region);
}

NOINLINE bool writer_make_room(struct writer *writer, size_t words, enum urgency urgency)
{
    bool is_new = !writer->chunk;
    if (is_new || writer->position + words + 1 > CHUNK_WORDS ||
        (urgency == RECORD_ORDINARY && is_in_reserve(writer))) {
        if (!take_chunk(writer, urgency))
            return false;
        if (is_new)
            announce_stream(writer);
    }
    if (writer->stream_tid != writer->tid) {
        writer->chunk->words[writer->position] = record_head(RECORD_THREAD, 0, writer->tid);
        writer_commit(writer, 1);
        writer->stream_tid = writer->tid;
    }
    writer->limit = is_in_reserve(writer) ? 0 : CHUNK_WORDS;
    return true;
}

bool writer_put(struct writer *writer, uint64_t head, const uint64_t *words, size_t count)
{
    uint64_t *record = writer_reserve(writer, 1 + count, RECORD_ORDINARY);
    if (!record)
        return false;
    record[0] = head;
    for (size_t i = 0; i < count; i++)
        record[1 + i] = words[i];
    writer_commit(writer, 1 + count);
    return true;
}

bool writer_put_bytes(struct writer *writer, struct text bytes, bool is_first)
{
    for (size_t done = 0; done < bytes.length || is_first; is_first = false) {
        size_t size = LESSER(bytes.length - done, PIECE_WORDS * sizeof(uint64_t)),
               words = 1 + (size + 7) / 8;
        uint64_t *record = writer_reserve(writer, words, RECORD_ORDINARY);
        if (!record)
            return false;
        record[0] = record_head(RECORD_BYTES, is_first, size);
        if (size)
            memcpy(record + 1, bytes.bytes + done, size);
        writer_commit(writer, words);
        done += size;
    }
    return true;
}

COLD void writer_count_drop(const struct session *session, enum loss_cause cause)
{
    if (is_open(session))
        session->region.header->dropped[cause]++;
}

bool writer_announce_fork(struct writer *writer, uint32_t parent)
{
    struct session *session = writer->session;
    if (!take_chunk(writer, RECORD_ESSENTIAL)) {
        writer_count_drop(session, LOSS_POOL_FULL);
        return false;
    }
    uint64_t record[] = {record_head(RECORD_FORK, 0, clock_ticks(session->settings.use_counter)),
                         parent, session->pid};
    memcpy(writer->chunk->words, record, sizeof record);
    writer_commit(writer, COUNT_OF(record));
    announce_stream(writer);
    region_ring(&session->region);
    // While the child is sure to be alive, the collector can get a handle that tells how it ends.
    struct region_header *header = session->region.header;
    uint32_t progress = header->progress;
    bool has_backlog = index_of_chunk(writer) > header->streams + RING_EVERY_CHUNKS;
    if (!drain_has_died(session) && header->silent_at != progress + 1 &&
        futex_wait(&writer->chunk->admitted, 0,
                   has_backlog ? ADMISSION_BEHIND_BACKLOG_MS : ADMISSION_MS) == -ETIMEDOUT &&
        header->progress == progress)
        header->silent_at = progress + 1;
    return true;
}
