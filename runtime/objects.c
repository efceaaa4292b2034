#include "runtime/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/auxv.h>

#include "runtime/shared/base/compiler.h"
#include "runtime/unwind/readable.h"

enum { SMALLEST_PAGE = 4096, LINK_MAP_WORDS = 128, DELAYED_BLOCKS = 256 };

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifndef DLFO_EH_SEGMENT_TYPE
struct dl_find_object {
    unsigned long long dlfo_flags;
    void *dlfo_map_start, *dlfo_map_end;
    struct link_map *dlfo_link_map;
    void *dlfo_eh_frame;
    unsigned long long reserved[7];
};
#endif
// NOLINTNEXTLINE(readability-redundant-declaration): it makes the reference weak.
__attribute__((weak)) int _dl_find_object(void *address, struct dl_find_object *found);
HIDDEN extern const char __ehdr_start[], _end[];
// NOLINTEND(bugprone-reserved-identifier)

static _Atomic unsigned walks;
static void *_Atomic delayed[DELAYED_BLOCKS];

const ElfW(Phdr) * object_program_headers(const struct loaded_object *object, size_t *count)
{
    if (!object->map->l_prev && !object->map->l_name[0]) {
        *count = getauxval(AT_PHNUM);
        return (const void *)getauxval(AT_PHDR);
    }
    // Without memcmp, which may still be a sanitizer's.
    const ElfW(Ehdr) *header = (const void *)object->start;
    bool is_mapped = readable_probe(object->start) && header->e_ident[EI_MAG0] == ELFMAG0 &&
                     header->e_ident[EI_MAG1] == ELFMAG1 &&
                     header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) <= SMALLEST_PAGE;
    *count = is_mapped ? header->e_phnum : 0;
    return is_mapped ? (const void *)(object->start + header->e_phoff) : NULL;
}

// A link map has its object's start and end side by side, at a place that this library's own shows.
// Returns 0 where it does not.
static size_t find_extent_word(void)
{
    static _Atomic size_t known;
    for (const struct link_map *map = _r_debug.r_map; map && !known; map = map->l_next) {
        const uintptr_t *words = (const uintptr_t *)map;
        for (size_t word = 1; map->l_ld == _DYNAMIC && word < LINK_MAP_WORDS && !known; word++)
            if (words[word] == (uintptr_t)__ehdr_start &&
                words[word + 1] - (uintptr_t)_end < SMALLEST_PAGE)
                known = word;
    }
    return known;
}

// The kernel leaves a hole between the loader's own code and data, where other objects come to lie.
static void read_headers(struct loaded_object *object)
{
    size_t count;
    const ElfW(Phdr) *headers = object_program_headers(object, &count);
    bool is_loader = _r_debug.r_brk >= object->start && _r_debug.r_brk < object->end;
    for (size_t index = 0; index < count; index++) {
        uintptr_t start = object->map->l_addr + headers[index].p_vaddr;
        if (headers[index].p_type == PT_GNU_EH_FRAME)
            object->frame_header = start;
        if (is_loader && headers[index].p_type == PT_LOAD && headers[index].p_flags & PF_X)
            object->end = start + headers[index].p_memsz;
    }
}

// Of the objects that it passes, it reads only the link maps: another thread may be unmapping one.
static COLD bool walk_to(uintptr_t address, struct loaded_object *found)
{
    walks++;
    size_t word = find_extent_word();
    bool is_found = false;
    for (struct link_map *map = _r_debug.r_map; word && map && !is_found; map = map->l_next) {
        const uintptr_t *extent = (const uintptr_t *)map + word;
        if (address < extent[0] || address >= extent[1])
            continue;
        *found = (struct loaded_object){map, extent[0], .end = extent[1]};
        read_headers(found);
        is_found = address < found->end;
    }
    walks--;
    return is_found;
}

bool object_find(uintptr_t address, struct loaded_object *found)
{
    struct dl_find_object answer;
    if (!_dl_find_object)
        return walk_to(address, found);
    if (_dl_find_object((void *)address, &answer) != 0)
        return false;
    *found =
        (struct loaded_object){answer.dlfo_link_map, (uintptr_t)answer.dlfo_map_start,
                               (uintptr_t)answer.dlfo_map_end, (uintptr_t)answer.dlfo_eh_frame};
    return true;
}

// The loader takes a link map off its list before it frees it, so only an earlier walk can reach
// it. Should there be no room to keep a block, it is never freed.
bool object_delay_free(void *block, void (*release)(void *))
{
    if (_dl_find_object || _r_debug.r_state != RT_DELETE)
        return false;
    atomic_thread_fence(memory_order_seq_cst);
    bool must_wait = walks;
    for (size_t index = 0; index < DELAYED_BLOCKS; index++) {
        void *kept = NULL;
        if (must_wait && atomic_compare_exchange_strong(&delayed[index], &kept, block))
            break;
        if (!must_wait && delayed[index] && (kept = atomic_exchange(&delayed[index], NULL)))
            release(kept);
    }
    return must_wait;
}
