#include "tools/symbols/files/dwarf_names.h"

#include <dwarf.h>
#include <string.h>

#include "tools/symbols/names/demangle.h"

enum { MAX_REFERENCES = 16, MAX_SCOPES = 64 };

static const char *linkage_name(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute) &&
        !dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute))
        return NULL;
    return dwarf_formstring(&attribute);
}

// Only the declaration stands inside its class or namespace.
static Dwarf_Die declaration_of(Dwarf_Die entry)
{
    Dwarf_Attribute attribute;
    Dwarf_Die origin;
    for (int step = 0; step < MAX_REFERENCES; step++) {
        if (!dwarf_attr(&entry, DW_AT_abstract_origin, &attribute) &&
            !dwarf_attr(&entry, DW_AT_specification, &attribute))
            break;
        if (!dwarf_formref_die(&attribute, &origin))
            break;
        entry = origin;
    }
    return entry;
}

// Entries lie in the order of a walk, so this is the last child that does not follow the target.
static bool step_towards(Dwarf_Die *scope, const Dwarf_Die *target)
{
    Dwarf_Die next;
    if (dwarf_child(scope, &next) != 0)
        return false;
    do
        *scope = next;
    while (dwarf_siblingof(scope, &next) == 0 && (char *)next.addr <= (char *)target->addr);
    return scope->addr != target->addr;
}

static const char *scope_name(Dwarf_Die *scope, const char *member)
{
    const char *name = dwarf_diename(scope);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        if (name)
            return name;
        return strstr(member, "operator()") == member ? "{lambda}" : "{unnamed type}";
    case DW_TAG_subprogram:
        return name;
    default:
        return NULL;
    }
}

static bool is_written_in_c(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

static const char *qualified_name(struct name_pool *pool, Dwarf_Die *declaration, const char *name)
{
    Dwarf_Die scope;
    if (!dwarf_diecu(declaration, &scope, NULL, NULL) || is_written_in_c(&scope))
        return name_pool_add(pool, text_of(name));
    struct buffer full = {0};
    for (int depth = 0; depth < MAX_SCOPES && step_towards(&scope, declaration); depth++) {
        const char *part = scope_name(&scope, name);
        const char *mangled = dwarf_tag(&scope) == DW_TAG_subprogram ? linkage_name(&scope) : NULL;
        const char *whole = mangled ? demangle(pool, mangled) : NULL;
        if (whole) {
            full.size = 0;
            part = whole;
        }
        if (part) {
            buffer_append(&full, part, strlen(part));
            buffer_append(&full, "::", 2);
        }
    }
    buffer_append(&full, name, strlen(name));
    const char *kept = name_pool_add(pool, (struct text){(const char *)full.bytes, full.size});
    buffer_free(&full);
    return kept;
}

const char *dwarf_function_name(struct dwarf_names *names, Dwarf_Die *function, const char *symbol)
{
    const char *mangled = linkage_name(function), *plain = dwarf_diename(function);
    if (symbol && (!plain || (!mangled && strncmp(symbol, "_Z", 2) == 0)))
        return demangle_or_keep(names->pool, symbol);
    Dwarf_Die declaration = declaration_of(*function);
    const char *name = map_get_pointer(&names->known, (uintptr_t)declaration.addr);
    if (name)
        return name;
    if (mangled)
        name = demangle(names->pool, mangled);
    if (!name && plain)
        name = qualified_name(names->pool, &declaration, plain);
    if (name)
        map_put_pointer(&names->known, (uintptr_t)declaration.addr, (void *)name);
    return name;
}
