#include "tools/report/export/pprof_message.h"

#include <string.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "tools/report/stack.h"
#include "tools/text/escape.h"

// The field numbers of profile.proto.
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_STRING, LABEL_NUMBER, LABEL_UNIT };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILE = 5, MAPPING_BUILD_ID };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, MAPPING_BITS = 36 };

struct pprof_message {
    struct analysis *analysis;
    size_t value_count;
    struct buffer message; // Repeated fields may be interleaved, so each is added as it comes up.
    struct map strings, functions, locations;
    struct map modules; // By the string of a path: the catalog's id.
    struct buffer sample_locations, sample_labels;
};

static void put_number(struct buffer *out, unsigned field, uint64_t number)
{
    buffer_put_number(out, field << 3 | WIRE_NUMBER);
    buffer_put_number(out, LESSER(number, INT64_MAX));
}

// Empties `inner`.
static void put_inner(struct buffer *out, unsigned field, struct buffer *inner)
{
    buffer_put_record(out, field << 3 | WIRE_BYTES, inner);
    buffer_free(inner);
}

// Protocol buffers allow only valid UTF-8, so other bytes are spelled out.
static uint64_t string_id(struct pprof_message *profile, const char *string)
{
    struct text text = text_of(string);
    uint64_t key = hash_bytes(0, text.bytes, text.length), found = map_get(&profile->strings, key);
    if (found)
        return found - 1;
    char *escaped = escape_copy(text);
    buffer_put_number(&profile->message, PROFILE_STRING << 3 | WIRE_BYTES);
    buffer_put_text(&profile->message, text_of(escaped));
    free(escaped);
    map_put(&profile->strings, key, profile->strings.count + 1);
    return profile->strings.count - 1;
}

static void put_type(struct pprof_message *profile, unsigned field, struct pprof_type type)
{
    struct buffer inner = {0};
    put_number(&inner, TYPE_NAME, string_id(profile, type.name));
    put_number(&inner, TYPE_UNIT, string_id(profile, type.unit));
    put_inner(&profile->message, field, &inner);
}

static uint64_t build_id_string(struct pprof_message *profile, struct text build_id)
{
    char *digits = memory_zeroed(build_id.length + 1, 2);
    for (size_t index = 0; index < build_id.length; index++)
        snprintf(digits + 2 * index, 3, "%02x", (uint8_t)build_id.bytes[index]);
    uint64_t id = string_id(profile, digits);
    free(digits);
    return id;
}

static void put_mapping(struct pprof_message *profile, uint64_t id)
{
    struct catalog_module module = catalog_module(profile->analysis->catalog, id);
    struct buffer inner = {0};
    put_number(&inner, MAPPING_ID, id);
    put_number(&inner, MAPPING_START, id << MAPPING_BITS);
    put_number(&inner, MAPPING_LIMIT, (id + 1) << MAPPING_BITS);
    put_number(&inner, MAPPING_FILE, string_id(profile, module.path));
    put_number(&inner, MAPPING_BUILD_ID, build_id_string(profile, module.build_id));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(&inner, field, true);
    put_inner(&profile->message, PROFILE_MAPPING, &inner);
    map_put(&profile->modules, string_id(profile, module.path), id);
}

// Readers take the first mapping for the program's own.
static void put_mappings(struct pprof_message *profile)
{
    const struct catalog *catalog = profile->analysis->catalog;
    const char *executable = "";
    ARRAY_FOR_EACH (process, &profile->analysis->model->processes)
        if ((*process)->selected && !*executable)
            executable = catalog_name(catalog, (*process)->executable);
    for (int is_first = 1; is_first >= 0; is_first--)
        for (uint32_t id = 1; id <= catalog_counts(catalog).modules; id++)
            if ((strcmp(catalog_module(catalog, id).path, executable) == 0) == is_first)
                put_mapping(profile, id);
}

struct pprof_message *pprof_create(struct analysis *analysis, const struct pprof_type *types,
                                   size_t default_type, struct pprof_type period_type,
                                   uint64_t period)
{
    struct pprof_message *profile = memory_zeroed(1, sizeof *profile);
    profile->analysis = analysis;
    string_id(profile, "");
    for (; profile->value_count < PPROF_MAX_VALUES && types[profile->value_count].name;
         profile->value_count++)
        put_type(profile, PROFILE_SAMPLE_TYPE, types[profile->value_count]);
    put_number(&profile->message, PROFILE_DEFAULT_TYPE,
               string_id(profile, types[default_type].name));
    put_type(profile, PROFILE_PERIOD_TYPE, period_type);
    put_number(&profile->message, PROFILE_PERIOD, period);
    put_number(&profile->message, PROFILE_TIME,
               analysis->model->info.start_realtime_ns + analysis->from);
    put_number(&profile->message, PROFILE_DURATION, analysis->to - analysis->from);
    put_mappings(profile);
    return profile;
}

void pprof_comment(struct pprof_message *profile, const char *text)
{
    put_number(&profile->message, PROFILE_COMMENT, string_id(profile, text));
}

