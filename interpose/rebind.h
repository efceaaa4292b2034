// Hooks functions that this library does not export, by changing what their names are bound to:
// in each loaded object's relocations, and in the definer's symbol table for later look-ups.
#pragma once

#include <link.h>
#include <stdbool.h>

enum hook_kind { HOOK_EXPORTED, HOOK_EXPORTED_AS_OLD, HOOK_OF_ALLOCATOR, HOOK_OF_SYSTEM };

struct hook {
    const char *name;
    enum hook_kind kind;
    void **real;    // Set before the hook can be reached.
    void *function; // NULL for one that is exported.
};

// The rows of hook_table.h, and one without a name.
extern const struct hook hooks[];

// Takes the hooks of one kind whose names `definer` has. Calls from `definer` itself and from
// malloc's library stay direct. Only while there is one thread. False if some page could not be
// made writable.
bool rebind(struct link_map *definer, enum hook_kind kind);

// Makes this library's own calls of the wanted functions go straight to `definer`.
void rebind_own_imports(const struct link_map *definer, bool (*is_wanted)(const char *name));
// Makes later look-ups in a shared object find `function`, or nothing for NULL, where that can be
// done. Calls that are bound already stay as they are.
void rebind_symbol(const struct link_map *definer, const char *name, const void *function);
