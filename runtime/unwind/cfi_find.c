// Searches .eh_frame_hdr, and parses the entries of .eh_frame as far as their programs.
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/dwarf_reader.h"

static struct cursor cursor_at(const struct cfi_tables *tables, uintptr_t address)
{
    for (size_t i = 0; i < tables->segment_count; i++)
        if (address >= tables->segments[i].start && address < tables->segments[i].end)
            return cursor_over((const void *)address, tables->segments[i].end - address);
    return (struct cursor){.failed = true};
}

static struct cursor record_at(const struct cfi_tables *tables, uintptr_t address)
{
    struct cursor cursor = cursor_at(tables, address);
    uint64_t length = dwarf_fixed(&cursor, 4);
    return dwarf_take(&cursor, length);
}

static uintptr_t table_value(const struct cfi_tables *tables, const uint8_t *table, size_t index)
{
    int32_t value;
    memcpy(&value, table + index * sizeof value, sizeof value);
    return tables->header + (uintptr_t)(intptr_t)value;
}

// The last entry that starts at or before the address, or 0.
static uintptr_t search_table(const struct cfi_tables *tables, uintptr_t address)
{
    struct cursor cursor = cursor_at(tables, tables->header);
    uint8_t version = dwarf_byte(&cursor), section_encoding = dwarf_byte(&cursor);
    uint8_t count_encoding = dwarf_byte(&cursor), table_encoding = dwarf_byte(&cursor);
    dwarf_pointer_value(&cursor, section_encoding);
    size_t low = 0, high = (uint32_t)dwarf_pointer(&cursor, count_encoding);
    struct cursor table = dwarf_take(&cursor, high * 2 * sizeof(int32_t));
    if (table.failed || version != 1 || table_encoding != (POINTER_FROM_TABLE | POINTER_S32))
        return 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table_value(tables, table.next, 2 * middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? table_value(tables, table.next, 2 * low - 1) : 0;
}

static bool parse_augmentation(const uint8_t *letters, struct cursor data, struct cfi_entry *entry)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->pointer_encoding = dwarf_byte(&data);
        else if (*letters == 'P')
            dwarf_pointer_value(&data, dwarf_byte(&data));
        else if (*letters == 'L')
            dwarf_byte(&data);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else if (*letters != 'B' && *letters != 'G') // aarch64's keys and tags carry no data.
            return false;
    }
    return !data.failed;
}

static bool parse_common(struct cursor common, struct cfi_entry *entry)
{
    uint64_t id = dwarf_fixed(&common, 4);
    uint8_t version = dwarf_byte(&common);
    const uint8_t *letters = common.next;
    while (dwarf_byte(&common))
        continue;
    entry->code_factor = cursor_number(&common);
    entry->data_factor = dwarf_signed(&common);
    entry->return_register = version == 1 ? dwarf_byte(&common) : cursor_number(&common);
    if (common.failed || id != 0 || (version != 1 && version != 3))
        return false;
    entry->has_augmentation = *letters != '\0';
    if (entry->has_augmentation) {
        uint64_t size = cursor_number(&common);
        if (*letters != 'z' || !parse_augmentation(letters + 1, dwarf_take(&common, size), entry))
            return false;
    }
    entry->common_program = common;
    return true;
}

static bool parse_function(const struct cfi_tables *tables, struct cursor function,
                           struct cfi_entry *entry)
{
    *entry = (struct cfi_entry){0};
    uintptr_t link = (uintptr_t)function.next;
    uint64_t distance = dwarf_fixed(&function, 4);
    if (!distance || !parse_common(record_at(tables, link - distance), entry))
        return false;
    entry->start = dwarf_pointer(&function, entry->pointer_encoding);
    entry->size = dwarf_pointer_value(&function, entry->pointer_encoding);
    if (entry->has_augmentation)
        dwarf_take(&function, cursor_number(&function));
    entry->program = function;
    return !function.failed;
}

bool cfi_next(const struct cfi_tables *tables, uintptr_t *next, struct cfi_entry *entry)
{
    for (struct cursor record;
         !(record = record_at(tables, *next)).failed && record.next < record.end;) {
        *next = (uintptr_t)record.end;
        if (parse_function(tables, record, entry))
            return true;
    }
    return false;
}

bool cfi_find(const struct cfi_tables *tables, uintptr_t address, struct cfi_entry *entry)
{
    if (tables->header)
        return parse_function(tables, record_at(tables, search_table(tables, address)), entry) &&
               address - entry->start < entry->size;
    for (uintptr_t next = tables->segments[0].start;
         tables->is_bare && cfi_next(tables, &next, entry);)
        if (address - entry->start < entry->size)
            return true;
    return false;
}
