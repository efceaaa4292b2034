#include "runtime/shared/drain/drain.h"

#include <errno.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/drain/state.h"
#include "runtime/shared/wire/clock.h"

enum { DEFAULT_BLOCK_BYTES = 1 << 20 };

static uint32_t recording_control(const struct drain_settings *settings)
{
    static _Atomic uint32_t epoch;
    bool light = settings->mode == MODE_LIGHT;
    uint32_t control = CONTROL_OPEN | CONTROL_RECORDING | ++epoch << CONTROL_EPOCH_SHIFT;
    if (settings->recorded & RECORD_HEAP)
        control |= light ? CONTROL_LIGHT_HEAP : CONTROL_HEAP;
    if (settings->recorded & RECORD_LOCKS)
        control |= light ? CONTROL_LIGHT_LOCKS : CONTROL_LOCKS;
    if (settings->recorded & RECORD_WAITS)
        control |= CONTROL_WAITS;
    if (settings->recorded & RECORD_MMAP)
        control |= CONTROL_MMAP;
    return control;
}

static void start_time(struct drain *drain)
{
    struct transcoder *transcoder = &drain->transcoder;
    timebase_start(&transcoder->timebase, !drain->settings.monotonic_clock);
    transcoder->floor = transcoder->encoder.start_time = transcoder->encoder.end_time = 0;
    transcoder->totals = (struct drain_totals){0};
    ARRAY_FOR_EACH (stream, &drain->streams)
        (*stream)->wait_start = 0;
    drain->scheduled.count = 0;
    drain->info.start_realtime_ns = kernel_clock_ns(CLOCK_REALTIME);
    drain->info.start_monotonic_ns = transcoder->timebase.origin_ns;
}

struct drain *drain_create(void *region, size_t size, const struct drain_settings *settings,
                           const struct drain_sink *sink)
{
    struct drain *drain = memory_zeroed(1, sizeof *drain);
    struct transcoder *transcoder = &drain->transcoder;
    transcoder->region = region_at(region, size);
    transcoder->sink = *sink;
    drain->settings = *settings;
    if (!settings->block_bytes || settings->block_bytes > DEFAULT_BLOCK_BYTES)
        drain->settings.block_bytes = DEFAULT_BLOCK_BYTES;
    drain->notes = encoder_add_lane(&transcoder->encoder);
    drain->timed_notes = encoder_add_lane(&transcoder->encoder);
    drain->info = (struct recording_info){
        .mode = settings->mode,
        .recorded = settings->recorded | RECORD_API,
        .sample_bytes = settings->mode == MODE_LIGHT ? settings->sample_bytes : 0,
        .max_depth = settings->max_depth,
    };
    start_time(drain);
    drain->published = (struct region_settings){
        .sample_bytes = settings->sample_bytes,
        .max_depth = (uint16_t)settings->max_depth,
        .use_counter = transcoder->timebase.use_counter,
        .use_libunwind = settings->unwinder == UNWINDER_LIBUNWIND,
        .follow_forks = settings->follow_forks,
        .checks_leaks = settings->checks_leaks,
        .is_exact = settings->mode == MODE_EXACT,
    };
    for (uint32_t word = 0; word < transcoder->region.chunk_count / 64; word++)
        header_of(drain)->vacant[word] = UINT64_MAX;
    drain->control = settings->standby ? CONTROL_OPEN : recording_control(settings);
    drain_adopt(drain);
    drain_publish(drain);
    return drain;
}

// A robust pthread mutex would put its list pointers where programs can scribble on them. With a
// list of our own, only the futex word lies in the region.
static _Thread_local struct {
    struct robust_list_head head;
    struct robust_list entry;
    struct robust_list_head *previous;
} watch;

void drain_adopt(struct drain *drain)
{
    size_t size;
    SYSTEM_CALL(SYS_get_robust_list, 0, &watch.previous, &size);
    watch.head.list.next = &watch.entry;
    watch.entry.next = &watch.head.list;
    watch.head.futex_offset = (char *)&header_of(drain)->drain_tid - (char *)&watch.entry;
    header_of(drain)->drain_tid = (uint32_t)SYSTEM_CALL(SYS_gettid);
    SYSTEM_CALL(SYS_set_robust_list, &watch.head, sizeof watch.head);
}

void drain_disown(struct drain *drain)
{
    header_of(drain)->drain_tid = 0;
    if (watch.previous)
        SYSTEM_CALL(SYS_set_robust_list, watch.previous, sizeof watch.head);
    watch.previous = NULL;
}

