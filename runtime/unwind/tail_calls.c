#include "runtime/unwind/tail_calls.h"

#include <stdatomic.h>
#include <string.h>

#include "runtime/modules.h"
#include "runtime/shared/base/hash.h"

enum { CACHED_CALLS = 1024, STUB_BYTES = 8 };

static bool is_readable(const struct module *module, uintptr_t start, size_t size)
{
    for (size_t index = 0; index < module->tables.segment_count; index++)
        if (start >= module->tables.segments[index].start &&
            start + size <= module->tables.segments[index].end)
            return true;
    return false;
}

#if defined(__x86_64__)
enum { CALL_BYTES = 5 };

static int32_t distance_of_call(const uint8_t *call)
{
    int32_t distance;
    memcpy(&distance, call + 1, sizeof distance);
    return call[0] == 0xe8 ? distance : 0;
}

// An indirect jump, perhaps after endbr64 and a bnd prefix.
static bool is_import_stub(const uint8_t *code)
{
    code += memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    code += code[0] == 0xf2;
    return code[0] == 0xff && code[1] == 0x25;
}
#else
enum { CALL_BYTES = 4 };

static int32_t distance_of_call(const uint8_t *call)
{
    uint32_t word;
    memcpy(&word, call, sizeof word);
    return word >> 26 == 0x25 ? ((int32_t)(word << 6) >> 4) - CALL_BYTES : 0;
}

// Such stubs begin no entry of call frame information here.
static bool is_import_stub(const uint8_t *code)
{
    (void)code;
    return false;
}
#endif

static int32_t distance_to_tail_caller(uintptr_t return_address, uintptr_t inner)
{
    const struct module *module = modules_find(return_address - 1);
    if (!module || !is_readable(module, return_address - CALL_BYTES, CALL_BYTES))
        return 0;
    int32_t distance = distance_of_call((const uint8_t *)(return_address - CALL_BYTES));
    uintptr_t target = return_address + (uintptr_t)(intptr_t)distance;
    struct cfi_entry entry;
    bool is_another_function = distance && is_readable(module, target, STUB_BYTES) &&
                               cfi_find(&module->tables, target, &entry) && entry.start == target &&
                               inner - 1 - target >= entry.size &&
                               !is_import_stub((const uint8_t *)target);
    return is_another_function ? distance : 0;
}

uintptr_t tail_caller_between(uintptr_t return_address, uintptr_t inner)
{
    static _Atomic uint64_t cache[CACHED_CALLS]; // Half of the key, and the distance.
    uint64_t key = hash_combine(hash_word(return_address), inner) | UINT64_C(1) << 32;
    uint64_t known = atomic_load_explicit(&cache[key % CACHED_CALLS], memory_order_relaxed);
    if (known >> 32 != key >> 32) {
        known = key >> 32 << 32 | (uint32_t)distance_to_tail_caller(return_address, inner);
        atomic_store_explicit(&cache[key % CACHED_CALLS], known, memory_order_relaxed);
    }
    // Frames are return addresses, which lie one past what they stand for.
    return (int32_t)known ? return_address + (uintptr_t)(intptr_t)(int32_t)known + 1 : 0;
}
