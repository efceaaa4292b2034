// Finds and reduces the call frame information of one address. It reads nothing outside the given
// segments, whatever they hold, and needs about 600 bytes of stack. Safe in a hook.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "runtime/base/buffer.h"
#include "runtime/unwind/rule.h"

enum { CFI_MAX_SEGMENTS = 8 };

struct cfi_tables {
    uintptr_t header; // .eh_frame_hdr
    size_t segment_count;
    struct {
        uintptr_t start, end;
    } segments[CFI_MAX_SEGMENTS]; // What may be read.
};

// The rule that holds while the instruction at `address` runs.
union rule cfi_rule(const struct cfi_tables *tables, uintptr_t address);

// What cfi_find.c hands to cfi_rule.c: a function's entry, with its common part.
struct cfi_entry {
    struct cursor common_program, program;
    uintptr_t start;
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t pointer_encoding;
    bool has_augmentation, is_signal_frame;
};

bool cfi_find(const struct cfi_tables *tables, uintptr_t address, struct cfi_entry *entry);