static uint64_t function_id(struct pprof_message *profile, const struct symbol_frame *frame)
{
    uint64_t name = string_id(profile, frame->label), file = string_id(profile, frame->file);
    uint64_t full_name = string_id(profile, frame->function);
    uint64_t key = hash_combine(hash_combine(hash_word(name), full_name), file);
    if (map_get(&profile->functions, key))
        return map_get(&profile->functions, key);
    map_put(&profile->functions, key, profile->functions.count + 1);
    struct buffer inner = {0};
    put_number(&inner, FUNCTION_ID, profile->functions.count);
    put_number(&inner, FUNCTION_NAME, name);
    put_number(&inner, FUNCTION_SYSTEM_NAME, full_name);
    put_number(&inner, FUNCTION_FILE, file);
    put_inner(&profile->message, PROFILE_FUNCTION, &inner);
    return profile->functions.count;
}

// The frames are those of one address: each but the last is inlined into the next.
static void define_location(struct pprof_message *profile, uint64_t id,
                            const struct symbol_frame *const *frames, size_t count)
{
    struct buffer inner = {0}, line = {0};
    uint64_t module = map_get(&profile->modules, string_id(profile, frames[0]->module));
    put_number(&inner, LOCATION_ID, id);
    if (module && frames[0]->offset >> MAPPING_BITS == 0) {
        put_number(&inner, LOCATION_MAPPING, module);
        put_number(&inner, LOCATION_ADDRESS, module << MAPPING_BITS | frames[0]->offset);
    } else {
        // Scrapers tell locations apart by their addresses, from one profile to the next.
        struct text label = text_of(frames[0]->label), file = text_of(frames[0]->file);
        uint64_t hash = hash_bytes(hash_bytes(frames[0]->line, file.bytes, file.length),
                                   label.bytes, label.length);
        put_number(&inner, LOCATION_ADDRESS, hash >> 2 | UINT64_C(1) << 62);
    }
    for (size_t index = 0; index < count; index++) {
        put_number(&line, LINE_FUNCTION, function_id(profile, frames[index]));
        put_number(&line, LINE_NUMBER, frames[index]->line);
        put_inner(&inner, LOCATION_LINE, &line);
    }
    put_inner(&profile->message, PROFILE_LOCATION, &inner);
}

static void add_location(struct pprof_message *profile, uint64_t key,
                         const struct symbol_frame *const *frames, size_t count)
{
    if (!map_get(&profile->locations, key)) {
        map_put(&profile->locations, key, profile->locations.count + 1);
        define_location(profile, profile->locations.count, frames, count);
    }
    buffer_put_number(&profile->sample_locations, map_get(&profile->locations, key));
}

void pprof_add_frame(struct pprof_message *profile, const char *name, const char *file,
                     uint32_t line)
{
    const struct symbol_frame *frame =
        &(struct symbol_frame){.label = name, .file = file, .line = line};
    add_location(profile, hash_combine(hash_word(function_id(profile, frame)), line), &frame, 1);
}

void pprof_add_stack(struct pprof_message *profile, uint32_t id)
{
    const struct symbol_stack *stack = stack_resolve(profile->analysis, id);
    const struct symbol_frame *const *frames = stack->frames.items;
    for (size_t first = 0, end; first < stack->frames.count; first = end) {
        for (end = first + 1; end < stack->frames.count && frames[end - 1]->inlined;)
            end++;
        add_location(profile, (uintptr_t)frames[first], frames + first, end - first);
    }
    if (stack_marker(stack) || !stack->frames.count)
        pprof_add_frame(profile, stack_marker(stack) ?: "[no stack]", NULL, 0);
}

void pprof_add_label(struct pprof_message *profile, const char *key, const char *value)
{
    struct buffer inner = {0};
    put_number(&inner, LABEL_KEY, string_id(profile, key));
    put_number(&inner, LABEL_STRING, string_id(profile, value));
    put_inner(&profile->sample_labels, SAMPLE_LABEL, &inner);
}

void pprof_add_bytes_label(struct pprof_message *profile, uint64_t bytes)
{
    struct buffer inner = {0};
    put_number(&inner, LABEL_KEY, string_id(profile, "bytes"));
    put_number(&inner, LABEL_NUMBER, bytes);
    put_number(&inner, LABEL_UNIT, string_id(profile, "bytes"));
    put_inner(&profile->sample_labels, SAMPLE_LABEL, &inner);
}

void pprof_end_signed_sample(struct pprof_message *profile, const uint64_t *values)
{
    struct buffer packed = {0};
    for (size_t index = 0; index < profile->value_count; index++)
        buffer_put_number(&packed, values[index]);
    put_inner(&profile->sample_labels, SAMPLE_LOCATIONS, &profile->sample_locations);
    put_inner(&profile->sample_labels, SAMPLE_VALUES, &packed);
    put_inner(&profile->message, PROFILE_SAMPLE, &profile->sample_labels);
}

void pprof_end_sample(struct pprof_message *profile, const uint64_t *values)
{
    uint64_t capped[PPROF_MAX_VALUES] = {0};
    for (size_t index = 0; index < profile->value_count; index++)
        capped[index] = LESSER(values[index], INT64_MAX);
    pprof_end_signed_sample(profile, capped);
}

void pprof_finish(struct pprof_message *profile, FILE *out)
{
    fwrite(profile->message.bytes, 1, profile->message.size, out);
    buffer_free(&profile->message);
    map_free(&profile->strings);
    map_free(&profile->functions);
    map_free(&profile->locations);
    map_free(&profile->modules);
    free(profile);
}
