// Reads the loader's list of objects and their dynamic symbols. Unlike dlsym, this takes no lock,
// never allocates and leaves dlerror alone, so it is safe in a hook. A walk of the list must not
// race with dlclose, so it is for a process's start, or for under the loader's lock.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

// Set for a library that was loaded late and is hooked in by rebinding. It then counts as coming
// right after the executable, as a preloaded one does.
extern bool linkage_stands_first;

struct link_map *linkage_self(void);
struct link_map *linkage_first(void);
// Never for a library that was preloaded, and always for one that dlopen has loaded.
bool linkage_came_late(void);

// What an entry of the dynamic section holds; 0 if there is none.
uintptr_t linkage_number(const struct link_map *object, long tag);
const void *linkage_table(const struct link_map *object, long tag);
// The definition of a name's default version, or with `old` of an earlier one. NULL if none.
const ElfW(Sym) * linkage_symbol(const struct link_map *object, const char *name, bool old);
void *linkage_address(const struct link_map *object, const char *name, bool old);

// The first object from `object` on, other than this library, that defines the name.
struct link_map *linkage_definer(struct link_map *object, const char *name);
// The first object after this library that defines the name.
struct link_map *linkage_later_definer(const char *name);
// What a call would reach if this library did not define the name; NULL if nothing.
struct link_map *linkage_next_definer(const char *name);
// Whether a definition before this library's takes the program's calls.
bool linkage_is_overridden(const char *name);
