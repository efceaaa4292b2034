// Finds and reduces the call frame information of one address. It reads nothing outside the given
// segments, whatever they hold, and needs about 600 bytes of stack. Safe in a hook.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/buffer.h"
#include "runtime/unwind/rule.h"

enum { CFI_MAX_SEGMENTS = 8 };

struct cfi_tables {
    uintptr_t header; // .eh_frame_hdr
    bool is_bare;     // There is none, and the first segment is a run of entries.
    size_t segment_count;
    struct {
        uintptr_t start, end;
    } segments[CFI_MAX_SEGMENTS]; // What may be read.
};

// The rule that holds while the instruction at `address` runs.
union rule cfi_rule(const struct cfi_tables *tables, uintptr_t address);

enum cfi_place { PLACE_UNCHANGED, PLACE_AT_BASE, PLACE_AT_FP, PLACE_UNDEFINED, PLACE_ELSEWHERE };

// What a rule leaves out.
struct cfi_detail {
    uint8_t base_register;
    enum cfi_place place; // Of the caller's value of the register that was asked about.
    int32_t offset;
};

struct cfi_detail cfi_detail(const struct cfi_tables *tables, uintptr_t address, uint8_t asked);

// What cfi_find.c hands to cfi_rule.c: a function's entry, with its common part.
struct cfi_entry {
    struct cursor common_program, program;
    uintptr_t start, size;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation, is_signal_frame;
};

bool cfi_find(const struct cfi_tables *tables, uintptr_t address, struct cfi_entry *entry);
// Moves `next` past a function's entry in a run of entries. False at the end.
bool cfi_next(const struct cfi_tables *tables, uintptr_t *next, struct cfi_entry *entry);
