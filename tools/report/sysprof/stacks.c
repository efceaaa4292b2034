#include "tools/report/sysprof/stacks.h"

#include <gelf.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/keyed.h"
#include "tools/report/sysprof/bundle.h"
#include "tools/symbols/files/elf_file.h"
#include "tools/symbols/names/demangle.h"
#include "tools/symbols/stored.h"

enum { MAX_ANCESTORS = 64 };

struct mapping {
    uint64_t offset, inode;
    const char *path;
    uint32_t module; // 0 until the first use.
    uint64_t bias;   // From an offset in the file to an ELF address.
};

struct address_space {
    uint32_t parent;
    struct ranges mappings; // Each value is an index in the list of them.
};

struct capture_stacks {
    struct dictionary *dictionary;
    struct name_pool pool;
    struct bundle bundle;
    KEYED(struct address_space) spaces; // By pid.
    ARRAY(struct mapping) mappings;
    struct map generated; // Names by their made-up addresses.
    struct map frames;    // By pid and address.
    uint32_t named_frames;
    struct stored_writer names;
};

struct capture_stacks *capture_stacks_create(struct dictionary *dictionary)
{
    struct capture_stacks *stacks = memory_zeroed(1, sizeof *stacks);
    stacks->dictionary = dictionary;
    stacks->bundle.pool = &stacks->pool;
    return stacks;
}

void capture_stacks_destroy(struct capture_stacks *stacks)
{
    ARRAY_FOR_EACH (space, &stacks->spaces)
        ranges_free(&space->mappings);
    KEYED_FREE(&stacks->spaces);
    ARRAY_FREE(&stacks->mappings);
    map_free(&stacks->generated);
    map_free(&stacks->frames);
    bundle_free(&stacks->bundle);
    name_pool_free(&stacks->pool);
    free(stacks);
}

static void learn_mapping(struct capture_stacks *stacks, const SysprofCaptureMap *map)
{
    const char *path = name_pool_add(&stacks->pool, capture_tail(&map->frame, map->filename));
    if (!path)
        return;
    ranges_add(&KEYED_GET(&stacks->spaces, (uint32_t)map->frame.pid)->mappings, map->start,
               map->end - map->start, (const void *)stacks->mappings.count);
    *ARRAY_ADD(&stacks->mappings) = (struct mapping){map->offset, map->inode, .path = path};
}

// The library's iterator would follow a damaged count out of the frame.
static void learn_generated(struct capture_stacks *stacks, const SysprofCaptureJitmap *list)
{
    const char *next = (const char *)list->data, *end = (const char *)list + list->frame.len;
    SysprofCaptureAddress address;
    for (uint32_t left = list->n_jitmaps; left && end - next > (ptrdiff_t)sizeof address; left--) {
        memcpy(&address, next, sizeof address);
        struct text name = capture_tail(&list->frame, next + sizeof address);
        if (name.length)
            map_put_pointer(&stacks->generated, address,
                            (void *)name_pool_add(&stacks->pool, name));
        next = name.bytes + name.length + 1;
    }
}

void capture_stacks_learn(struct capture_stacks *stacks, const SysprofCaptureFrame *frame)
{
    const SysprofCaptureFork *fork = (const void *)frame;
    if (frame->type == SYSPROF_CAPTURE_FRAME_MAP)
        learn_mapping(stacks, (const void *)frame);
    else if (frame->type == SYSPROF_CAPTURE_FRAME_JITMAP)
        learn_generated(stacks, (const void *)frame);
    else if (frame->type == SYSPROF_CAPTURE_FRAME_FILE_CHUNK)
        bundle_add_chunk(&stacks->bundle, (const void *)frame);
    else if (frame->type == SYSPROF_CAPTURE_FRAME_FORK && fork->child_pid != frame->pid)
        KEYED_GET(&stacks->spaces, (uint32_t)fork->child_pid)->parent = (uint32_t)frame->pid;
}

void capture_stacks_prepare(struct capture_stacks *stacks)
{
    bundle_parse(&stacks->bundle);
}

