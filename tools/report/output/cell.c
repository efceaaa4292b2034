#include "tools/report/output/cell.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/model/ordering.h"
#include "tools/report/stack.h"
#include "tools/text/escape.h"

enum value_type { VALUE_UNSIGNED, VALUE_SIGNED, VALUE_REAL, VALUE_TEXT };

struct value {
    enum value_type type;
    bool known;
    union {
        uint64_t number;
        int64_t change;
        double real;
        struct text text;
    };
};

static uint64_t read_unsigned(const void *member, size_t size)
{
    if (size == sizeof(uint64_t))
        return *(const uint64_t *)member;
    return size == sizeof(uint32_t) ? *(const uint32_t *)member : *(const uint8_t *)member;
}

static struct value value_of(const struct column *column, const void *row)
{
    const void *member = (const char *)row + column->offset;
    switch (column->kind) {
    case COLUMN_COUNT_CHANGE:
    case COLUMN_BYTES_CHANGE:
    case COLUMN_TIME_CHANGE:
        return (struct value){VALUE_SIGNED, true, .change = *(const int64_t *)member};
    case COLUMN_REAL:
    case COLUMN_SHARE:
    case COLUMN_BYTE_RATE: {
        double real = *(const double *)member;
        return (struct value){VALUE_REAL, isfinite(real), .real = real};
    }
    case COLUMN_STRING: {
        const char *string = *(const char *const *)member;
        return (struct value){VALUE_TEXT, string != NULL, .text = text_of(string)};
    }
    case COLUMN_TEXT: {
        const struct text *text = member;
        return (struct value){VALUE_TEXT, text->bytes, .text = text->bytes ? *text : text_of("")};
    }
    default: {
        uint64_t number = read_unsigned(member, column->size);
        return (struct value){VALUE_UNSIGNED, number != TABLE_UNKNOWN, .number = number};
    }
    }
}

bool cell_is_text(const struct column *column)
{
    return column->kind == COLUMN_STRING || column->kind == COLUMN_TEXT ||
           column->kind == COLUMN_STACK;
}

bool cell_is_empty(const struct column *column, const void *row)
{
    struct value value = value_of(column, row);
    if (!value.known)
        return true;
    if (value.type == VALUE_TEXT)
        return value.text.length == 0;
    return value.type == VALUE_REAL ? value.real == 0 : value.number == 0;
}

uint32_t cell_stack(const struct column *column, const void *row)
{
    return (uint32_t)value_of(column, row).number;
}

int cell_compare(const struct column *column, const void *a, const void *b)
{
    struct value first = value_of(column, a), second = value_of(column, b);
    if (!first.known || !second.known)
        return second.known - first.known;
    if (first.type == VALUE_TEXT)
        return memcmp(first.text.bytes, second.text.bytes,
                      LESSER(first.text.length, second.text.length))
                   ?: COMPARE(first.text.length, second.text.length);
    if (first.type == VALUE_REAL)
        return COMPARE(second.real, first.real);
    if (first.type == VALUE_SIGNED)
        return COMPARE(second.change, first.change);
    if (column->kind == COLUMN_ID || column->kind == COLUMN_ADDRESS)
        return COMPARE(first.number, second.number);
    return COMPARE(second.number, first.number);
}

bool cell_matches(struct report *report, const struct column *column, const void *row)
{
    struct value value = value_of(column, row);
    if (column->kind == COLUMN_STACK)
        return stack_matches(report->analysis, (uint32_t)value.number);
    return value.type == VALUE_TEXT && value.known &&
           report_matches_text(report->options, value.text);
}

static struct human human_value(enum column_kind kind, struct value value)
{
    struct human plain;
    switch (kind) {
    case COLUMN_COUNT:
        return human_count(value.number);
    case COLUMN_BYTES:
        return human_bytes(value.number);
    case COLUMN_TIME:
        return human_time(value.number);
    case COLUMN_COUNT_CHANGE:
        return human_change(value.change, human_count);
    case COLUMN_BYTES_CHANGE:
        return human_change(value.change, human_bytes);
    case COLUMN_TIME_CHANGE:
        return human_change(value.change, human_time);
    case COLUMN_REAL:
        return human_real(value.real);
    case COLUMN_SHARE:
        return human_percent(value.real);
    case COLUMN_BYTE_RATE:
        return human_byte_rate(value.real);
    case COLUMN_BOOL:
        return value.number ? (struct human){"yes"} : (struct human){"no"};
    default:
        snprintf(plain.text, sizeof plain.text, kind == COLUMN_ADDRESS ? "0x%" PRIx64 : "%" PRIu64,
                 value.number);
        return plain;
    }
}

struct text cell_text(struct report *report, const struct column *column, const void *row,
                      struct human *room)
{
    struct value value = value_of(column, row);
    if (!value.known)
        return text_of("-");
    if (value.type == VALUE_TEXT)
        return value.text;
    if (column->kind == COLUMN_STACK)
        return text_of(stack_site(report->analysis, (uint32_t)value.number));
    bool is_estimate =
        column->estimated && report->analysis->estimated && !cell_is_empty(column, row);
    snprintf(room->text, sizeof room->text, "%s%.30s", is_estimate ? "~" : "",
             human_value(column->kind, value).text);
    return text_of(room->text);
}

void cell_json(struct report *report, const struct column *column, const void *row)
{
    struct value value = value_of(column, row);
    struct json *json = report->json;
    if (!value.known)
        json_null(json, column->name);
    else if (column->kind == COLUMN_STACK)
        stack_json(json, column->name, report->analysis, (uint32_t)value.number);
    else if (column->kind == COLUMN_BOOL)
        json_bool(json, column->name, value.number);
    else if (column->kind == COLUMN_ADDRESS)
        json_address(json, column->name, value.number);
    else if (value.type == VALUE_TEXT)
        json_text(json, column->name, value.text);
    else if (value.type == VALUE_REAL)
        json_real(json, column->name, value.real);
    else if (value.type == VALUE_SIGNED)
        json_signed(json, column->name, value.change);
    else
        json_number(json, column->name, value.number);
}

void cell_csv(struct report *report, const struct column *column, const void *row)
{
    struct value value = value_of(column, row);
    if (!value.known)
        return;
    if (column->kind == COLUMN_STACK) {
        char *line = stack_line(report->analysis, (uint32_t)value.number);
        escape_csv(report->out, text_of(line));
        free(line);
    } else if (column->kind == COLUMN_BOOL) {
        fputs(value.number ? "true" : "false", report->out);
    } else if (value.type == VALUE_TEXT) {
        escape_csv(report->out, value.text);
    } else if (value.type == VALUE_REAL) {
        // Always with a point, since readers take a column's type from its first rows.
        struct human real = human_round_trip(value.real);
        fprintf(report->out, "%s%s", real.text, strpbrk(real.text, ".e") ? "" : ".0");
    } else if (value.type == VALUE_SIGNED) {
        fprintf(report->out, "%" PRId64, value.change);
    } else {
        fprintf(report->out, column->kind == COLUMN_ADDRESS ? "0x%" PRIx64 : "%" PRIu64,
                value.number);
    }
}
