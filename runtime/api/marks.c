#include "runtime/api/marks.h"

#include <errno.h>
#include <stdio.h>

#include "runtime/api/facts.h"
#include "runtime/pages.h"

enum { FORMAT_STACK_BYTES = 256, NAMED_FIBER_SLOTS = 4096 };

_Static_assert(HOLDUP_EDGE_START == (int)FRAME_START && HOLDUP_EDGE_END == (int)FRAME_END &&
                   HOLDUP_PLOT_STEPPED == (int)PLOT_STEPPED &&
                   HOLDUP_PLOT_FILLED == (int)PLOT_FILLED,
               "these pass through as they are");

static pthread_key_t named_thread_key;
static bool has_named_thread_key;
// Spares a fiber that brings its name to every switch the look-up among the facts.
static _Atomic uint64_t named_fibers[NAMED_FIBER_SLOTS];

int api_is_recording(void)
{
    return (session_control() & CONTROL_RECORDING) != 0;
}

static void forget_thread_name(void *tid)
{
    facts_forget(EVENT_THREAD_NAME, (uintptr_t)tid);
}

static void create_named_thread_key(void)
{
    has_named_thread_key = pthread_key_create(&named_thread_key, forget_thread_name) == 0;
}

static void name_thread(struct text name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uintptr_t tid = thread_tid(pthread_self());
    int saved_errno = errno;
    facts_state(&(struct fact){EVENT_THREAD_NAME, tid, .name = name});
    struct silence before = thread_silence();
    pthread_once(&once, create_named_thread_key);
    if (!has_named_thread_key || pthread_setspecific(named_thread_key, (void *)tid) != 0)
        forget_thread_name((void *)tid);
    thread_unsilence(before);
    errno = saved_errno;
}

static uint64_t subject_of(struct text text)
{
    return hash_bytes(0, text.bytes, text.length);
}

void api_record_text(unsigned use, const char *bytes, size_t length, uint32_t color, unsigned flags)
{
    if (use != HOLDUP_TEXT_APP_INFO && use != HOLDUP_TEXT_THREAD_NAME && !api_is_recording())
        return;
    struct text text = api_text(bytes, length);
    if (use == HOLDUP_TEXT_ZONE)
        API_RECORD(.type = EVENT_ZONE_TEXT, .zone_text = {&text});
    else if (use == HOLDUP_TEXT_ZONE_NAME)
        API_RECORD(.type = EVENT_ZONE_NAME, .zone_name = {recorder_name(thread, text)});
    else if (use == HOLDUP_TEXT_MESSAGE)
        API_RECORD(.type = EVENT_MESSAGE,
                   .message = {flags & HOLDUP_WITH_STACK ? recorder_stack(thread, CALLER) : 0,
                               color, &text});
    else if (use == HOLDUP_TEXT_SNAPSHOT_REASON)
        API_RECORD(.type = EVENT_SNAPSHOT_REQUEST, .snapshot_request = {&text});
    else if (use == HOLDUP_TEXT_APP_INFO)
        facts_state_once(&(struct fact){EVENT_APP_INFO, subject_of(text), .name = text});
    else if (use == HOLDUP_TEXT_THREAD_NAME)
        name_thread(text);
}

// What printf allocates is not the program's doing. It gets the caller's errno, for %m.
static PRINTF_LIKE(3, 0) size_t
    format_into(char *bytes, size_t size, const char *format, va_list arguments)
{
    int saved_errno = errno;
    va_list copy;
    va_copy(copy, arguments);
    bool was_in_allocator = this_thread.in_allocator;
    this_thread.in_allocator = true;
    int length = vsnprintf(bytes, size, format, copy);
    this_thread.in_allocator = was_in_allocator;
    va_end(copy);
    errno = saved_errno;
    return (size_t)GREATER(length, 0);
}

void api_format(unsigned use, const char *format, va_list arguments)
{
    if (!format || !api_is_recording())
        return;
    char small[FORMAT_STACK_BYTES];
    size_t length = format_into(small, sizeof small, format, arguments);
    length = LESSER(length, MAX_TEXT_BYTES);
    char *large = length >= sizeof small ? pages_map(length + 1) : NULL;
    if (!large) {
        api_record_text(use, small, LESSER(length, sizeof small - 1), 0, 0);
        return;
    }
    format_into(large, length + 1, format, arguments);
    api_record_text(use, large, length, 0, 0);
    pages_unmap(large, length + 1);
}