// A capture has no build ids. A file that is not the mapped one, by its inode, must give no names,
// and so its module gets no directory.
static void open_module(struct capture_stacks *stacks, struct mapping *mapping)
{
    struct elf_file file = {0};
    bool is_same = *mapping->path == '/' && elf_file_open(&file, mapping->path) &&
                   file.status.st_ino == mapping->inode;
    GElf_Phdr segment;
    for (int index = 0; is_same && gelf_getphdr(file.elf, index, &segment); index++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            mapping->offset < segment.p_offset + segment.p_filesz) {
            mapping->bias = segment.p_vaddr - segment.p_offset;
            break;
        }
    elf_file_close(&file);
    mapping->module =
        dictionary_module(stacks->dictionary,
                          text_of(is_same ? mapping->path : basename(mapping->path)), text_of(""));
}

// A forked child has its parent's mappings.
static const struct range *find_mapping(struct capture_stacks *stacks, uint32_t pid,
                                        uint64_t address)
{
    struct address_space *space = KEYED_FIND(&stacks->spaces, pid);
    for (unsigned step = 0; space && step < MAX_ANCESTORS; step++) {
        const struct range *range = ranges_find(&space->mappings, address);
        if (range)
            return range;
        space = space->parent ? KEYED_FIND(&stacks->spaces, space->parent) : NULL;
    }
    return NULL;
}

// A trace keeps return addresses, so `past` is 1 for the address of an instruction.
static uint32_t define_frame(struct capture_stacks *stacks, uint32_t pid, uint64_t address,
                             unsigned past, bool in_kernel)
{
    const char *name = map_get_pointer(&stacks->generated, address);
    const struct range *range = name || in_kernel ? NULL : find_mapping(stacks, pid, address);
    uint64_t offset = name ? address : address + past; // Made-up addresses lie side by side.
    uint32_t module = 0;
    if (name || in_kernel) {
        module = dictionary_module(stacks->dictionary, text_of(name ? "[generated]" : "[kernel]"),
                                   text_of(""));
    } else if (range) {
        struct mapping *mapping = &stacks->mappings.items[(size_t)range->value];
        if (!mapping->module)
            open_module(stacks, mapping);
        module = mapping->module;
        offset += mapping->offset + mapping->bias - range->start;
    }
    uint32_t frame = dictionary_frame(stacks->dictionary, module, offset, pid);
    name = name ?: bundle_name(&stacks->bundle, pid, address, in_kernel);
    if (name && frame > stacks->named_frames) {
        struct source_frame source = {.function = demangle_or_keep(&stacks->pool, name)};
        stored_put_frame(&stacks->names, frame, &(source_chain){&source, 1, 1});
    }
    stacks->named_frames = GREATER(stacks->named_frames, frame);
    return frame;
}

uint32_t capture_stack(struct capture_stacks *stacks, const SysprofCaptureFrame *frame,
                       const SysprofCaptureAddress *addresses, size_t count)
{
    uint32_t frames[MAX_STACK_DEPTH], depth = 0, pid = (uint32_t)frame->pid, stack = 0;
    SysprofAddressContext context = SYSPROF_ADDRESS_CONTEXT_USER;
    unsigned past = frame->type == SYSPROF_CAPTURE_FRAME_SAMPLE;
    for (size_t index = 0; index < count && depth < MAX_STACK_DEPTH; index++) {
        SysprofAddressContext next;
        if (sysprof_address_is_context_switch(addresses[index], &next)) {
            context = next;
            past = 1;
            continue;
        }
        uint64_t key = hash_combine(hash_word(map_pair_key(pid, past)), addresses[index]);
        if (!map_get(&stacks->frames, key))
            map_put(&stacks->frames, key,
                    define_frame(stacks, pid, addresses[index], past,
                                 context == SYSPROF_ADDRESS_CONTEXT_KERNEL));
        frames[depth++] = (uint32_t)map_get(&stacks->frames, key);
        past = 0;
    }
    while (depth)
        stack = dictionary_stack(stacks->dictionary, stack, frames[--depth]);
    return stack;
}

struct buffer capture_stacks_take_names(struct capture_stacks *stacks)
{
    return stored_take_block(&stacks->names);
}
