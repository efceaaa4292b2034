// An event in memory, and its description for code that treats all events alike. Safe in a hook.
#pragma once

#include <stdint.h>

#include "runtime/shared/base/buffer.h"
#include "runtime/shared/wire/event_table.h"

enum { EVENT_TYPE_LIMIT = 120 };

// STACK, NAME, LOCATION and MODULE fields hold the id of a definition, or 0 for none. An event has
// at most one ADDRESS or TEXT, as its last field. Names are kept for the whole recording, so
// whatever differs from one request to the next is a TEXT.
enum field_kind {
    FIELD_NUMBER,
    FIELD_SIGNED,
    FIELD_REAL,
    FIELD_ADDRESS,
    FIELD_STACK,
    FIELD_NAME,
    FIELD_LOCATION,
    FIELD_MODULE,
    FIELD_TEXT,
};

#define FIELD_TYPE_NUMBER uint64_t
#define FIELD_TYPE_SIGNED int64_t
#define FIELD_TYPE_REAL double
#define FIELD_TYPE_ADDRESS uint64_t
#define FIELD_TYPE_STACK uint64_t
#define FIELD_TYPE_NAME uint64_t
#define FIELD_TYPE_LOCATION uint64_t
#define FIELD_TYPE_MODULE uint64_t
#define FIELD_TYPE_TEXT const struct text *

#define EVENT_IGNORE_FIELD(kind, name)
#define EVENT_DECLARE_TYPE(code, type, member, detail, fields) EVENT_##type = (code),
enum event_type { EVENT_TABLE(EVENT_DECLARE_TYPE, EVENT_IGNORE_FIELD) };

#define EVENT_DECLARE_FIELD(kind, name) FIELD_TYPE_##kind name;
#define EVENT_DECLARE_MEMBER(code, type, member, detail, fields) \
    struct {                                                     \
        fields                                                   \
    }(member);

// The widest event sets the size of all. Up to five fields, an event fills one cache line.
enum {
    EVENT_MAX_FIELDS =
        sizeof(union {EVENT_TABLE(EVENT_DECLARE_MEMBER, EVENT_DECLARE_FIELD)}) / sizeof(uint64_t),
};

struct event {
    uint64_t time;    // Nanoseconds from the start of the trace.
    uint32_t process; // A program image, numbered from 1; 0 for the recording as a whole.
    uint32_t thread;  // The tid as the process knows it; 0 in what the collector adds.
    uint8_t type;
    uint8_t detail;
    union {
        uint64_t fields[EVENT_MAX_FIELDS];
        EVENT_TABLE(EVENT_DECLARE_MEMBER, EVENT_DECLARE_FIELD)
    };
};

struct field_description {
    const char *name; // NULL after the last field.
    enum field_kind kind;
};

struct event_description {
    const char *name; // NULL where no event has this code.
    const char *detail_words;
    unsigned field_count;
    struct field_description fields[EVENT_MAX_FIELDS + 1];
};

extern const struct event_description event_descriptions[EVENT_TYPE_LIMIT];

// The same facts as constants, so that code inlined for one type loses its loops and tests.
#define EVENT_LIST_KIND(kind, name) FIELD_##kind,
#define EVENT_LIST_KINDS(code, type, member, detail, fields) [code] = {fields 0},
#define EVENT_LIST_COUNT(code, type, member, detail, fields) \
    [code] = sizeof((uint8_t[]){fields 0}) - 1,
static const uint8_t event_field_kinds[EVENT_TYPE_LIMIT][EVENT_MAX_FIELDS + 1] = {
    EVENT_TABLE(EVENT_LIST_KINDS, EVENT_LIST_KIND)};
static const uint8_t event_field_counts[EVENT_TYPE_LIMIT] = {
    EVENT_TABLE(EVENT_LIST_COUNT, EVENT_LIST_KIND)};

// The types that make up nearly all of a busy trace, and so get such code.
#define FREQUENT_EVENTS(EACH) \
    EACH(EVENT_ALLOC)         \
    EACH(EVENT_FREE)          \
    EACH(EVENT_LOCK_ACQUIRE) EACH(EVENT_LOCK_RELEASE) EACH(EVENT_ZONE_BEGIN) EACH(EVENT_ZONE_END)

enum { FREQUENT_MAX_FIELDS = 3 };

static inline const struct text *event_text(const struct event *event, unsigned field)
{
    const struct text *text;
    __builtin_memcpy(&text, &event->fields[field], sizeof event->fields[field]);
    return text;
}
