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

static const char *parse_value(enum column_kind kind, const char *text, uint64_t *value)
{
    if (kind == COLUMN_BYTES)
        return parse_size(text, value);
    // The field's name says nanoseconds, so a bare number counts those.
    return kind == COLUMN_TIME ? parse_time_in(text, 1, value) : parse_count(text, value);
}

const char *gate_add_limit(struct gate *gate, const char *text)
{
    text += strspn(text, " ");
    size_t length = strcspn(text, " =");
    const char *equals = text + length + strspn(text + length, " ");
    if (*equals != '=')
        return "write it as PATH=VALUE, such as heap.leaked_bytes=1M";
    struct summary_field field;
    for (struct gate_limit limit = {0}; summary_field_at(NULL, limit.field, &field);
         limit.field++) {
        if (strlen(field.path) != length || strncmp(field.path, text, length) != 0)
            continue;
        const char *problem = parse_value(field.kind, equals + 1, &limit.most);
        if (!problem)
            *ARRAY_ADD(&gate->limits) = limit;
        return problem;
    }
    return list_paths(text, length);
}
