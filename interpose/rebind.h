// Hooks functions that this library does not export, by changing what their names are bound to:
// in each loaded object's relocations, and in the definer's symbol table for later look-ups.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct rebinding {
    const char *name;
    void *hook;
    void **real; // Set before the hook can be reached.
};

// Takes the names that `definer` has and that have no real function yet. Calls from `definer`
// itself and from malloc's library stay direct. Only while there is one thread. False if some page
// could not be made writable.
bool rebind(struct link_map *definer, const struct rebinding *rebindings, size_t count);

// Makes this library's own calls of the wanted functions go straight to `definer`.
void rebind_own_imports(const struct link_map *definer, bool (*is_wanted)(const char *name));
// Makes later look-ups in a shared object find `function`, or nothing for NULL, where that can be
// done. Calls that are bound already stay as they are.
void rebind_symbol(const struct link_map *definer, const char *name, const void *function);
