// Hooks jemalloc's own interface (mallocx, its kin and mallctl) where jemalloc is the allocator.
//
// The library cannot simply export these names: programs probe for jemalloc by them, and would
// find it where it is not. So it points their bindings at the hooks instead.
#pragma once

// From the constructor, while there is one thread.
void jemalloc_hooks_install(void);
