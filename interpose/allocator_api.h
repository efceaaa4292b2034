// Hooks the entry points that jemalloc, tcmalloc and mimalloc have beside the standard ones.
//
// The library cannot simply export these names: programs probe for an allocator by them, and would
// find it where it is not. So it points their bindings at the hooks instead.
#pragma once

#include <link.h>
#include <stdbool.h>

// While there is one thread.
void allocator_api_install(void);

// The calls that free a whole arena or heap at once. False if they could not be hooked.
bool bulk_frees_install(struct link_map *allocator_object);
