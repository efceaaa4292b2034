#include "tools/collect/sampling/python.h"

#include <gelf.h>
#include <stdlib.h>

#include "runtime/shared/base/hash.h"
#include "runtime/shared/base/memory.h"
#include "runtime/shared/python/thread_name.h"

enum {
    PAGE = 4096,
    MOST_THREADS = 1 << 16,
    STACK_SLACK = 32 << 10, // A running thread has moved since its registers were taken.
};

struct remote_python {
    const struct space *space;
    const struct binary *binary;
    uint64_t runtime;
    bool is_known;
    struct python_layout layout;
    struct python_reader reader;
    // What has been read for the current stack:
    struct map pages;
    ARRAY(void *) copies;
    // Forgotten every second, since a code object may take the place of one that looks the same.
    struct map frame_ids;
    uint64_t ids_since;
    struct python_place place;
    struct python_frame frames[];
};

static const void *copy(struct remote_python *python, uintptr_t address, size_t size)
{
    void *bytes = *ARRAY_ADD(&python->copies) = memory_zeroed(size, 1);
    return space_read(python->space, address, bytes, size) == size ? bytes : NULL;
}

static const void *view(void *context, uintptr_t address, size_t size)
{
    struct remote_python *python = context;
    if (address % PAGE + size > PAGE)
        return copy(python, address, size);
    const char *page = map_get_pointer(&python->pages, address / PAGE);
    if (!page && (page = copy(python, address / PAGE * PAGE, PAGE)))
        map_put_pointer(&python->pages, address / PAGE, (void *)page);
    return page ? page + address % PAGE : NULL;
}

static void forget_copies(struct remote_python *python)
{
    ARRAY_FOR_EACH (bytes, &python->copies)
        free(*bytes);
    python->copies.count = 0;
    map_free(&python->pages);
}

static void search_symbols(struct binary *binary)
{
    static const char *const names[] = PYTHON_SYMBOL_NAMES;
    Elf *elf = binary->file.elf;
    GElf_Shdr header;
    GElf_Sym symbol;
    binary->was_searched = true;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        for (int index = 0; gelf_getsym(data, index, &symbol); index++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            for (size_t each = 0; name && symbol.st_shndx && each < COUNT_OF(names); each++)
                if (strcmp(name, names[each]) == 0)
                    binary->python_symbols[each] = symbol.st_value;
        }
    }
}

static struct remote_python *create(const struct space *space, const struct code *code)
{
    uint64_t addresses[COUNT_OF(code->binary->python_symbols)];
    for (size_t index = 0; index < COUNT_OF(addresses); index++) {
        uint64_t offset = code->binary->python_symbols[index];
        addresses[index] = offset ? offset + code_bias(code) : 0;
    }
    struct python_symbols symbols = {addresses[0], addresses[1], addresses[2], addresses[3]};
    size_t most = space->watched->setting->options->drain.max_depth;
    struct remote_python *python = memory_zeroed(1, sizeof *python + most * sizeof *python->frames);
    python->space = space;
    python->binary = code->binary;
    python->runtime = symbols.runtime;
    python->reader = (struct python_reader){&python->layout, symbols.code_type, view, python};
    python->is_known = python_identify(&python->reader, symbols, &python->layout);
    return python;
}

// Whether the stack passes through the interpreter. Only a program, or libpython, can be that.
static bool meets_python(struct space *space, const struct backtrace *backtrace)
{
    for (size_t depth = 0; depth < backtrace->depth; depth++) {
        const struct code *code = space_find(space, backtrace->addresses[depth] - 1);
        struct binary *binary = code ? code->binary : NULL;
        if (!binary)
            continue;
        if (!binary->was_searched &&
            (!strstr(binary->path, ".so") || strstr(binary->path, "/libpython")))
            search_symbols(binary);
        binary->was_searched = true;
        if (binary->python_symbols[0] && !space->python)
            space->python = create(space, code);
        if (space->python && space->python->binary == binary)
            return space->python->is_known;
    }
    return false;
}

