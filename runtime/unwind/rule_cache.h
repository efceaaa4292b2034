// The rule of each return address, shared by all threads without a lock. Safe in a hook.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/unwind/rule.h"

enum { RULE_CACHE_BITS = 16, RULE_CACHE_WAYS = 4 };

// The key is the address xor the rule, so an entry that two writers tore matches neither address.
struct cached_rule {
    _Atomic uint64_t key, rule;
};

HIDDEN extern struct cached_rule rule_cache[1 << RULE_CACHE_BITS];

union rule rule_cache_fill(uintptr_t return_address);
void rule_cache_forget(uintptr_t start, uintptr_t end);

// Neighbouring calls get neighbouring entries, so hot code touches few lines and pages. Calls are
// at least five bytes apart as a rule, and this is on the critical path of every step.
ALWAYS_INLINE size_t rule_cache_home(uintptr_t return_address)
{
    return return_address >> 2 & ((1 << RULE_CACHE_BITS) - 1);
}

// The address must not be 0.
ALWAYS_INLINE union rule rule_at(uintptr_t return_address)
{
    struct cached_rule *entry = &rule_cache[rule_cache_home(return_address)];
    uint64_t bits = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    if (LIKELY((atomic_load_explicit(&entry->key, memory_order_relaxed) ^ bits) == return_address))
        return (union rule){.bits = bits};
    return rule_cache_fill(return_address);
}
