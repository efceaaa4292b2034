// What the API's entry points share. All of them are safe in a signal handler unless they say so.
#pragma once

#include <holdup/table.h>
#include <string.h>

#include "runtime/recorder.h"

// NULL where nothing is being recorded. Otherwise thread_leave follows.
ALWAYS_INLINE struct thread_state *api_enter(void)
{
    uint32_t control = session_control();
    return control & CONTROL_RECORDING ? thread_enter(control) : NULL;
}

// API_EMIT(thread, .type = ...)
#define API_EMIT(thread, ...) recorder_emit(thread, &(struct event){__VA_ARGS__})

// Enters as `thread`, which the fields may use for their ids; then emits and leaves.
#define API_RECORD(...)                            \
    do {                                           \
        struct thread_state *thread = api_enter(); \
        if (thread) {                              \
            API_EMIT(thread, __VA_ARGS__);         \
            thread_leave(thread);                  \
        }                                          \
    } while (0)

// Takes NULL, and HOLDUP_TERMINATED as the length.
static inline struct text api_text(const char *bytes, size_t length)
{
    if (!bytes)
        return (struct text){"", 0};
    return (struct text){bytes, length == HOLDUP_TERMINATED ? strnlen(bytes, MAX_TEXT_BYTES)
                                                            : LESSER(length, MAX_TEXT_BYTES)};
}

static inline struct text api_string(const char *string)
{
    return api_text(string, HOLDUP_TERMINATED);
}

static inline uint32_t api_name(struct thread_state *thread, const char *name)
{
    return recorder_name(thread, api_string(name));
}
