#include "tools/symbols/files/symbol_table.h"

#include <string.h>

typedef ARRAY(bool) section_flags;

// Virtual tables and other constants are writable only until they are relocated.
static void find_writable_sections(const struct elf_file *file, section_flags *writable)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_WRITE) ||
            strstr(elf_file_section_name(file, &header), ".rel.ro"))
            continue;
        size_t index = elf_ndxscn(section);
        ARRAY_EXTEND(writable, index + 1);
        writable->items[index] = true;
    }
}

static struct ranges *ranges_for(struct symbol_table *table, const GElf_Sym *symbol,
                                 const section_flags *writable)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF)
        return NULL;
    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return &table->functions;
    bool may_hold_lock = type == STT_OBJECT && symbol->st_size >= sizeof(uint32_t) &&
                         symbol->st_shndx < writable->count && writable->items[symbol->st_shndx];
    return may_hold_lock ? &table->variables : NULL;
}

static void read_symbols(struct symbol_table *table, Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getshdr(section, &header))
        return;
    section_flags writable = {0};
    find_writable_sections(&table->file, &writable);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
        struct ranges *ranges = ranges_for(table, &symbol, &writable);
        const char *name =
            ranges ? elf_strptr(table->file.elf, header.sh_link, symbol.st_name) : NULL;
        if (name && *name)
            ranges_add(ranges, symbol.st_value, symbol.st_size, name);
    }
    ARRAY_FREE(&writable);
}

void symbol_table_read(struct symbol_table *table, struct elf_file *file)
{
    table->file = *file;
    Elf_Scn *section = elf_file_section(file, SHT_SYMTAB);
    if (!section)
        section = elf_file_section(file, SHT_DYNSYM);
    if (section)
        read_symbols(table, section);
    if (!elf_file_detach(&table->file))
        symbol_table_free(table);
}

static bool is_more_public(const char *name, const char *other)
{
    size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
    if (underscores != other_underscores)
        return underscores < other_underscores;
    size_t length = strcspn(name, "@"), other_length = strcspn(other, "@");
    return length != other_length ? length < other_length : strcmp(name, other) < 0;
}

const struct range *symbol_table_find(struct ranges *symbols, uint64_t address)
{
    const struct range *best = ranges_find(symbols, address);
    for (const struct range *alias = best; alias && alias->start == best->start;
         alias = ranges_find_next(symbols, alias, address))
        if (is_more_public(alias->value, best->value))
            best = alias;
    return best;
}

void symbol_table_free(struct symbol_table *table)
{
    ranges_free(&table->functions);
    ranges_free(&table->variables);
    elf_file_close(&table->file);
}
