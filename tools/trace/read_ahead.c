#include "tools/trace/read_ahead.h"

#include <stdlib.h>

#include "runtime/shared/base/background.h"
#include "runtime/shared/base/memory.h"
#include "tools/trace/core_split.h"

enum {
    CACHE_LINE = 64,
    SLOTS = 32,
    SLOTS_PER_WAKE = 8,
    PARCEL_EVENTS = 2048,
    CACHED_PARCEL_EVENTS = 512, // Without the thread, they are used while still in the cache.
    PARCELS_PER_CHECK = 32,
    LARGE_PARCEL_BYTES = 1 << 20, // Only one of these is on its way at a time.
    LEAST_BYTES_FOR_THREAD = 64 << 10,
};

struct slot {
    struct parcel parcel;
    struct buffer bytes; // The block's, or the texts of its events.
};

struct read_ahead {
    // The filler's:
    struct reader *reader;
    struct decoder *decoder;
    uint64_t last_time;
    struct parcel open; // What the parcels of the present block share.
    uint64_t events_left;
    // The user's:
    bool has_thread;
    pthread_t thread;
    struct core_split cores;
    const struct parcel *in_use;
    struct reader_damage rejected;
    // Under the mutex. The slots from `used` up to `filled` are the user's.
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    uint64_t filled, used;
    uint64_t awaited; // The value of `used` that the filler sleeps for.
    bool ended, stopping;
    struct slot slots[SLOTS];
};

static bool open_block(struct read_ahead *ahead)
{
    struct parcel *open = &ahead->open;
    *open = (struct parcel){0};
    if (!reader_next(ahead->reader, &open->block))
        return false;
    open->status = reader_status(ahead->reader);
    if (open->block.kind != BLOCK_EVENTS)
        return true;
    open->has_span = decoder_open(ahead->decoder, &open->block, &open->span);
    open->malformed = !open->has_span;
    open->block = (struct block){.kind = BLOCK_EVENTS};
    if (open->has_span && open->span.start_time <= ahead->last_time)
        ahead->events_left = open->span.events;
    return true;
}

static void keep_texts(struct slot *slot)
{
    struct text *texts = slot->parcel.batch.texts, *end = texts + slot->parcel.batch.text_count;
    for (const struct text *text = texts; text < end; text++)
        buffer_append(&slot->bytes, text->bytes, text->length);
    const char *next = slot->bytes.size ? (const char *)slot->bytes.bytes : "";
    for (struct text *text = texts; text < end; next += text++->length)
        text->bytes = next;
}

static void decode(struct read_ahead *ahead, struct slot *slot)
{
    size_t count = decoder_fill(ahead->decoder, &slot->parcel.batch);
    keep_texts(slot);
    slot->parcel.malformed = decoder_failed(ahead->decoder);
    ahead->events_left = slot->parcel.malformed ? 0 : ahead->events_left - count;
}

// False at the end of the trace.
static bool fill(struct read_ahead *ahead, struct slot *slot, size_t capacity)
{
    if (!ahead->events_left && !open_block(ahead))
        return false;
    struct parcel *parcel = &slot->parcel;
    struct event_batch room = {parcel->batch.events, parcel->batch.texts, .capacity = capacity};
    *parcel = ahead->open;
    parcel->batch = room;
    slot->bytes.size = 0;
    if (ahead->events_left) {
        decode(ahead, slot);
    } else if (parcel->block.size) {
        buffer_append(&slot->bytes, parcel->block.bytes, parcel->block.size);
        parcel->block.bytes = slot->bytes.bytes;
    }
    parcel->is_last = !ahead->events_left;
    return true;
}

// Waking is slow, so a side that has run out of slots sleeps until several are ready for it. False
// where the filler is to stop.
static bool hand_over(struct read_ahead *ahead, struct slot *slot)
{
    bool is_large = slot->bytes.size > LARGE_PARCEL_BYTES;
    pthread_mutex_lock(&ahead->mutex);
    ahead->filled++;
    if (is_large || ahead->filled - ahead->used == SLOTS)
        ahead->awaited = is_large ? ahead->filled : ahead->used + SLOTS_PER_WAKE;
    if (is_large || ahead->filled - ahead->used == SLOTS_PER_WAKE)
        pthread_cond_signal(&ahead->changed);
    while (ahead->used < ahead->awaited && !ahead->stopping)
        pthread_cond_wait(&ahead->changed, &ahead->mutex);
    bool goes_on = !ahead->stopping;
    pthread_mutex_unlock(&ahead->mutex);
    if (is_large && goes_on)
        buffer_free(&slot->bytes);
    return goes_on;
}

