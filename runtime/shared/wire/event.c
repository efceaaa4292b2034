#include "runtime/shared/wire/event.h"

#define DESCRIBE_FIELD(kind, name) {#name, FIELD_##kind},
#define DESCRIBE_EVENT(code, type, member, detail, fields)                                         \
    [code] = {#member,                                                                             \
              WORDS_OF_##detail,                                                                   \
              sizeof((struct field_description[]){fields{0}}) / sizeof(struct field_description) - \
                  1,                                                                               \
              {fields{0}}},

const struct event_description event_descriptions[EVENT_TYPE_LIMIT] = {
    EVENT_TABLE(DESCRIBE_EVENT, DESCRIBE_FIELD)};
