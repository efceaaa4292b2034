#include "runtime/drain/dictionary.h"

enum { BLOCK_TARGET_BYTES = 1 << 20 };

// Gives `key` the next id, and begins the body of its record.
static uint32_t begin_definition(struct dictionary *dictionary, enum definition_tag tag,
                                 uint64_t key)
{
    uint32_t id = (uint32_t)dictionary->ids[tag].count + 1;
    map_put(&dictionary->ids[tag], key, id);
    dictionary->body.size = 0;
    buffer_put_number(&dictionary->body, id);
    return id;
}

static uint32_t define_texts(struct dictionary *dictionary, enum definition_tag tag,
                             const struct text *texts, size_t count)
{
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = hash_bytes(key, texts[i].bytes, texts[i].length);
    uint32_t id = (uint32_t)map_get(&dictionary->ids[tag], key);
    if (id)
        return id;
    id = begin_definition(dictionary, tag, key);
    for (size_t i = 0; i < count; i++)
        buffer_put_text(&dictionary->body, texts[i]);
    buffer_put_record(&dictionary->records, tag, &dictionary->body);
    return id;
}

static uint32_t define_numbers(struct dictionary *dictionary, enum definition_tag tag,
                               const uint64_t *numbers, size_t count)
{
    uint64_t key = hash_bytes(0, numbers, count * sizeof *numbers);
    uint32_t id = (uint32_t)map_get(&dictionary->ids[tag], key);
    if (id)
        return id;
    id = begin_definition(dictionary, tag, key);
    for (size_t i = 0; i < count; i++)
        buffer_put_number(&dictionary->body, numbers[i]);
    buffer_put_record(&dictionary->records, tag, &dictionary->body);
    return id;
}

uint32_t dictionary_name(struct dictionary *dictionary, struct text name)
{
    name.length = LESSER(name.length, MAX_TEXT_BYTES);
    return name.length ? define_texts(dictionary, DEFINE_NAME, &name, 1) : 0;
}

uint32_t dictionary_module(struct dictionary *dictionary, struct text path, struct text build_id)
{
    return define_texts(dictionary, DEFINE_MODULE, (struct text[]){path, build_id}, 2);
}

uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t outer, uint32_t module,
                          uint64_t offset)
{
    uint32_t frame = define_numbers(dictionary, DEFINE_FRAME, (uint64_t[]){module, offset}, 2);
    uint64_t key = map_pair_key(outer, frame);
    uint32_t id = (uint32_t)map_get(&dictionary->ids[DEFINE_STACK], key);
    if (id)
        return id;
    id = begin_definition(dictionary, DEFINE_STACK, key);
    buffer_put_number(&dictionary->body, id - outer);
    buffer_put_number(&dictionary->body, frame);
    buffer_put_record(&dictionary->records, DEFINE_STACK, &dictionary->body);
    return id;
}

uint32_t dictionary_location(struct dictionary *dictionary, const struct text names[3],
                             uint32_t line, uint32_t color)
{
    uint64_t numbers[5] = {[3] = line, [4] = color};
    for (size_t i = 0; i < 3; i++)
        numbers[i] = dictionary_name(dictionary, names[i]);
    return define_numbers(dictionary, DEFINE_LOCATION, numbers, COUNT_OF(numbers));
}

static void emit_range(const struct dictionary *dictionary, size_t from, size_t to,
                       block_receiver *emit, void *context)
{
    while (from < to) {
        const uint8_t *start = dictionary->records.bytes + from;
        struct cursor records = cursor_over(start, to - from), body;
        uint64_t tag;
        while (records.next - start < BLOCK_TARGET_BYTES && cursor_record(&records, &tag, &body))
            continue;
        struct block block = {
            .kind = BLOCK_DEFINITIONS, .bytes = start, .size = (size_t)(records.next - start)};
        emit(context, &block);
        from += block.size;
    }
}

void dictionary_emit_new(struct dictionary *dictionary, block_receiver *emit, void *context)
{
    size_t end = dictionary->records.size;
    emit_range(dictionary, dictionary->emitted, end, emit, context);
    dictionary->emitted = end;
}

void dictionary_emit_again(const struct dictionary *dictionary, block_receiver *emit, void *context)
{
    emit_range(dictionary, 0, dictionary->emitted, emit, context);
}

void dictionary_free(struct dictionary *dictionary)
{
    for (size_t tag = 0; tag < COUNT_OF(dictionary->ids); tag++)
        map_free(&dictionary->ids[tag]);
    buffer_free(&dictionary->records);
    buffer_free(&dictionary->body);
}
