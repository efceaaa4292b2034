// Any bytes as a module's unwind tables: .eh_frame_hdr, and then what it points to.
#include <string.h>

#include "runtime/unwind/cfi.h"
#include "tests/fuzz/fuzz.h"

enum { TABLE_OFFSET = 12, ENTRY_BYTES = 8, ENTRIES_TRIED = 24 };

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    // In a block of its own size, a read past either end is caught.
    uint8_t *copy = memcpy(malloc(size + !size), bytes, size);
    uintptr_t start = (uintptr_t)copy;
    struct cfi_tables tables = {start, .segment_count = 1, .segments = {{start, start + size}}};
    for (size_t entry = 0; entry < ENTRIES_TRIED; entry++) {
        int32_t function = 0;
        if (TABLE_OFFSET + (entry + 1) * ENTRY_BYTES <= size)
            memcpy(&function, copy + TABLE_OFFSET + entry * ENTRY_BYTES, sizeof function);
        for (uintptr_t offset = 0; offset < 2000; offset = offset * 4 + 1) {
            union rule rule = cfi_rule(&tables, start + (uintptr_t)(intptr_t)function + offset);
            REQUIRE(rule.kind >= RULE_FROM_SP);
        }
    }
    free(copy);
    return 0;
}
