// Reads the limits of a gate.
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/compare/gate.h"
#include "tools/report/compare/measures.h"
#include "tools/text/message.h"
#include "tools/text/parse.h"

static const char *complain(char *complaint)
{
    static char *last;
    free(last);
    return last = complaint;
}

static bool find_field(const char *path, size_t *index)
{
    struct summary_field field;
    for (*index = 0; summary_field_at(NULL, *index, &field); ++*index)
        if (strcmp(path, field.path) == 0)
            return true;
    return false;
}

static const char *list_paths(const struct gate_limit *limit)
{
    char *list = NULL;
    struct summary_field field;
    const struct figure *type;
    for (size_t index = 0; !limit->subject && summary_field_at(NULL, index, &field); index++)
        string_append(&list, ", %s", field.path);
    for (size_t index = 0, place; (type = measure_type_at(index)); index++)
        if (measure_applies(type, limit->subject) &&
            (limit->subject || !find_field(type->total, &place)))
            string_append(&list, ", %s", limit->subject ? type->name : type->total);
    char *complaint = limit->subject
                          ? string_format("%s have no such figure; they have %s",
                                          profile_subjects[limit->subject].key, list + 2)
                          : string_format("there is no number '%s'; there are %s, and those of "
                                          "'holdup diff', written as in zones.NAME.p50_ns",
                                          limit->path, list + 2);
    free(list);
    return complain(complaint);
}

static const char *parse_value(const char *path, const char *text, uint64_t *value)
{
    enum unit_kind kind = unit_of(path)->kind;
    if (kind == UNIT_BYTES)
        return parse_size(text, value);
    // The field's name says nanoseconds, so a bare number counts those.
    return kind == UNIT_TIME ? parse_time_in(text, 1, value) : parse_count(text, value);
}

// A list of the summary stands for its length.
static const char *path_of_number(const char *path)
{
    static const char *const lengths[][2] = {
        {"findings", "finding_count"}, {"processes", "process_count"}, {"threads", "thread_count"}};
    for (size_t index = 0; index < COUNT_OF(lengths); index++)
        if (strcmp(path, lengths[index][0]) == 0)
            return lengths[index][1];
    return path;
}

// A name may hold dots, so it reaches from the first to the last.
static bool find_figure(struct gate_limit *limit)
{
    const char *path = limit->path, *first = strchr(path, '.'), *last = strrchr(path, '.');
    for (unsigned subject = PROFILE_SITES; first != last && subject < PROFILE_SUBJECTS; subject++)
        if (strncmp(path, profile_subjects[subject].key, (size_t)(first - path)) == 0 &&
            strlen(profile_subjects[subject].key) == (size_t)(first - path))
            limit->subject = subject;
    limit->name = limit->subject ? memory_copy_text(first + 1, (size_t)(last - first - 1))
                                 : memory_copy_text("", 0);
    for (size_t index = 0; (limit->type = measure_type_at(index)); index++)
        if (measure_applies(limit->type, limit->subject) &&
            strcmp(limit->subject ? limit->type->name : limit->type->total,
                   limit->subject ? last + 1 : path) == 0)
            return true;
    return false;
}

const char *gate_add_limit(struct gate *gate, const char *text)
{
    text += strspn(text, " ");
    const char *equals = strrchr(text, '='), *end = equals;
    if (!equals)
        return "write it as PATH=VALUE, such as heap.leaked_bytes=1M";
    while (end > text && end[-1] == ' ')
        end--;
    char *written = memory_copy_text(text, (size_t)(end - text));
    struct gate_limit *limit = ARRAY_ADD(&gate->limits);
    limit->path = string_format("%s", path_of_number(written));
    free(written);
    if (!find_field(limit->path, &limit->field) && !find_figure(limit))
        return list_paths(limit);
    return parse_value(limit->path, equals + 1, &limit->most);
}

void gate_free(struct gate *gate)
{
    ARRAY_FOR_EACH (limit, &gate->limits) {
        free(limit->path);
        free(limit->name);
    }
    ARRAY_FREE(&gate->limits);
}
