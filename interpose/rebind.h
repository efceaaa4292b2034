// Leads calls to the hooks where exporting cannot, by changing what names are bound to: in each
// loaded object's relocations, and in the definer's symbol table, which serves lazy binding and the
// objects that are loaded later.
#pragma once

#include <link.h>
#include <stdbool.h>

enum hook_kind {
    HOOK_EXPORTED,
    HOOK_EXPORTED_AS_OLD,
    HOOK_OF_OPERATOR,
    HOOK_OF_ALLOCATOR,
    HOOK_OF_SYSTEM,
};

struct hook {
    const char *name;
    enum hook_kind kind;
    void **real; // Set before the hook can be reached.
    void *function;
    const struct link_map *definer; // Of the real function. Set for those that are to be rebound.
};

// The rows of hook_table.h with the exported ones first, and one without a name.
extern struct hook hooks[];

static inline bool hook_is_exported(const struct hook *hook)
{
    return hook->kind <= HOOK_OF_OPERATOR;
}

enum rebinding_direction { TO_HOOKS, TO_REAL_FUNCTIONS };

// Takes the hooks that have a definer. Where one is not exported, calls from its definer and from
// malloc's library stay direct. Only while there is one thread, or under the loader's lock. False
// if some page could not be made writable.
bool rebind(enum rebinding_direction direction);

// Makes this library's own calls of the wanted functions go straight to `definer`.
void rebind_own_imports(const struct link_map *definer, bool (*is_wanted)(const char *name));
// These two leave calls that are bound already as they are. Later look-ups in a shared object find
// this library's exports of those names, where that can be done; or none of those of one kind.
void rebind_to_exports(const struct link_map *definer, const char *const *names, size_t count);
void rebind_withdraw(enum hook_kind kind);
