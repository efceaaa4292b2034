#include "runtime/unwind/generated.h"

#include <string.h>

#include "runtime/modules.h"
#include "runtime/unwind/readable.h"
#include "runtime/unwind/rule_cache.h"

enum { MOST_REGISTRATIONS = 1 << 14, LENGTH_BYTES = sizeof(uint32_t) };

static struct registration {
    _Atomic uintptr_t entries, code_size; // The size is set last, and cleared first.
    uintptr_t entries_end, common_start, code_start;
} registrations[MOST_REGISTRATIONS];
static _Atomic size_t used;

static uint32_t read_length(uintptr_t address)
{
    uint32_t length = 0;
    if (readable_probe(address) && readable_probe(address + LENGTH_BYTES - 1))
        memcpy(&length, (const void *)address, sizeof length);
    return length;
}

static struct cfi_tables tables_of(const struct registration *registration)
{
    return (struct cfi_tables){
        .is_bare = true,
        .segment_count = 2,
        .segments = {{registration->entries, registration->entries_end},
                     {registration->common_start, registration->entries_end}}};
}

static void describe(struct registration *registration, uintptr_t entries)
{
    // A function's entry begins with the distance back to its common part.
    uint32_t distance = read_length(entries + LENGTH_BYTES);
    uintptr_t end = entries, lowest = UINTPTR_MAX, highest = 0;
    for (uint32_t length; (length = read_length(end)) && (!distance || end == entries) &&
                          readable_probe(end + length);)
        end += LENGTH_BYTES + length;
    registration->entries_end = end;
    registration->common_start = distance ? entries + LENGTH_BYTES - distance : entries;
    struct cfi_tables tables = tables_of(registration);
    for (struct cfi_entry entry; cfi_next(&tables, &entries, &entry);) {
        lowest = LESSER(lowest, entry.start);
        highest = GREATER(highest, entry.start + entry.size);
    }
    if (highest <= lowest)
        return;
    registration->code_start = lowest;
    registration->code_size = highest - lowest;
    rule_cache_forget(lowest, highest);
}

void generated_register(const void *entries)
{
    for (size_t i = 0; entries && i < MOST_REGISTRATIONS; i++) {
        uintptr_t vacant = 0;
        if (registrations[i].entries ||
            !atomic_compare_exchange_strong(&registrations[i].entries, &vacant, (uintptr_t)entries))
            continue;
        for (size_t count = used;
             count <= i && !atomic_compare_exchange_weak(&used, &count, i + 1);)
            continue;
        describe(&registrations[i], (uintptr_t)entries);
        return;
    }
}

void generated_deregister(const void *entries)
{
    for (struct registration *each = registrations; entries && each < registrations + used;
         each++) {
        if (each->entries != (uintptr_t)entries)
            continue;
        uintptr_t size = atomic_exchange(&each->code_size, 0);
        rule_cache_forget(each->code_start, each->code_start + size);
        each->entries = 0;
        return;
    }
}

const struct cfi_tables *tables_of_code(uintptr_t address, struct cfi_tables *room)
{
    const struct module *module = modules_find(address);
    if (module)
        return &module->tables;
    for (const struct registration *each = registrations; each < registrations + used; each++) {
        uintptr_t size = each->code_size;
        if (address - each->code_start < size) {
            *room = tables_of(each);
            return room;
        }
    }
    return NULL;
}
