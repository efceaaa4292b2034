// What the ids in a trace's events stand for. It grows as blocks are read, and never shrinks.
// Every look-up accepts any id: one that is 0, or was lost to damage, gives an empty answer.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/wire/event.h"
#include "runtime/shared/wire/format.h"

// Damage leaves holes among the ids. Their number is capped, so that an array by id stays small.
enum { CATALOG_MAX_MISSING_IDS = 1 << 20 };

struct catalog_module {
    const char *path;
    struct text build_id; // Raw bytes; may be empty.
};

enum frame_kind {
    FRAME_MARKER,      // `offset` is a FRAME_OFFSET_ value, or 0 for an unknown id.
    FRAME_NATIVE,      // `offset` is the return address, as an ELF address in `module`.
    FRAME_GENERATED,   // `offset` is the return address, in the process that calls itself `pid`.
    FRAME_INTERPRETED, // A `location`, whose name is the function's qualified one, and whose
    // colour is 1 where the frame is entering a `with` statement.
};

struct catalog_frame {
    enum frame_kind kind;
    uint32_t module, pid;
    uint32_t location; // Also of generated code that was named while it ran.
    uint64_t offset;
};

struct catalog_stack {
    uint32_t outer; // The stack without its innermost frame: a lower id, or 0.
    uint32_t frame;
    uint32_t depth; // At most MAX_STACK_DEPTH + 1.
};

struct catalog_location {
    uint32_t name, function, file; // Names. A zone without a name goes by its function.
    uint32_t line, color;
};

struct catalog_counts {
    uint32_t names, modules, frames, stacks, locations; // The highest id of each.
};

struct catalog;

struct catalog *catalog_create(void);
void catalog_destroy(struct catalog *catalog);
// Takes a BLOCK_DEFINITIONS. Repeats are ignored. False if it is malformed or past a limit.
bool catalog_add(struct catalog *catalog, const struct block *block);

struct catalog_counts catalog_counts(const struct catalog *catalog);
// The highest id that a field of this kind may hold; UINT64_MAX where it holds no id.
uint64_t catalog_limit(const struct catalog *catalog, enum field_kind kind);
// Ends with a NUL, and stays in place as long as the catalog. So does a module's text.
const char *catalog_name(const struct catalog *catalog, uint64_t id);
struct catalog_module catalog_module(const struct catalog *catalog, uint64_t id);
struct catalog_frame catalog_frame(const struct catalog *catalog, uint64_t id);
struct catalog_stack catalog_stack(const struct catalog *catalog, uint64_t id);
struct catalog_location catalog_location(const struct catalog *catalog, uint64_t id);
