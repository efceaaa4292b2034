// Gives each distinct name, module, frame, stack and location its id in the trace, and keeps the
// records that define them. A zeroed dictionary is empty.
#pragma once

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/map.h"
#include "runtime/shared/wire/format.h"

struct first_callee {
    uint32_t frame, stack;
};

struct dictionary {
    struct map ids[DEFINE_LOCATION + 1];
    uint32_t counts[DEFINE_LOCATION + 1];
    // By stack: the first one that was built on it, which is then not in `ids`. Most stacks have no
    // second, and this is read and written nearly in order.
    ARRAY(struct first_callee) first_callees;
    struct map builds; // From the hash of a build id to its first module.
    struct buffer records;
    struct buffer body;
    size_t emitted, text_bytes;
    // Where it is not 0, further definitions are merged once there are about this many stacks, or a
    // quarter as many of another kind.
    size_t limit;
    bool has_merged;
};

typedef void block_receiver(void *context, const struct block *block);

// 0 for an empty name.
uint32_t dictionary_name(struct dictionary *dictionary, struct text name);
uint32_t dictionary_module(struct dictionary *dictionary, struct text path, struct text build_id);
// 0 where no module has this build id.
uint32_t dictionary_module_of_build(const struct dictionary *dictionary, struct text build_id);
// Code in no module is one process's own: `pid` is as that process sees it.
uint32_t dictionary_frame(struct dictionary *dictionary, uint32_t module, uint64_t offset,
                          uint32_t pid);
// The last two are 0 for an interpreted frame, and say where a generated one is.
uint32_t dictionary_located_frame(struct dictionary *dictionary, uint32_t location,
                                  uint64_t address, uint32_t pid);
// 0 past the limit, unless the stack is known. Then use the next one, with all of its frames.
uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t outer, uint32_t frame);
uint32_t dictionary_merged_stack(struct dictionary *dictionary, const uint32_t *frames,
                                 size_t count);
uint32_t dictionary_location(struct dictionary *dictionary, const struct text names[3],
                             uint32_t line, uint32_t color);

void dictionary_emit_new(struct dictionary *dictionary, block_receiver *emit, void *context);
void dictionary_emit_again(const struct dictionary *dictionary, block_receiver *emit,
                           void *context);
void dictionary_free(struct dictionary *dictionary);