static void *fill_ahead(void *context)
{
    struct read_ahead *ahead = context;
    struct slot *slot;
    do
        slot = &ahead->slots[ahead->filled % SLOTS];
    while (fill(ahead, slot, PARCEL_EVENTS) && hand_over(ahead, slot));
    pthread_mutex_lock(&ahead->mutex);
    ahead->ended = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->mutex);
    return NULL;
}

static void stop_thread(struct read_ahead *ahead)
{
    pthread_mutex_lock(&ahead->mutex);
    ahead->stopping = true;
    pthread_cond_signal(&ahead->changed);
    pthread_mutex_unlock(&ahead->mutex);
    pthread_join(ahead->thread, NULL);
    core_split_end(&ahead->cores);
    ahead->has_thread = false;
}

struct read_ahead *read_ahead_create(struct reader *reader, uint64_t last_time)
{
    struct read_ahead *ahead = memory_zeroed(1, sizeof *ahead);
    *ahead =
        (struct read_ahead){reader, decoder_create(), last_time, .mutex = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    decoder_use_schema(ahead->decoder, reader_schema(reader));
    for (struct slot *slot = ahead->slots; slot < ahead->slots + SLOTS; slot++) {
        struct event_batch *batch = &slot->parcel.batch;
        batch->events = aligned_alloc(CACHE_LINE, PARCEL_EVENTS * sizeof *batch->events);
        if (!batch->events)
            memory_exhausted();
        batch->texts = memory_resize(NULL, PARCEL_EVENTS, sizeof *batch->texts);
    }
    // The size of a pipe is 0. What comes through one should not wait for more to follow.
    ahead->has_thread = reader_status(reader).size >= LEAST_BYTES_FOR_THREAD &&
                        core_split_prepare(&ahead->cores) &&
                        background_start(&ahead->thread, fill_ahead, ahead) == 0;
    if (ahead->has_thread)
        core_split_begin(&ahead->cores, ahead->thread);
    return ahead;
}

const struct parcel *read_ahead_next(struct read_ahead *ahead)
{
    pthread_mutex_lock(&ahead->mutex);
    if (ahead->in_use && ++ahead->used == ahead->awaited)
        pthread_cond_signal(&ahead->changed);
    while (ahead->has_thread && ahead->used == ahead->filled && !ahead->ended)
        pthread_cond_wait(&ahead->changed, &ahead->mutex);
    bool is_empty = ahead->used == ahead->filled;
    pthread_mutex_unlock(&ahead->mutex);
    if (ahead->has_thread &&
        (is_empty || (ahead->used % PARCELS_PER_CHECK == 0 && !core_split_pays(&ahead->cores))))
        stop_thread(ahead);
    if (is_empty) {
        ahead->used = 0;
        ahead->filled = fill(ahead, ahead->slots, CACHED_PARCEL_EVENTS);
        if (!ahead->filled)
            return ahead->in_use = NULL;
    }
    return ahead->in_use = &ahead->slots[ahead->used % SLOTS].parcel;
}

void read_ahead_reject(struct read_ahead *ahead)
{
    const struct reader_status *status = &ahead->in_use->status;
    reader_damage_add(
        &ahead->rejected,
        (struct reader_damage){1, status->position - status->block_start, status->block_start});
}

void read_ahead_destroy(struct read_ahead *ahead)
{
    reader_reject(ahead->reader, ahead->rejected);
    for (struct slot *slot = ahead->slots; slot < ahead->slots + SLOTS; slot++) {
        free(slot->parcel.batch.events);
        free(slot->parcel.batch.texts);
        buffer_free(&slot->bytes);
    }
    decoder_destroy(ahead->decoder);
    free(ahead);
}
