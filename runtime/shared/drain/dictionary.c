#include "runtime/shared/drain/dictionary.h"

enum { BLOCK_TARGET_BYTES = 1 << 20, MOST_MERGED_FRAMES = 8, TEXT_BYTES_PER_STACK = 16 };

#define MERGED_NAME "[many names, merged]"

// `quarters` is the share of the limit that this kind may have.
static bool has_room(struct dictionary *dictionary, enum definition_tag tag, size_t quarters)
{
    size_t limit = dictionary->limit;
    bool is_full =
        limit && (dictionary->counts[tag] >= limit / 4 * quarters ||
                  (tag == DEFINE_NAME && dictionary->text_bytes >= limit * TEXT_BYTES_PER_STACK));
    dictionary->has_merged |= is_full;
    return !is_full;
}

// Returns the next id, and begins the body of its record.
static uint32_t begin_definition(struct dictionary *dictionary, enum definition_tag tag)
{
    uint32_t id = ++dictionary->counts[tag];
    dictionary->body.size = 0;
    buffer_put_number(&dictionary->body, id);
    return id;
}

// Both return 0 for what is new and has no room, unless it stands for such things.
static uint32_t define_texts(struct dictionary *dictionary, enum definition_tag tag,
                             const struct text *texts, size_t count, bool is_stand_in)
{
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = hash_bytes(key, texts[i].bytes, texts[i].length);
    uint32_t id = (uint32_t)map_get(&dictionary->ids[tag], key);
    if (id || !(is_stand_in || has_room(dictionary, tag, 1)))
        return id;
    id = begin_definition(dictionary, tag);
    map_put(&dictionary->ids[tag], key, id);
    for (size_t i = 0; i < count; i++)
        buffer_put_text(&dictionary->body, texts[i]);
    dictionary->text_bytes += dictionary->body.size;
    buffer_put_record(&dictionary->records, tag, &dictionary->body);
    return id;
}

static uint32_t define_numbers(struct dictionary *dictionary, enum definition_tag tag,
                               const uint64_t *numbers, size_t count, bool is_stand_in)
{
    uint64_t key = hash_bytes(0, numbers, count * sizeof *numbers);
    uint32_t id = (uint32_t)map_get(&dictionary->ids[tag], key);
    if (id || !(is_stand_in || has_room(dictionary, tag, tag == DEFINE_FRAME ? 2 : 1)))
        return id;
    id = begin_definition(dictionary, tag);
    map_put(&dictionary->ids[tag], key, id);
    for (size_t i = 0; i < count; i++)
        buffer_put_number(&dictionary->body, numbers[i]);
    buffer_put_record(&dictionary->records, tag, &dictionary->body);
    return id;
}

static uint32_t merged_name(struct dictionary *dictionary)
{
    return define_texts(dictionary, DEFINE_NAME, (struct text[]){text_of(MERGED_NAME)}, 1, true);
}

uint32_t dictionary_name(struct dictionary *dictionary, struct text name)
{
    name.length = LESSER(name.length, MAX_TEXT_BYTES);
    return name.length
               ? define_texts(dictionary, DEFINE_NAME, &name, 1, false) ?: merged_name(dictionary)
               : 0;
}

uint32_t dictionary_module_of_build(const struct dictionary *dictionary, struct text build_id)
{
    return (uint32_t)map_get(&dictionary->builds, hash_bytes(0, build_id.bytes, build_id.length));
}

uint32_t dictionary_module(struct dictionary *dictionary, struct text path, struct text build_id)
{
    uint32_t id =
        define_texts(dictionary, DEFINE_MODULE, (struct text[]){path, build_id}, 2, false);
    if (id && build_id.length && !dictionary_module_of_build(dictionary, build_id))
        map_put(&dictionary->builds, hash_bytes(0, build_id.bytes, build_id.length), id);
    return id
               ?: define_texts(dictionary, DEFINE_MODULE,
                               (struct text[]){text_of(MERGED_NAME), text_of("")}, 2, true);
}

static uint32_t merged_frame(struct dictionary *dictionary)
{
    return define_numbers(dictionary, DEFINE_FRAME, (uint64_t[]){0, FRAME_OFFSET_MERGED}, 2, true);
}

uint32_t dictionary_frame(struct dictionary *dictionary, uint32_t module, uint64_t offset,
                          uint32_t pid)
{
    size_t count = module || offset <= FRAME_OFFSET_MERGED ? 2 : 3;
    return define_numbers(dictionary, DEFINE_FRAME, (uint64_t[]){module, offset, pid}, count, false)
               ?: merged_frame(dictionary);
}

uint32_t dictionary_located_frame(struct dictionary *dictionary, uint32_t location,
                                  uint64_t address, uint32_t pid)
{
    return define_numbers(dictionary, DEFINE_FRAME, (uint64_t[]){0, address, pid, location}, 4,
                          false)
               ?: merged_frame(dictionary);
}

static uint32_t define_stack(struct dictionary *dictionary, uint32_t outer, uint32_t frame,
                             size_t quarters)
{
    uint64_t key = map_pair_key(outer, frame);
    ARRAY_EXTEND(&dictionary->first_callees, (size_t)outer + 1);
    struct first_callee *first = &dictionary->first_callees.items[outer];
    uint32_t id = !first->stack || first->frame == frame
                      ? first->stack
                      : (uint32_t)map_get(&dictionary->ids[DEFINE_STACK], key);
    if (id || (quarters && !has_room(dictionary, DEFINE_STACK, quarters)))
        return id;
    id = begin_definition(dictionary, DEFINE_STACK);
    if (first->stack)
        map_put(&dictionary->ids[DEFINE_STACK], key, id);
    else
        *first = (struct first_callee){frame, id};
    buffer_put_number(&dictionary->body, id - outer);
    buffer_put_number(&dictionary->body, frame);
    buffer_put_record(&dictionary->records, DEFINE_STACK, &dictionary->body);
    return id;
}

uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t outer, uint32_t frame)
{
    return define_stack(dictionary, outer, frame, 4);
}

// Ever fewer of the inner frames are kept, each length with a further quarter of the limit.
uint32_t dictionary_merged_stack(struct dictionary *dictionary, const uint32_t *frames,
                                 size_t count)
{
    uint32_t root = define_stack(dictionary, 0, merged_frame(dictionary), 0), id = 0;
    for (size_t kept = MOST_MERGED_FRAMES, quarters = 5; kept && !id; kept /= 2, quarters++) {
        id = root;
        for (size_t i = count - LESSER(count, kept); i < count && id; i++)
            id = define_stack(dictionary, id, frames[i], quarters);
    }
    return id ?: root;
}

uint32_t dictionary_location(struct dictionary *dictionary, const struct text names[3],
                             uint32_t line, uint32_t color)
{
    uint64_t numbers[5] = {[3] = line, [4] = color};
    for (size_t i = 0; i < 3; i++)
        numbers[i] = dictionary_name(dictionary, names[i]);
    return define_numbers(dictionary, DEFINE_LOCATION, numbers, COUNT_OF(numbers), false)
               ?: define_numbers(dictionary, DEFINE_LOCATION,
                                 (uint64_t[COUNT_OF(numbers)]){merged_name(dictionary)},
                                 COUNT_OF(numbers), true);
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
    ARRAY_FREE(&dictionary->first_callees);
    map_free(&dictionary->builds);
    buffer_free(&dictionary->records);
    buffer_free(&dictionary->body);
}
