// Words for the one-byte detail of an event, whose meaning depends on its type.
#pragma once

#include "runtime/shared/wire/event.h"

struct detail_words {
    char text[64];
};

// "calloc", "rwlock,shared" and so on; the number where it has no name; empty where it says
// nothing.
struct detail_words event_detail_words(const struct event *event);
