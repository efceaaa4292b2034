// A sweep reads the clock, and then takes from every stream the events up to that moment. Whatever
// caused such an event was committed before it, so each block holds a closed span of time.
#include "runtime/shared/base/memory.h"
#include "runtime/shared/drain/state.h"
#include "runtime/shared/wire/clock.h"

enum {
    REGION_BYTES_PER_BLOCK_BYTE = 4,
    FORK_PATIENCE_NS = 2000000000,
    CHILD_PATIENCE_MS = 100,
    STATISTICS_INTERVAL_NS = 100000000,
    MAX_STEPS = 4 * REGION_MAX_CHUNKS, // Of one sweep, whatever the region says.
};

// Repeated at each sweep, in case a process has scribbled on it.
void drain_publish(struct drain *drain)
{
    struct region_header *header = header_of(drain);
    uint32_t round = (uint32_t)(drain->transcoder.timebase.to.ns / STATISTICS_INTERVAL_NS);
    // Every hook reads this line, so a needless store would cost each of them a miss.
    if (header->control != drain->control || header->statistics_round != round ||
        memcmp(&header->settings, &drain->published, sizeof drain->published) != 0) {
        header->settings = drain->published;
        header->statistics_round = round;
        header->control = drain->control;
    }
    header->streams = (uint32_t)drain->streams.count;
}

// Waking more writers than there is room for would only take the CPU from the drain.
static void wake_writers(struct drain *drain)
{
    struct region_header *header = header_of(drain);
    header->returned = (uint32_t)drain->transcoder.moves;
    header->progress++;
    if (!atomic_exchange(&header->writer_is_waiting, 0))
        return;
    uint32_t vacant = 0;
    for (uint32_t word = 0; word < drain->transcoder.region.chunk_count / 64; word++)
        vacant += (uint32_t)__builtin_popcountll(header->vacant[word]);
    vacant -= LESSER(vacant, region_reserve(&drain->transcoder.region));
    uint32_t turns = vacant / CHUNKS_PER_TURN + 1;
    if (futex_wake(&header->progress, turns) == turns)
        header->writer_is_waiting = 1;
}

static void emit_block(struct drain *drain)
{
    struct transcoder *transcoder = &drain->transcoder;
    struct block block =
        encoder_finish(&transcoder->encoder, transcoder->floor * ENCODER_TIME_UNIT);
    transcoder->floor = transcoder->encoder.start_time;
    if (!is_recording(drain))
        return;
    dictionary_emit_new(&transcoder->dictionary, transcoder->sink.block, transcoder->sink.context);
    transcoder->sink.block(transcoder->sink.context, &block);
}

static void note_loss(struct drain *drain, enum loss_cause cause, uint64_t count)
{
    if (!count)
        return;
    drain->transcoder.totals.dropped += count;
    drain->transcoder.totals.last_loss = cause;
    drain_note(drain, &(struct event){.type = EVENT_LOST, .detail = cause, .lost = {count}});
}

static void note_drops(struct drain *drain)
{
    for (unsigned cause = 0; cause < COUNT_OF(drain->dropped); cause++) {
        // A count that no program could reach between two sweeps was scribbled.
        uint64_t count = header_of(drain)->dropped[cause] - drain->dropped[cause];
        drain->dropped[cause] += count;
        if (count >> 44)
            drain->transcoder.faults++;
        else
            note_loss(drain, cause, count);
    }
}

static void discover_streams(struct drain *drain)
{
    struct transcoder *transcoder = &drain->transcoder;
    for (uint32_t word = 0; word < transcoder->region.chunk_count / 64; word++) {
        _Atomic uint64_t *announced = &header_of(drain)->announced[word];
        uint64_t bits = *announced ? atomic_exchange(announced, 0) : 0;
        for (; bits; bits &= bits - 1) {
            if (transcoder->encoder.lanes.count >= MAX_LANES)
                emit_block(drain);
            struct stream *stream =
                stream_open(transcoder, word * 64 + (uint32_t)__builtin_ctzll(bits));
            if (stream)
                *ARRAY_ADD(&drain->streams) = stream;
            else
                transcoder->faults++;
        }
    }
}