void api_frame(const char *set, unsigned edge)
{
    API_RECORD(.type = EVENT_FRAME, .detail = (uint8_t)edge, .frame = {api_name(thread, set)});
}

void api_plot_real(const char *name, double value)
{
    API_RECORD(.type = EVENT_PLOT_REAL, .plot_real = {api_name(thread, name), value});
}

void api_plot_integer(const char *name, int64_t value)
{
    API_RECORD(.type = EVENT_PLOT_INTEGER, .plot_integer = {api_name(thread, name), value});
}

void api_plot_configure(const char *name, const char *unit, unsigned style, uint32_t color)
{
    struct text text = api_string(name);
    facts_state(&(struct fact){
        EVENT_PLOT_CONFIG, subject_of(text), text, api_string(unit), {style, color}});
}

void api_pool_alloc(uintptr_t address, size_t size, const char *pool)
{
    API_RECORD(.type = EVENT_POOL_ALLOC, .pool_alloc = {recorder_stack(thread, CALLER),
                                                        api_name(thread, pool), size, address});
}

void api_pool_free(uintptr_t address, size_t size, const char *pool)
{
    API_RECORD(.type = EVENT_POOL_FREE, .pool_free = {recorder_stack(thread, CALLER),
                                                      api_name(thread, pool), size, address});
}

void api_pool_drop(const char *pool)
{
    API_RECORD(.type = EVENT_POOL_DROP, .pool_drop = {api_name(thread, pool)});
}

void api_pool_free_to_resize(uintptr_t address, size_t size, const char *pool)
{
    API_RECORD(.type = EVENT_POOL_FREE, .detail = FREE_BY_REALLOC,
               .pool_free = {recorder_stack(thread, CALLER), api_name(thread, pool), size,
                             address});
}

void api_pool_resize_failed(uintptr_t address, size_t size, const char *pool)
{
    API_RECORD(.type = EVENT_POOL_ALLOC, .detail = POOL_RESTORED,
               .pool_alloc = {recorder_stack(thread, CALLER), api_name(thread, pool), size,
                              address});
}

uint64_t api_fiber_create(const char *name)
{
    static _Atomic uint64_t last_fiber;
    uint64_t fiber = ++last_fiber;
    api_fiber_name(fiber, name);
    return fiber;
}

void api_fiber_name(uint64_t fiber, const char *name)
{
    if (fiber)
        facts_state(&(struct fact){EVENT_FIBER_NAME, fiber, .name = api_string(name)});
}

void api_fiber_hint(uint64_t fiber, int64_t group)
{
    if (fiber)
        facts_state(&(struct fact){EVENT_FIBER_HINT, fiber, .numbers = {(uint64_t)group}});
}

static _Atomic uint64_t *named_slot(uint64_t fiber)
{
    return &named_fibers[hash_word(fiber) % NAMED_FIBER_SLOTS];
}

void api_fiber_enter(uint64_t fiber, const char *name)
{
    if (!fiber || !api_is_recording())
        return;
    if (name && *named_slot(fiber) != fiber) {
        facts_state_once(&(struct fact){EVENT_FIBER_NAME, fiber, .name = api_string(name)});
        *named_slot(fiber) = fiber;
    }
    API_RECORD(.type = EVENT_FIBER_ENTER, .fiber_enter = {fiber});
}

void api_fiber_leave(void)
{
    API_RECORD(.type = EVENT_FIBER_LEAVE);
}

void api_fiber_destroy(uint64_t fiber)
{
    uint64_t named = fiber;
    if (!fiber)
        return;
    atomic_compare_exchange_strong(named_slot(fiber), &named, 0);
    facts_forget(EVENT_FIBER_NAME, fiber);
    facts_forget(EVENT_FIBER_HINT, fiber);
    API_RECORD(.type = EVENT_FIBER_END, .fiber_end = {fiber});
}
