// A trace says in a text which fields each of its events has. With that, a reader skips the events
// and fields that it does not know, and gives 0 for those that the trace lacks. Never for a hook.
#pragma once

#include <stdbool.h>

#include "runtime/shared/wire/event.h"

enum { SCHEMA_MAX_FIELDS = 32, SCHEMA_UNKNOWN_FIELD = 255 };

struct stored_layout {
    bool differs; // From the event table's. Only then does the rest count.
    bool exists, is_known;
    uint8_t field_count;
    struct {
        uint8_t kind;
        uint8_t place; // In the event's `fields`, or SCHEMA_UNKNOWN_FIELD.
    } fields[SCHEMA_MAX_FIELDS];
};

// A zeroed schema is that of the event table.
struct schema {
    struct stored_layout layouts[EVENT_TYPE_LIMIT];
};

extern const char schema_of_event_table[];
extern const char schema_of_format_1[];

// Accepts any bytes. False if they are malformed, which leaves the schema zeroed.
bool schema_parse(struct schema *schema, struct text text);
