#include "runtime/api/flight/names.h"

#include <string.h>

#include "runtime/api/flight/packed.h"
#include "runtime/shared/base/record_ring.h"

// Stacks leave a quarter of the buffer to names. Compacting must gain enough to be worth its time.
enum { RESERVE_DIVISOR = 4, COMPACTION_DIVISOR = 64 };

// The events that stand until another about the same subject, and those that end or change them.
static const bool outlasts_the_ring[UINT8_MAX + 1] = {
    [EVENT_PROCESS_START] = true, [EVENT_ALLOCATOR] = true,       [EVENT_NOTICE] = true,
    [EVENT_MODULE_MAP] = true,    [EVENT_MODULE_UNMAP] = true,    [EVENT_THREAD_NAME] = true,
    [EVENT_THREAD_END] = true,    [EVENT_LOCK_NAME] = true,       [EVENT_LOCK_RESET] = true,
    [EVENT_FIBER_NAME] = true,    [EVENT_FIBER_HINT] = true,      [EVENT_FIBER_END] = true,
    [EVENT_GPU_CONTEXT] = true,   [EVENT_GPU_CALIBRATION] = true, [EVENT_PLOT_CONFIG] = true,
    [EVENT_APP_INFO] = true,      [EVENT_THREAD_PROCESS] = true,  [EVENT_CPU_TOPOLOGY] = true,
};

static uint64_t subject(unsigned type, unsigned detail, uint64_t value)
{
    return hash_combine(hash_word(type << 8 | detail), value);
}

static uint64_t subject_of(const struct event *event, struct text text)
{
    switch (event->type) {
    case EVENT_THREAD_NAME:
        return subject(event->type, event->detail, event->thread_name.tid);
    case EVENT_MODULE_MAP:
        return subject(event->type, 0, event->module_map.start);
    case EVENT_LOCK_NAME:
        return subject(event->type, 0, event->lock_name.lock);
    case EVENT_APP_INFO:
    case EVENT_NOTICE:
        return subject(event->type, 0, hash_bytes(0, text.bytes, text.length));
    default:
        return subject(event->type, 0, event->fields[0]);
    }
}

static void compact(struct flight_names *names)
{
    struct cursor records = cursor_over(names->bytes, names->used), body;
    struct text text;
    uint64_t tag;
    names->used = names->obsolete = 0;
    for (const uint8_t *start = records.next; cursor_record(&records, &tag, &body);
         start = records.next) {
        if (tag == NAMES_TAG_OBSOLETE)
            continue;
        if (tag == NAMES_TAG_EVENT) {
            struct event event = packed_read(body, &text);
            map_put(&names->offsets, subject_of(&event, text), names->used + 1);
        }
        memmove(names->bytes + names->used, start, (size_t)(records.next - start));
        names->used += (size_t)(records.next - start);
    }
}

// Returns the record's offset plus one, or 0 where it would leave less than `reserve` free.
static size_t add_record(struct flight_names *names, uint8_t tag, struct cursor body,
                         size_t reserve)
{
    size_t size = (size_t)(body.end - body.next), needed = 1 + record_ring_cost(size) + reserve;
    if (needed > names->capacity - names->used &&
        names->obsolete > names->capacity / COMPACTION_DIVISOR)
        compact(names);
    if (needed > names->capacity - names->used)
        return 0;
    size_t offset = names->used;
    names->bytes[offset] = tag;
    memcpy(number_write(names->bytes + offset + 1, size), body.next, size);
    names->used += needed - reserve;
    return offset + 1;
}

void flight_names_define(struct flight_names *names, const struct block *definitions)
{
    struct cursor records = cursor_over(definitions->bytes, definitions->size), body;
    uint64_t tag;
    while (!names->lacks_definitions && cursor_record(&records, &tag, &body)) {
        if (tag != DEFINE_FRAME && tag != DEFINE_STACK)
            names->lacks_definitions = !add_record(names, (uint8_t)tag, body, 0);
        else if (!names->lacks_stacks)
            names->lacks_stacks =
                !add_record(names, (uint8_t)tag, body, names->capacity / RESERVE_DIVISOR);
    }
}

// Returns the packed event that stood for the subject, which is empty where none did.
static struct cursor withdraw(struct flight_names *names, uint64_t key)
{
    struct cursor body = {0};
    uint64_t tag, offset = map_remove(&names->offsets, key);
    if (!offset)
        return body;
    uint8_t *start = names->bytes + offset - 1;
    struct cursor record = {start, names->bytes + names->used, false};
    cursor_record(&record, &tag, &body);
    names->obsolete += (size_t)(record.next - start);
    *start = NAMES_TAG_OBSOLETE;
    return body;
}

static void keep(struct flight_names *names, uint64_t key, const struct buffer *packed)
{
    withdraw(names, key);
    size_t offset = add_record(names, NAMES_TAG_EVENT, cursor_over(packed->bytes, packed->size), 0);
    if (offset)
        map_put(&names->offsets, key, offset);
    else
        names->lacks_events = true;
}

static void calibrate(struct flight_names *names, const struct event *event, uint64_t origin_ns)
{
    uint64_t key = subject(EVENT_GPU_CONTEXT, 0, event->gpu_calibration.context);
    uint64_t clock_ns = event->gpu_calibration.clock_ns;
    struct cursor packed = withdraw(names, key);
    struct text text;
    if (!packed.next)
        return;
    struct event context = packed_read(packed, &text);
    context.time = clock_ns ? clock_ns - origin_ns : event->time;
    context.gpu_context.gpu_time = event->gpu_calibration.gpu_time;
    packed_write(&names->scratch, &context);
    keep(names, key, &names->scratch);
}

void flight_names_inherit(struct flight_names *names, const struct buffer *packed,
                          uint64_t origin_ns)
{
    if (!packed->size || !outlasts_the_ring[packed->bytes[0]])
        return;
    struct text text;
    struct event event = packed_read(cursor_over(packed->bytes, packed->size), &text);
    switch (event.type) {
    case EVENT_THREAD_END:
        withdraw(names, subject(EVENT_THREAD_NAME, NAME_FROM_SYSTEM, event.thread));
        withdraw(names, subject(EVENT_THREAD_NAME, NAME_FROM_API, event.thread));
        break;
    case EVENT_MODULE_UNMAP:
        withdraw(names, subject(EVENT_MODULE_MAP, 0, event.module_unmap.start));
        break;
    case EVENT_LOCK_RESET:
        withdraw(names, subject(EVENT_LOCK_NAME, 0, event.lock_reset.lock));
        break;
    case EVENT_FIBER_END:
        withdraw(names, subject(EVENT_FIBER_NAME, 0, event.fiber_end.fiber));
        withdraw(names, subject(EVENT_FIBER_HINT, 0, event.fiber_end.fiber));
        break;
    case EVENT_GPU_CALIBRATION:
        calibrate(names, &event, origin_ns);
        break;
    default:
        keep(names, subject_of(&event, text), packed);
    }
}

void flight_names_end_recording(struct flight_names *names)
{
    map_free(&names->offsets);
    buffer_free(&names->scratch);
}
