// What the samples say of each lane: its shares of running, queueing and sleep over time, and where
// the time of its longest spans went.
#pragma once

#include "tools/model/threads/history.h"
#include "tools/report/html/page.h"
#include "tools/report/html/timeline/strip.h"
#include "tools/report/threads/places.h"

// A zeroed one is empty.
struct lane_states {
    struct coverage shares[TIME_KINDS];
    struct history history;
    // Held back, since a sleep that began in it is seen only afterwards.
    struct thread_span last;
};

// The page has accounts of its own, so that it takes no room from those of the findings.
struct explanations {
    struct accounts accounts;
    uint64_t last_number, shortest_ns;
};

// `origin` is the window's start. Without `has_shares` only the explanations are fed.
struct state_feed {
    struct explanations *explanations;
    uint64_t origin;
    bool has_shares;
};

// A NULL span ends the lane.
void lane_states_add(struct lane_states *states, struct state_feed feed,
                     const struct thread_span *span);
void lane_states_note_sleep(struct lane_states *states, const struct thread_sleep *sleep);
// The member `states`, which is null for a thread that was never sampled.
void lane_states_write(struct json *json, const struct lane_states *states);
void lane_states_free(struct lane_states *states);

// Asks where a stretch's time went. Returns the answer's number, or 0 where it is too short.
uint64_t explanation_request(struct explanations *explanations, struct lane_states *states,
                             uint64_t start, uint64_t end, uint64_t period_ns);
// An item of an array: null, or what script/base/data.js describes.
void explanation_write(struct page *page, struct analysis *analysis,
                       const struct explanations *explanations, uint64_t number);
