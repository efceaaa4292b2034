#include "tools/symbols/files/dwarf_index.h"

#include <dwarf.h>

#include "runtime/shared/base/memory.h"
#include "tools/symbols/files/dwarf_names.h"
#include "tools/symbols/names/demangle.h"
#include "tools/symbols/ranges.h"

enum { MAX_NESTING = 256 };

struct unit {
    Dwarf_Die entry;
    Dwarf_Die contents; // The entry itself, or its other half in a .dwo file.
    const char *directory;
    bool indexed;
    ARRAY(Dwarf_Die) functions;
    struct ranges function_ranges;
};

struct dwarf_index {
    struct dwarf_names names;
    struct map paths; // By the address of libdw's string.
    ARRAY(struct unit) units;
    struct ranges unit_ranges;
};

// The linker moves the code that it discards to address 0.
static void add_ranges(struct ranges *ranges, Dwarf_Die *entry, const void *value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start > 1 && end > start)
            ranges_add(ranges, start, end - start, value);
}

struct dwarf_index *dwarf_index_create(Dwarf *dwarf, struct name_pool *pool)
{
    struct dwarf_index *index = memory_zeroed(1, sizeof *index);
    index->names.pool = pool;
    Dwarf_Die entry;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &type, &entry, NULL) == 0;)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            ARRAY_ADD(&index->units)->entry = entry;
    ARRAY_FOR_EACH (unit, &index->units)
        add_ranges(&index->unit_ranges, &unit->entry, unit);
    return index;
}

void dwarf_index_destroy(struct dwarf_index *index)
{
    if (!index)
        return;
    ARRAY_FOR_EACH (unit, &index->units) {
        ARRAY_FREE(&unit->functions);
        ranges_free(&unit->function_ranges);
    }
    ARRAY_FREE(&index->units);
    ranges_free(&index->unit_ranges);
    map_free(&index->paths);
    map_free(&index->names.known);
    free(index);
}

static bool may_hold_functions(Dwarf_Die *entry)
{
    switch (dwarf_tag(entry)) {
    case DW_TAG_subprogram:
        return !dwarf_hasattr(entry, DW_AT_declaration);
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_lexical_block:
        return true;
    default:
        return false;
    }
}

static void collect_functions(struct unit *unit)
{
    Dwarf_Die path[MAX_NESTING];
    size_t depth = dwarf_child(&unit->contents, &path[0]) == 0;
    while (depth > 0) {
        Dwarf_Die *entry = &path[depth - 1];
        if (dwarf_tag(entry) == DW_TAG_subprogram &&
            (dwarf_hasattr(entry, DW_AT_low_pc) || dwarf_hasattr(entry, DW_AT_ranges)))
            *ARRAY_ADD(&unit->functions) = *entry;
        if (depth < MAX_NESTING && may_hold_functions(entry) &&
            dwarf_child(entry, &path[depth]) == 0) {
            depth++;
            continue;
        }
        while (depth > 0 && dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
            depth--;
    }
}

static void index_unit(struct unit *unit)
{
    Dwarf_Attribute attribute;
    unit->indexed = true;
    unit->directory = dwarf_formstring(dwarf_attr(&unit->entry, DW_AT_comp_dir, &attribute));
    if (dwarf_cu_info(unit->entry.cu, NULL, NULL, NULL, &unit->contents, NULL, NULL, NULL) != 0 ||
        !unit->contents.addr)
        unit->contents = unit->entry;
    collect_functions(unit);
    ARRAY_FOR_EACH (function, &unit->functions)
        add_ranges(&unit->function_ranges, function, function);
}

static const char *full_path(struct dwarf_index *index, const struct unit *unit, const char *file)
{
    if (!file)
        return NULL;
    const char *path = map_get_pointer(&index->paths, (uintptr_t)file);
    if (path)
        return path;
    if (file[0] != '/' && unit->directory && unit->directory[0] == '/')
        path = name_pool_format(index->names.pool, "%s/%s", unit->directory, file);
    else
        path = name_pool_add(index->names.pool, text_of(file));
    if (path)
        map_put_pointer(&index->paths, (uintptr_t)file, (void *)path);
    return path;
}

static void place_at_call(struct dwarf_index *index, struct unit *unit, Dwarf_Die *call,
                          struct source_frame *frame)
{
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
        dwarf_getsrcfiles(&unit->entry, &files, NULL) != 0)
        return;
    frame->file = full_path(index, unit, dwarf_filesrc(files, file, NULL, NULL));
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) == 0)
        frame->line = (uint32_t)line;
}

static void place_at_address(struct dwarf_index *index, struct unit *unit, uint64_t address,
                             struct source_frame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->entry, address);
    int line;
    if (!row || dwarf_lineno(row, &line) != 0)
        return;
    frame->file = full_path(index, unit, dwarf_linesrc(row, NULL, NULL));
    frame->line = (uint32_t)line;
}

// Moves to the block or inlined call within the scope that holds the address.
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int status = dwarf_child(scope, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool is_scope = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                        tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (is_scope && dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

// Adds the frames outermost first, all but the last with their places.
static void add_inlined_calls(struct dwarf_index *index, struct unit *unit, Dwarf_Die scope,
                              uint64_t address, source_chain *chain)
{
    while (chain->count < MAX_INLINE_DEPTH && enter_scope(&scope, address)) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        place_at_call(index, unit, &scope, &chain->items[chain->count - 1]);
        ARRAY_ADD(chain)->function = dwarf_function_name(&index->names, &scope, NULL);
    }
}

static void reverse(source_chain *chain)
{
    for (size_t low = 0, high = chain->count - 1; low < high; low++, high--) {
        struct source_frame frame = chain->items[low];
        chain->items[low] = chain->items[high];
        chain->items[high] = frame;
    }
}

void dwarf_index_find(struct dwarf_index *index, uint64_t address, const char *symbol,
                      source_chain *chain)
{
    const struct range *range = ranges_find(&index->unit_ranges, address);
    if (!range)
        return;
    struct unit *unit = (struct unit *)range->value;
    if (!unit->indexed)
        index_unit(unit);
    struct source_frame *outermost = ARRAY_ADD(chain);
    range = ranges_find(&unit->function_ranges, address);
    if (range) {
        Dwarf_Die function = *(const Dwarf_Die *)range->value;
        outermost->function = dwarf_function_name(&index->names, &function, symbol);
        add_inlined_calls(index, unit, function, address, chain);
    } else if (symbol) {
        outermost->function = demangle_or_keep(index->names.pool, symbol);
    }
    place_at_address(index, unit, address, &chain->items[chain->count - 1]);
    reverse(chain);
}