void drain_destroy(struct drain *drain)
{
    if (!drain)
        return;
    header_of(drain)->control = 0;
    header_of(drain)->progress++;
    futex_wake_all(&header_of(drain)->progress);
    drain_await_exit_of(drain, 0);
    drain_disown(drain);
    ARRAY_FOR_EACH (stream, &drain->streams)
        stream_close(&drain->transcoder, *stream, false);
    ARRAY_FREE(&drain->streams);
    ARRAY_FREE(&drain->endings);
    ARRAY_FREE(&drain->fillings);
    ARRAY_FREE(&drain->scheduled);
    encoder_free(&drain->transcoder.encoder);
    dictionary_free(&drain->transcoder.dictionary);
    free(drain);
}

const struct recording_info *drain_info(const struct drain *drain)
{
    return &drain->info;
}

const struct drain_totals *drain_totals(const struct drain *drain)
{
    return &drain->transcoder.totals;
}

static void put_note(struct drain *drain, struct event note)
{
    note.time = drain->transcoder.floor * ENCODER_TIME_UNIT;
    encoder_put(&drain->transcoder.encoder, drain->notes, &note);
    drain->transcoder.totals.events++;
}

void drain_note(struct drain *drain, const struct event *event)
{
    if (is_recording(drain))
        put_note(drain, *event);
}

uint32_t drain_name(struct drain *drain, struct text name)
{
    return dictionary_name(&drain->transcoder.dictionary, name);
}

uint32_t drain_module(struct drain *drain, struct text path, struct text build_id)
{
    struct dictionary *dictionary = &drain->transcoder.dictionary;
    return dictionary_module_of_build(dictionary, build_id)
               ?: dictionary_module(dictionary, path, build_id);
}

uint32_t drain_frame(struct drain *drain, uint32_t module, uint64_t offset, uint32_t pid)
{
    return dictionary_frame(&drain->transcoder.dictionary, module, offset, pid);
}

uint32_t drain_generated_frame(struct drain *drain, uint32_t process, uint32_t pid,
                               uint64_t address)
{
    return transcoder_generated_frame(&drain->transcoder, process, pid, address);
}

uint32_t drain_interpreted_frame(struct drain *drain, const struct text names[3], uint32_t line,
                                 bool enters_with)
{
    struct dictionary *dictionary = &drain->transcoder.dictionary;
    return dictionary_located_frame(
        dictionary, dictionary_location(dictionary, names, line, enters_with), 0, 0);
}

uint32_t drain_stack(struct drain *drain, const uint32_t *frames, size_t count)
{
    uint32_t id = 0;
    for (size_t i = 0; i < count; i++)
        if (!(id = dictionary_stack(&drain->transcoder.dictionary, id, frames[i])))
            return dictionary_merged_stack(&drain->transcoder.dictionary, frames, count);
    return id;
}

void drain_schedule(struct drain *drain, uint64_t clock_ns, const struct event *event)
{
    if (!is_recording(drain))
        return;
    uint64_t time = clock_ns - LESSER(clock_ns, drain->info.start_monotonic_ns);
    struct event *place = ARRAY_ADD(&drain->scheduled);
    for (; place > drain->scheduled.items && place[-1].time > time; place--)
        *place = place[-1];
    *place = *event;
    place->time = time;
}

bool drain_wait(struct drain *drain, unsigned timeout_ms)
{
    _Atomic uint32_t *doorbell = &header_of(drain)->doorbell;
    uint32_t heard = drain->doorbell;
    long result = futex_wait(doorbell, heard, timeout_ms);
    drain->doorbell = *doorbell;
    return result != -ETIMEDOUT || drain->doorbell != heard;
}

void drain_ring(struct drain *drain)
{
    region_ring(&drain->transcoder.region);
}

uint32_t drain_reserve_process(struct drain *drain)
{
    return region_number_process(&drain->transcoder.region);
}

void drain_end_process(struct drain *drain, uint32_t process, enum process_ending ending,
                       unsigned status)
{
    *ARRAY_ADD(&drain->endings) = (struct ending){process, status, ending};
    drain_sweep(drain);
}

void drain_limit_definitions(struct drain *drain, size_t stacks)
{
    drain->transcoder.dictionary.limit = stacks;
}

bool drain_has_merged(const struct drain *drain)
{
    return drain->transcoder.dictionary.has_merged;
}

void drain_await_exit_of(struct drain *drain, uint32_t process)
{
    if (header_of(drain)->awaited_exit == process)
        return;
    header_of(drain)->awaited_exit = process;
    futex_wake_all(&header_of(drain)->awaited_exit);
}

void drain_repeat_definitions(struct drain *drain, void (*emit)(void *, const struct block *),
                              void *context)
{
    dictionary_emit_again(&drain->transcoder.dictionary, emit, context);
}

void drain_pause(struct drain *drain)
{
    // Flushed while the hooks still record, the trace ends at one moment for all threads.
    drain_flush(drain);
    drain->control = CONTROL_OPEN;
    drain_publish(drain);
}

void drain_resume(struct drain *drain)
{
    drain->control = CONTROL_OPEN;
    drain_flush(drain);
    start_time(drain);
    drain->control = recording_control(&drain->settings);
    drain_publish(drain);
}
