// The unwind data that a program registers for code that it has generated. Safe in a hook.
#pragma once

#include "runtime/unwind/cfi.h"

// Both take what __register_frame does: a run of entries, or one function's.
void generated_register(const void *entries);
void generated_deregister(const void *entries);

// The tables of the module, or else of the generated code, that holds an address. NULL for none.
const struct cfi_tables *tables_of_code(uintptr_t address, struct cfi_tables *room);
