#include "runtime/modules.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#include "runtime/linkage.h"
#include "runtime/objects.h"
#include "runtime/pages.h"
#include "runtime/shared/python/reader.h"
#include "runtime/shared/wire/region.h"
#include "runtime/unwind/readable.h"
#include "runtime/unwind/rule_cache.h"

// Two threads may add the same object at once. It then has two ids, which does no harm.
#define BEING_FILLED ((struct link_map *)1)

static struct module_table {
    _Atomic uint32_t highest_id;
    char executable[PATH_MAX], directory[PATH_MAX];
    struct link_map *_Atomic objects[STREAM_MODULE_LIMIT];
    struct module modules[STREAM_MODULE_LIMIT];
} * table;

struct code_range loader_code, library_code;

struct code_range code_range_around(const void *address)
{
    struct loaded_object found;
    if (!object_find((uintptr_t)address, &found))
        return (struct code_range){0};
    return (struct code_range){found.start, found.end - found.start};
}

static void find_build_id(struct module *module, uintptr_t notes, size_t size, size_t alignment)
{
    for (uintptr_t next = notes, end = notes + size; next + sizeof(ElfW(Nhdr)) <= end;) {
        const ElfW(Nhdr) *note = (const void *)next;
        uintptr_t content = (next + sizeof *note + note->n_namesz + alignment - 1) & -alignment;
        if (content + note->n_descsz > end)
            break;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
            memcmp(note + 1, "GNU", 4) == 0 && note->n_descsz <= sizeof module->build_id)
            memcpy(module->build_id, (const void *)content, module->build_id_size = note->n_descsz);
        next = (content + note->n_descsz + alignment - 1) & -alignment;
    }
}

static void read_program_headers(struct module *module, const struct loaded_object *object)
{
    size_t count;
    const ElfW(Phdr) *headers = object_program_headers(object, &count);
    struct cfi_tables *tables = &module->tables;
    for (size_t i = 0; i < count; i++) {
        uintptr_t start = module->bias + headers[i].p_vaddr, end = start + headers[i].p_memsz;
        if (headers[i].p_type == PT_NOTE && !module->build_id_size && readable_probe(start))
            find_build_id(module, start, headers[i].p_memsz, headers[i].p_align == 8 ? 8 : 4);
        if (headers[i].p_type != PT_LOAD)
            continue;
        // The loader reports only one segment of an executable that has gaps.
        if (!object->map->l_prev) {
            module->start = LESSER(module->start, start);
            module->end = GREATER(module->end, end);
        }
        if (headers[i].p_flags & PF_R && tables->segment_count < CFI_MAX_SEGMENTS) {
            tables->segments[tables->segment_count].start = start;
            tables->segments[tables->segment_count++].end = end;
        }
    }
}

// Go's compiler and V8's built-in functions make no CFI, but always keep frame pointers.
static enum frame_chain chain_of(const struct link_map *object)
{
    if (linkage_symbol(object, "_cgo_topofstack", false))
        return CHAIN_OF_GOROUTINE;
    return linkage_symbol(object, "_ZN2v87Isolate10GetCurrentEv", false) ? CHAIN_ON_STACK
                                                                         : CHAIN_NONE;
}

static void describe(struct module *module, uint32_t id, const struct loaded_object *found)
{
    const struct link_map *object = found->map;
    bool is_executable = !object->l_prev && !object->l_name[0];
    const char *path = is_executable ? table->executable : object->l_name;
    bool is_relative = path[0] != '/' && found->start != getauxval(AT_SYSINFO_EHDR);
    *module = (struct module){
        .id = id,
        .start = found->start,
        .end = found->end,
        .bias = object->l_addr,
        .directory = is_relative ? table->directory : "",
        .tables.header = found->frame_header,
        .object = object,
        .is_python = linkage_symbol(object, PYTHON_MARK, false),
        .chain = chain_of(object),
    };
    memcpy(module->path, path, strnlen(path, sizeof module->path - 1));
    read_program_headers(module, found);
}

static const struct module *add(const struct loaded_object *found)
{
    for (uint32_t id = 1; id < STREAM_INTERPRETED; id++) {
        struct link_map *vacant = NULL;
        if (table->objects[id] ||
            !atomic_compare_exchange_strong(&table->objects[id], &vacant, BEING_FILLED))
            continue;
        int saved_errno = errno; // getauxval sets it for an entry that is absent.
        describe(&table->modules[id], id, found);
        errno = saved_errno;
        for (uint32_t highest = table->highest_id; highest < id;)
            if (atomic_compare_exchange_weak(&table->highest_id, &highest, id))
                break;
        table->objects[id] = found->map;
        return &table->modules[id];
    }
    return NULL;
}

const struct module *modules_of_link_map(const void *block)
{
    for (uint32_t id = 1; table && id <= table->highest_id; id++)
        if (table->objects[id] == block)
            return &table->modules[id];
    return NULL;
}

const struct module *modules_find(uintptr_t address)
{
    struct loaded_object found;
    if (!table || !object_find(address, &found))
        return NULL;
    // Where an unloading went unseen, another object may have the link map's address by now.
    for (uint32_t id = 1; id <= table->highest_id; id++)
        if (table->objects[id] == found.map && table->modules[id].bias == found.map->l_addr &&
            table->modules[id].tables.header == found.frame_header)
            return &table->modules[id];
    return add(&found);
}

const struct module *modules_next(const struct module *previous)
{
    for (uint32_t id = previous ? previous->id + 1 : 1; table && id <= table->highest_id; id++)
        if (table->objects[id] > BEING_FILLED)
            return &table->modules[id];
    return NULL;
}

bool module_is_loaded(const struct module *module)
{
    struct loaded_object found;
    return object_find(module->start, &found) && found.map == table->objects[module->id];
}

void module_forget(const struct module *module)
{
    rule_cache_forget(module->start, module->end);
    table->objects[module->id] = NULL;
}

// Hooks may make no such system calls, so a later change of directory goes unnoticed.
static void find_paths(void)
{
    long length = SYSTEM_CALL(SYS_getcwd, table->directory, sizeof table->directory - 1);
    if (length > 0)
        table->directory[length - 1] = '/';
    // Where the loader itself was run as the command, that is what the link names.
    const char *given = (const char *)getauxval(AT_EXECFN);
    if ((!getauxval(AT_BASE) ||
         SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", table->executable,
                     sizeof table->executable - 1) <= 0) &&
        given)
        memcpy(table->executable, given, strnlen(given, sizeof table->executable - 1));
}

static int add_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            modules_find(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    return 0;
}

bool modules_start(void)
{
    if (table)
        return true;
    table = pages_map(sizeof *table);
    if (!table)
        return false;
    find_paths();
    loader_code = code_range_around((const void *)_r_debug.r_brk);
    library_code = code_range_around((const void *)modules_start);
    if (!linkage_stands_first)
        dl_iterate_phdr(add_object, NULL);
    return true;
}

void modules_refresh(void)
{
    for (const struct module *module = modules_next(NULL); module; module = modules_next(module))
        if (!module_is_loaded(module))
            module_forget(module);
    for (const struct link_map *object = linkage_first(); object; object = object->l_next)
        modules_find((uintptr_t)object->l_ld);
}