static void count_forks(struct drain *drain)
{
    uint64_t now = drain->transcoder.timebase.to.ns;
    uint32_t begun = header_of(drain)->forks_begun;
    if (now - drain->last_fork_ns > FORK_PATIENCE_NS)
        drain->forks_expected = 0;
    if (begun != drain->forks_begun)
        drain->last_fork_ns = now;
    drain->forks_expected += begun - drain->forks_begun;
    drain->forks_begun = begun;
}

bool drain_expects_fork(const struct drain *drain)
{
    return header_of(drain)->forks_begun != drain->forks_begun ||
           (drain->forks_expected &&
            kernel_clock_ns(CLOCK_MONOTONIC) - drain->last_fork_ns < FORK_PATIENCE_NS);
}

void drain_await_child_of(struct drain *drain, uint32_t process)
{
    drain_sweep(drain);
    for (unsigned waited_ms = 0;
         waited_ms < CHILD_PATIENCE_MS && !drain->is_sweeping &&
         header_of(drain)->last_forker == process && drain_expects_fork(drain);
         waited_ms++) {
        drain_wait(drain, 1);
        drain_sweep(drain);
    }
}

static void admit_forks(struct drain *drain)
{
    struct transcoder *transcoder = &drain->transcoder;
    ARRAY_FOR_EACH (entry, &drain->streams) {
        struct stream *stream = *entry;
        if (!stream->awaits_admission ||
            timebase_offset(&transcoder->timebase, stream->fork.ticks) > transcoder->cut)
            continue;
        stream->awaits_admission = false;
        transcoder->moves++;
        drain->forks_expected -= drain->forks_expected > 0;
        if (transcoder->sink.forked)
            transcoder->sink.forked(transcoder->sink.context, stream->process, stream->fork.parent,
                                    stream->fork.pid);
        _Atomic uint32_t *admitted = &transcoder->region.chunks[stream->chunk].admitted;
        *admitted = 1;
        futex_wake_all(admitted);
    }
}

