#include "runtime/recorder.h"

#include "runtime/heap/allocator.h"
#include "runtime/python/interpreter.h"

enum { NAME_SEED = 1, LOCATION_SEED };

static void (*_Atomic announce_more)(struct thread_state *);

void recorder_make_room_for_id(struct thread_state *thread)
{
    if (!id_table_make_room(&thread->ids))
        thread_forget_definitions(thread);
}

uint32_t recorder_define(struct thread_state *thread, enum record_type type, uint64_t key,
                         const uint64_t *words, size_t count)
{
    uint64_t head = record_head(type, 0, id_table_next_id(&thread->ids));
    return writer_put(&thread->writer, head, words, count) ? id_table_add(&thread->ids, key) : 0;
}

static bool put_terminated(struct writer *writer, struct text text, bool is_first)
{
    text.length = strnlen(text.bytes, LESSER(text.length, MAX_TEXT_BYTES / 4));
    return writer_put_bytes(writer, text, is_first) &&
           writer_put_bytes(writer, (struct text){"", 1}, false);
}

uint32_t recorder_module(struct thread_state *thread, const struct module *module)
{
    if (!module)
        return 0;
    struct writer *writer = &thread->writer;
    uint64_t *defined = &thread->defined_modules[module->id / 64], bit = UINT64_C(1)
                                                                         << module->id % 64;
    if (*defined & bit)
        return module->id;
    if (!writer_put_bytes(writer, text_of(module->directory), true) ||
        !put_terminated(writer, text_of(module->path), false) ||
        !writer_put_bytes(writer, (struct text){module->build_id, module->build_id_size}, false) ||
        !writer_put(writer, record_head(RECORD_MODULE, 0, module->id), NULL, 0))
        return 0;
    *defined |= bit;
    recorder_emit(thread, &(struct event){.type = EVENT_MODULE_MAP,
                                          .module_map = {module->id, module->bias, module->start,
                                                         module->end}});
    if (module->is_python)
        interpreter_notice(thread, module);
    return module->id;
}

void recorder_forget_module(const struct module *module)
{
    RECORD_EVENT(session_control(), .type = EVENT_MODULE_UNMAP,
                 .module_unmap = {module->start, module->end});
    if (module->is_python)
        interpreter_forget(module);
    module_forget(module);
    session_invalidate_addresses();
}

uint32_t recorder_name(struct thread_state *thread, struct text name)
{
    name.length = LESSER(name.length, MAX_TEXT_BYTES);
    if (!name.length)
        return 0;
    uint64_t key = hash_bytes(NAME_SEED, name.bytes, name.length);
    uint32_t id = id_table_find(&thread->ids, key);
    if (id)
        return id;
    recorder_make_room_for_id(thread);
    return writer_put_bytes(&thread->writer, name, true)
               ? recorder_define(thread, RECORD_NAME, key, NULL, 0)
               : 0;
}

uint32_t recorder_location(struct thread_state *thread, const void *address,
                           const struct location_text *location)
{
    const struct text *texts[] = {&location->name, &location->function, &location->file};
    const uint64_t numbers[] = {location->line, location->color};
    uint64_t key = address ? hash_word((uintptr_t)address)
                           : hash_bytes(LOCATION_SEED, numbers, sizeof numbers);
    for (size_t i = 0; !address && i < COUNT_OF(texts); i++)
        key = hash_bytes(key, texts[i]->bytes, texts[i]->length);
    uint32_t id = id_table_find(&thread->ids, key);
    if (id)
        return id;
    // Only the unloading of a known module makes threads forget its addresses.
    if (address)
        modules_find((uintptr_t)address);
    return recorder_define_location(thread, key, location);
}

uint32_t recorder_define_location(struct thread_state *thread, uint64_t key,
                                  const struct location_text *location)
{
    const struct text *texts[] = {&location->name, &location->function, &location->file};
    const uint64_t numbers[] = {location->line, location->color};
    recorder_make_room_for_id(thread);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (!put_terminated(&thread->writer, texts[i]->length ? *texts[i] : text_of(NULL), i == 0))
            return 0;
    return recorder_define(thread, RECORD_LOCATION, key, numbers, COUNT_OF(numbers));
}

void recorder_announce_process(struct thread_state *thread)
{
    for (const struct module *module = modules_next(NULL); module; module = modules_next(module))
        if (module->start != library_code.start)
            recorder_module(thread, module);
    uint32_t module = recorder_module(thread, modules_find(allocator.code.start));
    recorder_emit(
        thread,
        &(struct event){.type = EVENT_ALLOCATOR, .detail = allocator.kind, .allocator = {module}});
    void (*announce)(struct thread_state *) = announce_more;
    if (announce)
        announce(thread);
}

void recorder_on_announce(void (*announce)(struct thread_state *thread))
{
    announce_more = announce;
}
