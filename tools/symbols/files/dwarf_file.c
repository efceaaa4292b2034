#include "tools/symbols/files/dwarf_file.h"

#include <zstd.h>

enum { COMPRESSED_BY_ZSTD = 2 };

static void expand_zstd_section(struct dwarf_file *debug, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &compression) ||
        compression.ch_type != COMPRESSED_BY_ZSTD)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    size_t skipped = gelf_fsize(debug->file.elf, ELF_T_CHDR, 1, EV_CURRENT);
    void *bytes = malloc(compression.ch_size); // A damaged size is no reason to give up the rest.
    if (!bytes)
        return;
    *ARRAY_ADD(&debug->expanded_sections) = bytes;
    if (ZSTD_decompress(bytes, compression.ch_size, (const char *)data->d_buf + skipped,
                        data->d_size - skipped) != compression.ch_size)
        return;
    data->d_buf = bytes;
    data->d_size = header.sh_size = compression.ch_size;
    data->d_type = ELF_T_BYTE;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    gelf_update_shdr(section, &header);
}

bool dwarf_file_open(struct dwarf_file *debug, struct elf_file *file)
{
    debug->file = *file;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        expand_zstd_section(debug, section);
    debug->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (!elf_file_detach(&debug->file) || !debug->dwarf)
        dwarf_file_close(debug);
    return debug->dwarf;
}

void dwarf_file_close(struct dwarf_file *debug)
{
    dwarf_end(debug->dwarf);
    debug->dwarf = NULL;
    elf_file_close(&debug->file);
    ARRAY_FOR_EACH (bytes, &debug->expanded_sections)
        free(*bytes);
    ARRAY_FREE(&debug->expanded_sections);
}
