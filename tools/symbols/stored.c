#include "tools/symbols/stored.h"

#include <string.h>

#include "runtime/shared/base/memory.h"

// Writes the string's own record first, if the block does not have it yet.
static void put_string(struct stored_writer *writer, const char *string)
{
    uint64_t number = string ? map_get(&writer->strings, (uintptr_t)string) : 0;
    if (string && !number) {
        struct buffer body = {0};
        buffer_put_text(&body, (struct text){string, strnlen(string, MAX_TEXT_BYTES)});
        buffer_put_record(&writer->block, SYMBOLS_TEXT, &body);
        buffer_free(&body);
        number = writer->strings.count + 1;
        map_put(&writer->strings, (uintptr_t)string, number);
    }
    buffer_put_number(&writer->record, number);
}

static void end_record(struct stored_writer *writer, enum symbols_tag tag)
{
    buffer_put_record(&writer->block, tag, &writer->record);
    writer->record.size = 0;
}

void stored_put_module(struct stored_writer *writer, uint32_t module,
                       struct fingerprint fingerprint)
{
    buffer_put_number(&writer->record, module);
    buffer_put_number(&writer->record, fingerprint.size);
    buffer_put_number(&writer->record, fingerprint.checksum);
    end_record(writer, SYMBOLS_MODULE);
}

void stored_put_frame(struct stored_writer *writer, uint32_t frame, const source_chain *chain)
{
    buffer_put_number(&writer->record, frame);
    buffer_put_number(&writer->record, chain->count);
    for (size_t index = 0; index < chain->count; index++) {
        const struct source_frame *source = &chain->items[index];
        put_string(writer, source->function);
        put_string(writer, source->file);
        buffer_put_number(&writer->record, source->line);
    }
    end_record(writer, SYMBOLS_FRAME);
}

void stored_put_variable(struct stored_writer *writer, uint32_t module, const struct range *place,
                         const char *name)
{
    buffer_put_number(&writer->record, module);
    buffer_put_number(&writer->record, place->start);
    buffer_put_number(&writer->record, place->end - place->start);
    put_string(writer, name);
    end_record(writer, SYMBOLS_VARIABLE);
}

struct buffer stored_take_block(struct stored_writer *writer)
{
    struct buffer block = writer->block;
    buffer_free(&writer->record);
    map_free(&writer->strings);
    *writer = (struct stored_writer){0};
    return block;
}

struct reading {
    struct stored_names *names;
    struct name_pool *pool;
    ARRAY(const char *) strings;
};

static const char *get_string(const struct reading *reading, struct cursor *record)
{
    uint64_t number = cursor_number(record);
    record->failed |= number > reading->strings.count;
    return number && !record->failed ? reading->strings.items[number - 1] : NULL;
}

static struct stored_module *ensure_module(struct stored_names *names, uint64_t id)
{
    struct stored_module *module = stored_module(names, id);
    if (!module) {
        module = memory_zeroed(1, sizeof *module);
        map_put_pointer(&names->modules, id, module);
    }
    return module;
}

static void read_module(struct reading *reading, struct cursor *record)
{
    uint64_t id = cursor_number(record);
    uint64_t size = cursor_number(record);
    uint64_t checksum = cursor_number(record);
    if (record->failed)
        return;
    struct stored_module *module = ensure_module(reading->names, id);
    module->was_found = true;
    module->fingerprint = (struct fingerprint){size, checksum};
}

static void free_chain(source_chain *chain)
{
    if (chain)
        ARRAY_FREE(chain);
    free(chain);
}

static void read_frame(struct reading *reading, struct cursor *record)
{
    uint64_t id = cursor_number(record);
    uint64_t count = cursor_number(record);
    record->failed |= count > MAX_INLINE_DEPTH;
    source_chain *chain = memory_zeroed(1, sizeof *chain);
    while (chain->count < count && !record->failed) {
        struct source_frame *source = ARRAY_ADD(chain);
        source->function = get_string(reading, record);
        source->file = get_string(reading, record);
        source->line = (uint32_t)cursor_number(record);
    }
    if (record->failed || stored_chain(reading->names, id))
        free_chain(chain);
    else
        map_put_pointer(&reading->names->chains, id, chain);
}

static void read_variable(struct reading *reading, struct cursor *record)
{
    uint64_t id = cursor_number(record);
    uint64_t offset = cursor_number(record);
    uint64_t size = cursor_number(record);
    const char *name = get_string(reading, record);
    if (name)
        ranges_add(&ensure_module(reading->names, id)->variables, offset, size, name);
}

static void read_text(struct reading *reading, struct cursor *record)
{
    struct text text = cursor_text(record);
    record->failed |= text.length > MAX_TEXT_BYTES;
    if (!record->failed)
        *ARRAY_ADD(&reading->strings) = name_pool_add(reading->pool, text);
}

bool stored_read(struct stored_names *names, struct name_pool *pool, const struct block *block)
{
    struct reading reading = {.names = names, .pool = pool};
    struct cursor records = cursor_over(block->bytes, block->size), record = {0};
    uint64_t tag;
    while (!record.failed && cursor_record(&records, &tag, &record)) {
        if (tag == SYMBOLS_TEXT)
            read_text(&reading, &record);
        else if (tag == SYMBOLS_MODULE)
            read_module(&reading, &record);
        else if (tag == SYMBOLS_FRAME)
            read_frame(&reading, &record);
        else if (tag == SYMBOLS_VARIABLE)
            read_variable(&reading, &record);
    }
    ARRAY_FREE(&reading.strings);
    return !records.failed && !record.failed;
}

struct stored_module *stored_module(const struct stored_names *names, uint64_t module)
{
    return map_get_pointer(&names->modules, module);
}

const source_chain *stored_chain(const struct stored_names *names, uint64_t frame)
{
    return map_get_pointer(&names->chains, frame);
}

void stored_names_free(struct stored_names *names)
{
    MAP_FOR_EACH (entry, &names->modules) {
        struct stored_module *module = stored_module(names, entry->key);
        ranges_free(&module->variables);
        free(module);
    }
    MAP_FOR_EACH (entry, &names->chains)
        free_chain(map_get_pointer(&names->chains, entry->key));
    map_free(&names->modules);
    map_free(&names->chains);
}
