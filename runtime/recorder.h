// Records events. Safe in a hook and in a signal handler; leaves errno alone.
//
//     uint32_t control = session_control();
//     struct thread_state *thread = control & CONTROL_RECORDING ? thread_enter(control) : NULL;
//     if (thread) {
//         uint32_t stack = recorder_stack(thread, CALLER);
//         recorder_emit(thread, &(struct event){.type = EVENT_ZONE_STACK, .zone_stack = {stack}});
//         thread_leave(thread);
//     }
//
// An id is good only for that state, and only until thread_leave. It is 0 after a loss.
#pragma once

#include "runtime/modules.h"
#include "runtime/shared/base/hash.h"
#include "runtime/shared/wire/clock.h"
#include "runtime/shared/wire/format.h"
#include "runtime/stacks.h"
#include "runtime/thread.h"

ALWAYS_INLINE enum urgency event_urgency(unsigned type)
{
    bool closes = type == EVENT_FREE || type == EVENT_FREE_SUSPECT || type == EVENT_POOL_FREE ||
                  type == EVENT_UNMAP || type == EVENT_JOINABLE || type == EVENT_LOCK_RELEASE ||
                  type == EVENT_LOCK_WAIT_END || type == EVENT_WAIT_END ||
                  type == EVENT_REALLOC_FAILED || type == EVENT_ZONE_END || type == EVENT_EXIT;
    return closes ? RECORD_ESSENTIAL : RECORD_ORDINARY;
}

// Takes the type, the detail and the fields, and adds the time. A text is cut at MAX_TEXT_BYTES.
ALWAYS_INLINE void recorder_emit(struct thread_state *thread, const struct event *event)
{
    struct writer *writer = &thread->writer;
    unsigned count = event_field_counts[event->type];
    bool has_room = true;
    if (count && event_field_kinds[event->type][count - 1] == FIELD_TEXT) {
        const struct text *text = event_text(event, count - 1);
        has_room = writer_put_bytes(
            writer, (struct text){text->bytes, LESSER(text->length, MAX_TEXT_BYTES)}, true);
    }
    uint64_t *record =
        has_room ? writer_reserve(writer, 1 + count, event_urgency(event->type)) : NULL;
    if (UNLIKELY(!record)) {
        writer_count_drop(writer->session, LOSS_POOL_FULL);
        return;
    }
#pragma GCC unroll 5
    for (unsigned i = 0; i < count; i++)
        record[1 + i] = event->fields[i];
    record[0] = record_head(event->type, event->detail, clock_ticks(thread->use_counter));
    writer_commit(writer, 1 + count);
}

ALWAYS_INLINE void recorder_emit_alone(uint32_t control, const struct event *event)
{
    struct thread_state *thread = control & CONTROL_RECORDING ? thread_enter(control) : NULL;
    if (LIKELY(thread)) {
        recorder_emit(thread, event);
        thread_leave(thread);
    }
}

// The common case of an event with one field, and no call in it, so that a hook needs no frame.
// False, with nothing done, wherever recorder_emit_alone has more to do.
ALWAYS_INLINE bool recorder_try_emit(uint32_t control, enum event_type type, uint64_t field)
{
    struct thread_state *thread = thread_try_enter(control);
    if (UNLIKELY(!thread))
        return false;
    bool is_common = writer_has_room(&thread->writer, 2) && thread->use_counter;
    if (LIKELY(is_common)) {
        uint64_t *record = writer_next(&thread->writer);
        record[1] = field;
        record[0] = record_head(type, 0, clock_ticks(true));
        writer_commit(&thread->writer, 2);
    }
    thread_leave(thread);
    return is_common;
}

// Enters, emits and leaves, for an event without ids: RECORD_EVENT(control, .type = ...).
#define RECORD_EVENT(control, ...) recorder_emit_alone(control, &(struct event){__VA_ARGS__})

// For the parts of the recorder: makes room for one more id, and then gives it to the definition
// whose bytes are pending.
void recorder_make_room_for_id(struct thread_state *thread);
uint32_t recorder_define(struct thread_state *thread, enum record_type type, uint64_t key,
                         const uint64_t *words, size_t count);

// 0 for an empty name.
uint32_t recorder_name(struct thread_state *thread, struct text name);

struct location_text {
    struct text name, function, file;
    uint32_t line, color;
};

// The id of a location that never changes, by the address that stands for it; 0 if it is not
// defined yet.
ALWAYS_INLINE uint32_t recorder_known_location(struct thread_state *thread, const void *address)
{
    return id_table_find(&thread->ids, hash_word((uintptr_t)address));
}

// With no `address`, the location goes by its contents.
uint32_t recorder_location(struct thread_state *thread, const void *address,
                           const struct location_text *location);

// For a key that the stream's ids lack.
uint32_t recorder_define_location(struct thread_state *thread, uint64_t key,
                                  const struct location_text *location);

// Defines the module and says where it lies, unless the stream knows. 0 for NULL.
uint32_t recorder_module(struct thread_state *thread, const struct module *module);
// For a module that has been unloaded.
void recorder_forget_module(const struct module *module);

// Runs once per process and recording, in its first hook. `announce` is for the API, which then
// repeats the names that it was given earlier.
void recorder_announce_process(struct thread_state *thread);
void recorder_on_announce(void (*announce)(struct thread_state *thread));
