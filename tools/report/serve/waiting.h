// The part of /metrics about waits for locks, and stalls.
//
// The verdict on a site, idle or stalled, can change as its signs add up. So the totals grow by
// what each site has gained since the answer before, and never take in or give up its whole past.
#pragma once

#include "tools/report/locks/rows.h"
#include "tools/report/serve/prometheus.h"
#include "tools/report/waits/verdicts.h"

// The sites of one stack and kind. Their ids will not do as keys: finishing a model adds sites, so
// an id can stand for another site in the next answer.
struct wait_place {
    uint64_t key; // Its low half is the stack.
    uint64_t count, wait_ns, heaviest_ns;
    enum wait_sign sign; // Of the heaviest site.
};

typedef KEYED(struct wait_place) wait_places;

struct ended_waits {
    struct buckets of_locks;
    KEYED(struct buckets) of_places; // On other objects.
};

wait_places waiting_places(const struct lock_rows *rows);
// Before the model finishes, which ends the waits that are open.
struct ended_waits waiting_write_unfinished(struct answering *answering);
// Frees `ended`.
void waiting_write_totals(struct answering *answering, const struct lock_rows *rows,
                          struct ended_waits *ended);
