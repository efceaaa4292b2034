// Reads the limits of a gate.
#include <string.h>

#include "tools/report/compare/gate.h"
#include "tools/text/message.h"
#include "tools/text/parse.h"

static const char *complain(char *complaint)
{
    static char *last;
    free(last);
    return last = complaint;
}

static const char *list_paths(const char *path, size_t length)
{
    struct summary_field field;
    char *list = string_format("the summary has no number '%.*s'; it has", (int)length, path);
    for (size_t index = 0; summary_field_at(NULL, index, &field); index++) {
        char *longer = string_format("%s%s %s", list, index ? "," : "", field.path);
        free(list);
        list = longer;
    }
    return complain(list);
}

static bool spells(struct text text, const char *word)
{
    return strlen(word) == text.length && strncmp(word, text.bytes, text.length) == 0;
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
static struct text path_of_number(struct text path)
{
    static const char *const lengths[][2] = {
        {"findings", "finding_count"}, {"processes", "process_count"}, {"threads", "thread_count"}};
    for (size_t index = 0; index < COUNT_OF(lengths); index++)
        if (spells(path, lengths[index][0]))
            return text_of(lengths[index][1]);
    return path;
}

const char *gate_add_limit(struct gate *gate, const char *text)
{
    text += strspn(text, " ");
    size_t length = strcspn(text, " =");
    const char *equals = text + length + strspn(text + length, " ");
    if (*equals != '=')
        return "write it as PATH=VALUE, such as heap.leaked_bytes=1M";
    struct text path = path_of_number((struct text){text, length});
    struct summary_field field;
    for (struct gate_limit limit = {0}; summary_field_at(NULL, limit.field, &field);
         limit.field++) {
        if (!spells(path, field.path))
            continue;
        const char *problem = parse_value(field.path, equals + 1, &limit.most);
        if (!problem)
            *ARRAY_ADD(&gate->limits) = limit;
        return problem;
    }
    return list_paths(text, length);
}
