// Cuts a block of events into smaller ones, for a ring that would otherwise hold too few.
#pragma once

#include <stddef.h>

#include "runtime/shared/wire/format.h"

// Emits the same events and the same span of time. Each piece has about `piece_bytes`, unless it
// is one event.
void split_block(const struct block *block, size_t piece_bytes,
                 void (*emit)(void *context, const struct block *piece), void *context);
