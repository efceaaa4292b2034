// Decides when a flight recording takes a snapshot of its own accord.
//
// Each kind of reason has a rate limit of its own, so frequent long waits cannot hide a crash. A
// condition that lasts (a wait, an open zone, a large heap) fires once, when the limit allows.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "runtime/shared/wire/format.h"
#include "tools/collect/options.h"
#include "tools/trace/catalog.h"

enum trigger_kind { TRIGGER_WAIT, TRIGGER_ZONE, TRIGGER_HEAP, TRIGGER_API, TRIGGER_CRASH };

struct triggers;

// The caller adds the definitions to the catalog. It and the options must outlive the triggers.
struct triggers *triggers_create(const struct trigger_options *options, struct catalog *catalog,
                                 const struct recording_info *info);
void triggers_destroy(struct triggers *triggers);

void triggers_add(struct triggers *triggers, const struct block *events);
// Checks what is still going on. Every event before `time`, in the trace, must have been added.
void triggers_tick(struct triggers *triggers, uint64_t time);
// False if the rate limit or the cap holds it back.
bool triggers_fire(struct triggers *triggers, enum trigger_kind kind, uint64_t time);

// Takes a reason for which a snapshot is due: a word for its file's name. NULL if there is none.
const char *triggers_take(struct triggers *triggers);
// Whether the cap has held a snapshot back.
bool triggers_are_exhausted(const struct triggers *triggers);