static int compare_offsets(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

// Each step visits every stream, so it should take many chunks whichever streams they belong to.
static void survey_backlog(struct drain *drain)
{
    const struct transcoder *transcoder = &drain->transcoder;
    drain->fillings.count = 0;
    ARRAY_FOR_EACH (stream, &drain->streams)
        for (uint32_t chunk = (*stream)->chunk;
             drain->fillings.count < transcoder->region.chunk_count &&
             stream_follow_link(transcoder, &chunk);)
            *ARRAY_ADD(&drain->fillings) =
                timebase_offset(&transcoder->timebase, transcoder->region.chunks[chunk].claimed_at);
    if (drain->fillings.count)
        qsort(drain->fillings.items, drain->fillings.count, sizeof(int64_t), compare_offsets);
}

// For blocks of about the wanted size.
static uint32_t chunks_per_step(const struct drain *drain)
{
    size_t chunks = drain->settings.block_bytes * REGION_BYTES_PER_BLOCK_BYTE / CHUNK_BYTES;
    return (uint32_t)GREATER(chunks / 2, 1);
}

// A step ends early for a backlog, and at a fork, so that the child starts at its true place.
static int64_t choose_cut(const struct drain *drain, int64_t end)
{
    const struct transcoder *transcoder = &drain->transcoder;
    for (size_t i = chunks_per_step(drain) - 1; i < drain->fillings.count;
         i += chunks_per_step(drain))
        if (drain->fillings.items[i] > transcoder->cut)
            end = LESSER(end, drain->fillings.items[i]);
    ARRAY_FOR_EACH (stream, &drain->streams)
        if ((*stream)->awaits_admission)
            end = LESSER(end, timebase_offset(&transcoder->timebase, (*stream)->fork.ticks));
    return GREATER(end, transcoder->cut);
}

static void take_scheduled(struct drain *drain)
{
    struct transcoder *transcoder = &drain->transcoder;
    size_t kept = 0;
    ARRAY_FOR_EACH (event, &drain->scheduled) {
        if (event->time / ENCODER_TIME_UNIT > transcoder->floor)
            drain->scheduled.items[kept++] = *event;
        else
            encoder_put(&transcoder->encoder, drain->timed_notes, event);
    }
    transcoder->totals.events += drain->scheduled.count - kept;
    drain->scheduled.count = kept;
}

static void take_step(struct drain *drain, int64_t end)
{
    struct transcoder *transcoder = &drain->transcoder;
    transcoder->cut = choose_cut(drain, end);
    ARRAY_FOR_EACH (stream, &drain->streams) {
        if (!(*stream)->awaits_admission)
            stream_take(transcoder, *stream);
        if (transcoder->encoder.size > MAX_BLOCK_BYTES / 2)
            emit_block(drain);
    }
    uint64_t reached = timebase_time(&transcoder->timebase, (uint64_t)transcoder->cut);
    transcoder->floor = GREATER(transcoder->floor, reached);
    take_scheduled(drain);
    transcoder->floor++;
    note_loss(drain, LOSS_CORRUPT_REGION, transcoder->faults);
    transcoder->faults = 0;
    wake_writers(drain);
    admit_forks(drain);
    if (transcoder->encoder.size >= drain->settings.block_bytes)
        emit_block(drain);
}

static void end_process(struct drain *drain, const struct ending *ending)
{
    drain_note(drain, &(struct event){.process = ending->process,
                                      .type = EVENT_PROCESS_END,
                                      .detail = ending->how,
                                      .process_end = {ending->status}});
    if (ending->how == ENDING_STILL_RUNNING)
        return;
    size_t kept = 0;
    ARRAY_FOR_EACH (stream, &drain->streams) {
        if ((*stream)->process == ending->process)
            stream_close(&drain->transcoder, *stream, true);
        else
            drain->streams.items[kept++] = *stream;
    }
    drain->streams.count = kept;
}

static void sweep_once(struct drain *drain)
{
    struct transcoder *transcoder = &drain->transcoder;
    size_t endings = drain->endings.count;
    drain->doorbell = header_of(drain)->doorbell;
    timebase_advance(&transcoder->timebase);
    if (transcoder->sink.refresh_code && transcoder->sink.refresh_code(transcoder->sink.context))
        ARRAY_FOR_EACH (stream, &drain->streams)
            stream_doubt_generated_code(*stream);
    discover_streams(drain);
    count_forks(drain);
    note_drops(drain);
    survey_backlog(drain);
    int64_t end = GREATER(timebase_offset(&transcoder->timebase, transcoder->timebase.to.ticks), 1);
    transcoder->cut = 0;
    for (unsigned step = 0; transcoder->cut < end; step++) {
        int64_t cut = transcoder->cut;
        uint64_t moves = transcoder->moves;
        take_step(drain, end);
        // Only false links or times can hold a sweep up like this.
        if (step == MAX_STEPS || (transcoder->cut == cut && transcoder->moves == moves)) {
            transcoder->cut = end;
            take_step(drain, end);
        }
    }
    ARRAY_FOR_EACH (stream, &drain->streams)
        stream_count_open_wait(transcoder, *stream);
    for (size_t i = 0; i < endings; i++)
        end_process(drain, &drain->endings.items[i]);
    drain->endings.count -= endings;
    for (size_t i = 0; i < drain->endings.count; i++)
        drain->endings.items[i] = drain->endings.items[endings + i];
}

uint64_t drain_sweep(struct drain *drain)
{
    if (drain->is_sweeping)
        return 0;
    uint64_t before = drain->transcoder.totals.events;
    drain->is_sweeping = true;
    do
        sweep_once(drain);
    while (drain->endings.count); // The sink may end a process in the middle of a sweep.
    drain->is_sweeping = false;
    drain_publish(drain);
    return drain->transcoder.totals.events - before;
}

void drain_flush(struct drain *drain)
{
    drain_sweep(drain);
    emit_block(drain);
}
