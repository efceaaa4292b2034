#include "tools/report/output/json.h"

#include <inttypes.h>
#include <math.h>

#include "tools/text/escape.h"
#include "tools/text/units.h"

static void break_line(struct json *json)
{
    putc_unlocked('\n', json->out);
    for (unsigned level = 0; level < json->depth; level++)
        fputs_unlocked("  ", json->out);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->out);
    if (json->depth && json->depth <= json->line_depth)
        break_line(json);
    else if (json->needs_comma && json->line_depth)
        putc_unlocked(' ', json->out);
    if (key) {
        escape_json(json->out, text_of(key));
        fputs_unlocked(json->line_depth ? ": " : ":", json->out);
    }
    json->needs_comma = true;
}

static void begin_container(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->out);
    json->depth++;
    json->needs_comma = false;
}

static void end_container(struct json *json, char bracket)
{
    json->depth--;
    if (json->needs_comma && json->depth < json->line_depth)
        break_line(json);
    putc_unlocked(bracket, json->out);
    json->needs_comma = true;
}

void json_begin_object(struct json *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json *json)
{
    end_container(json, ']');
}

void json_number(struct json *json, const char *key, uint64_t value)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + value % 10);
    while (value /= 10);
    begin_value(json, key);
    fwrite_unlocked(first, 1, (size_t)(digits + sizeof digits - first), json->out);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRId64, value);
}

void json_real(struct json *json, const char *key, double value)
{
    begin_value(json, key);
    fputs_unlocked(isfinite(value) ? human_round_trip(value).text : "null", json->out);
}

void json_bool(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs_unlocked(value ? "true" : "false", json->out);
}

void json_null(struct json *json, const char *key)
{
    begin_value(json, key);
    fputs_unlocked("null", json->out);
}

void json_string(struct json *json, const char *key, const char *value)
{
    if (value)
        json_text(json, key, text_of(value));
    else
        json_null(json, key);
}

void json_text(struct json *json, const char *key, struct text value)
{
    begin_value(json, key);
    escape_json(json->out, value);
}

void json_address(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    fprintf(json->out, "\"0x%" PRIx64 "\"", value);
}
