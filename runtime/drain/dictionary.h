// Gives each distinct name, module, frame, stack and location its id in the trace, and keeps the
// records that define them. A zeroed dictionary is empty.
#pragma once

#include "runtime/base/map.h"
#include "runtime/wire/format.h"

struct dictionary {
    struct map ids[DEFINE_LOCATION + 1];
    struct buffer records;
    struct buffer body;
    size_t emitted;
};

typedef void block_receiver(void *context, const struct block *block);

// 0 for an empty name.
uint32_t dictionary_name(struct dictionary *dictionary, struct text name);
uint32_t dictionary_module(struct dictionary *dictionary, struct text path, struct text build_id);
uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t outer, uint32_t module,
                          uint64_t offset);
uint32_t dictionary_location(struct dictionary *dictionary, const struct text names[3],
                             uint32_t line, uint32_t color);

void dictionary_emit_new(struct dictionary *dictionary, block_receiver *emit, void *context);
void dictionary_emit_again(const struct dictionary *dictionary, block_receiver *emit,
                           void *context);
void dictionary_free(struct dictionary *dictionary);