// 3.10 keeps no tid, and 3.11 the parent's after a fork. But both point into the thread's stack.
static bool belongs_to(const struct remote_python *python, uint64_t state, pid_t own_tid,
                       const struct backtrace *backtrace)
{
    const struct python_layout *layout = &python->layout;
    if (layout->minor >= 12)
        return python_word(&python->reader, state, layout->thread.tid) == (uint64_t)own_tid;
    uint64_t call = python_word(&python->reader, state, layout->thread.call);
    return call + STACK_SLACK >= backtrace->stack_pointers[0] &&
           call <= backtrace->stack_pointers[backtrace->depth - 1];
}

static uint64_t search_states(const struct remote_python *python, pid_t own_tid,
                              const struct backtrace *backtrace)
{
    const struct python_reader *reader = &python->reader;
    const struct python_layout *layout = &python->layout;
    unsigned steps = 0;
    for (uint64_t interpreter = python_word(reader, python->runtime, layout->interpreter.first);
         interpreter && ++steps < MOST_THREADS;
         interpreter = python_word(reader, interpreter, layout->interpreter.next))
        for (uint64_t state = python_word(reader, interpreter, layout->interpreter.first_thread);
             state && ++steps < MOST_THREADS;
             state = python_word(reader, state, layout->thread.next))
            if (belongs_to(python, state, own_tid, backtrace))
                return state;
    return 0;
}

void python_find_thread(struct space *space, const struct backtrace *backtrace,
                        struct python_thread *thread)
{
    if (!meets_python(space, backtrace)) {
        // A stack that is cut short proves nothing.
        thread->state = backtrace->marker ? thread->state : 0;
        return;
    }
    if (!thread->state || !belongs_to(space->python, thread->state, thread->own_tid, backtrace))
        thread->state = search_states(space->python, thread->own_tid, backtrace);
    forget_copies(space->python);
}

static uint32_t frame_id(struct remote_python *python, const struct python_frame *frame)
{
    const struct python_layout *layout = &python->layout;
    uint64_t key = hash_combine(hash_word(frame->code), frame->instruction);
    key = hash_combine(key, python_word(&python->reader, frame->code, layout->code.lines));
    key = hash_combine(key, python_word(&python->reader, frame->code, layout->code.name));
    uint32_t id = (uint32_t)map_get(&python->frame_ids, key);
    struct python_place *place = &python->place;
    if (id || !python_describe(&python->reader, frame, 0, place))
        return id;
    id = drain_interpreted_frame(
        python->space->watched->setting->drain,
        (struct text[]){place->qualified_name, place->function, place->file}, place->line,
        place->enters_with);
    map_put(&python->frame_ids, key, id);
    return id;
}

static void note_name(struct remote_python *python, struct python_thread *thread,
                      const struct python_frame *root)
{
    const struct watched *watched = python->space->watched;
    struct text name = python_thread_name(&python->reader, root, &python->place);
    uint64_t hash = hash_bytes(0, name.bytes, name.length);
    if (name.length && hash != thread->name_hash)
        drain_note(watched->setting->drain,
                   &(struct event){.type = EVENT_THREAD_NAME,
                                   .detail = NAME_FROM_API,
                                   .process = watched->model->id,
                                   .thread_name = {(uint64_t)thread->own_tid, &name}});
    thread->name_hash = hash;
    thread->name_read_at = clock_now();
}

void python_read_stack(struct space *space, struct python_thread *thread,
                       struct interpreted_stack *stack)
{
    stack->frames.count = 0;
    struct remote_python *python = space->python;
    if (!thread->state)
        return;
    stack->read_at = clock_now();
    if (stack->read_at - python->ids_since > SECOND) {
        map_free(&python->frame_ids);
        python->ids_since = stack->read_at;
    }
    size_t count = python_list_frames(&python->reader, thread->state, python->frames,
                                      space->watched->setting->options->drain.max_depth);
    for (const struct python_frame *frame = python->frames; frame < python->frames + count;
         frame++) {
        uint32_t id = frame_id(python, frame);
        if (id)
            *ARRAY_ADD(&stack->frames) = (struct interpreted_frame){id, frame->anchor};
    }
    if (count && stack->read_at - thread->name_read_at > SECOND)
        note_name(python, thread, &python->frames[count - 1]);
    forget_copies(python);
}

void python_free(struct space *space)
{
    if (!space->python)
        return;
    forget_copies(space->python);
    ARRAY_FREE(&space->python->copies);
    map_free(&space->python->frame_ids);
    free(space->python);
}
