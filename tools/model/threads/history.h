// A thread's latest spans, kept to tell afterwards where the time of a hold, a wait or a zone went.
#pragma once

#include "tools/model/threads/threads.h"

struct claim {
    uint64_t start, end, key;
};

// Zeroed ones are empty.
struct history {
    ARRAY(struct thread_span) spans;
    ARRAY(struct claim) claims; // Their rest lies after the last span.
};

struct accounts {
    KEYED(struct activity) by_key;
};

void history_add(struct history *history, struct accounts *accounts,
                 const struct thread_span *span);
void history_claim(struct history *history, struct accounts *accounts, struct claim claim);
void history_free(struct history *history);
void accounts_free(struct accounts *accounts);

// The part between two times.
struct thread_span span_within(const struct thread_span *span, uint64_t start, uint64_t end);
