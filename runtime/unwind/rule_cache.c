#include "runtime/unwind/rule_cache.h"

#include "runtime/modules.h"
#include "runtime/shared/base/hash.h"
#include "runtime/unwind/generated.h"
#include "runtime/unwind/readable.h"

_Alignas(64) struct cached_rule rule_cache[1 << RULE_CACHE_BITS];

static union rule find_rule(uintptr_t return_address)
{
    // A call that does not return may be its function's last instruction.
    uintptr_t call = return_address - 1;
    struct cfi_tables room;
    const struct cfi_tables *tables = tables_of_code(call, &room);
    union rule rule = tables ? cfi_rule(tables, call) : (union rule){.kind = RULE_UNKNOWN};
    if (rule.kind != RULE_UNKNOWN)
        return rule;
    const struct module *module = modules_find(call);
    enum frame_chain generated = !tables && readable_probe(call) ? CHAIN_ON_STACK : CHAIN_NONE;
    return (union rule){.kind = RULE_UNKNOWN, .addend = module ? module->chain : generated};
}

NOINLINE union rule rule_cache_fill(uintptr_t return_address)
{
    size_t home = rule_cache_home(return_address);
    size_t victim = home ^ hash_word(return_address) % RULE_CACHE_WAYS;
    for (size_t way = RULE_CACHE_WAYS; way-- > 0;) {
        struct cached_rule *entry = &rule_cache[home ^ way];
        uint64_t bits = atomic_load_explicit(&entry->rule, memory_order_relaxed);
        if ((atomic_load_explicit(&entry->key, memory_order_relaxed) ^ bits) == return_address)
            return (union rule){.bits = bits};
        if (!entry->key)
            victim = home ^ way;
    }
    union rule rule = find_rule(return_address);
    atomic_store_explicit(&rule_cache[victim].rule, rule.bits, memory_order_relaxed);
    atomic_store_explicit(&rule_cache[victim].key, return_address ^ rule.bits,
                          memory_order_relaxed);
    return rule;
}

void rule_cache_forget(uintptr_t start, uintptr_t end)
{
    size_t first = rule_cache_home(start) / RULE_CACHE_WAYS * RULE_CACHE_WAYS;
    size_t count = LESSER((end - start) / 4 + (size_t)2 * RULE_CACHE_WAYS, COUNT_OF(rule_cache));
    for (size_t i = first; i < first + count; i++) {
        struct cached_rule *entry = &rule_cache[i % COUNT_OF(rule_cache)];
        if ((entry->key ^ entry->rule) - start <= end - start)
            entry->key = entry->rule = 0;
    }
}
