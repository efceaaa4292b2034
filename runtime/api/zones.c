// An open zone is the key of its location, which is its address or else a hash of its contents.
// The id cannot be kept instead: a fiber's zone may end on a thread that has other ids.
#include "runtime/api/zones.h"

static COLD uint32_t define_static(struct thread_state *thread,
                                   const struct holdup_location *location)
{
    if (!location)
        return 0;
    struct location_text text = {api_string(location->name), api_string(location->function),
                                 api_string(location->file), location->line, location->color};
    return recorder_location(thread, location, &text);
}

uint32_t api_static_location(struct thread_state *thread, const struct holdup_location *location)
{
    uint32_t id = recorder_known_location(thread, location);
    return LIKELY(id) ? id : define_static(thread, location);
}

// Returns the key, whose top bit keeps it apart from every address.
static uint64_t define_sized(struct thread_state *thread, const struct holdup_sized_location *sized)
{
    if (!sized)
        return 0;
    struct location_text text = {api_text(sized->name, sized->name_length),
                                 api_text(sized->function, sized->function_length),
                                 api_text(sized->file, sized->file_length), sized->line,
                                 sized->color};
    uint64_t key =
        hash_bytes((uint64_t)text.line << 32 | text.color, text.name.bytes, text.name.length);
    key = hash_bytes(key, text.function.bytes, text.function.length);
    key = hash_bytes(key, text.file.bytes, text.file.length) | UINT64_C(1) << 63;
    recorder_location(thread, (const void *)(uintptr_t)key, &text);
    return key;
}

ALWAYS_INLINE uint32_t id_of_key(struct thread_state *thread, uint64_t key)
{
    return recorder_known_location(thread, (const void *)(uintptr_t)key);
}

uint32_t api_sized_location(struct thread_state *thread,
                            const struct holdup_sized_location *location)
{
    return id_of_key(thread, define_sized(thread, location));
}

// Differs in each recording and in each forked child, to neither of which an older zone belongs.
ALWAYS_INLINE uint64_t recording_of(const struct thread_state *thread)
{
    return (uint64_t)thread->writer.session->process << 32 | (uint32_t)thread->stamp;
}

// Leaves the thread's state.
ALWAYS_INLINE struct holdup_zone begin(struct thread_state *thread, uint64_t key, uint32_t location,
                                       unsigned flags, struct caller caller)
{
    struct holdup_zone zone = {location ? key : 0, recording_of(thread)};
    // Taken first, so that the zone's time does not include it.
    uint32_t stack = UNLIKELY(flags & HOLDUP_WITH_STACK) ? recorder_stack(thread, caller) : 0;
    if (LIKELY(location))
        API_EMIT(thread, .type = EVENT_ZONE_BEGIN, .zone_begin = {location});
    else
        writer_count_drop(thread->writer.session, LOSS_POOL_FULL);
    if (UNLIKELY(stack && location))
        API_EMIT(thread, .type = EVENT_ZONE_STACK, .zone_stack = {stack});
    thread_leave(thread);
    return zone;
}

static NOINLINE struct holdup_zone begin_slowly(struct thread_state *thread,
                                                const struct holdup_location *location,
                                                unsigned flags, struct caller caller)
{
    return begin(thread, (uintptr_t)location, api_static_location(thread, location), flags, caller);
}

struct holdup_zone api_zone_begin(const struct holdup_location *location, unsigned flags)
{
    struct thread_state *thread = api_enter();
    if (!thread)
        return (struct holdup_zone){0};
    uint32_t id = recorder_known_location(thread, location);
    if (UNLIKELY(!id || flags))
        return begin_slowly(thread, location, flags, CALLER);
    return begin(thread, (uintptr_t)location, id, 0, (struct caller){0});
}

struct holdup_zone api_zone_begin_sized(const struct holdup_sized_location *location,
                                        unsigned flags)
{
    struct thread_state *thread = api_enter();
    if (!thread)
        return (struct holdup_zone){0};
    uint64_t key = define_sized(thread, location);
    return begin(thread, key, id_of_key(thread, key), flags, CALLER);
}

uint64_t api_locate(const struct holdup_sized_location *location)
{
    struct thread_state *thread = api_enter();
    if (!thread)
        return 0;
    uint64_t key = define_sized(thread, location);
    thread_leave(thread);
    return key;
}

struct holdup_zone api_zone_begin_located(uint64_t located, unsigned flags)
{
    struct thread_state *thread = located ? api_enter() : NULL;
    if (!thread)
        return (struct holdup_zone){0};
    return begin(thread, located, id_of_key(thread, located), flags, CALLER);
}

// Where this thread does not know the key, location 0 ends the innermost zone.
void api_zone_end(struct holdup_zone zone)
{
    struct thread_state *thread = api_enter();
    if (!thread)
        return;
    if (LIKELY(zone.recording == recording_of(thread)))
        API_EMIT(thread, .type = EVENT_ZONE_END, .zone_end = {id_of_key(thread, zone.id)});
    thread_leave(thread);
}

void api_zone_value(uint64_t value)
{
    API_RECORD(.type = EVENT_ZONE_VALUE, .zone_value = {value});
}

void api_zone_color(uint32_t color)
{
    API_RECORD(.type = EVENT_ZONE_COLOR, .zone_color = {color});
}
