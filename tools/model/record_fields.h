// Saves and loads a checkpoint record with one description of its fields, so the two cannot differ.
#pragma once

#include <string.h>

#include "tools/model/model.h"
#include "tools/model/series.h"

// Exactly one of `out` and `in` is set.
struct fields {
    const struct model *model;
    struct buffer *out;
    struct cursor *in;
};

// Returns the number that was saved or loaded.
static inline uint64_t fields_number(struct fields *fields, uint64_t number)
{
    if (fields->in)
        return cursor_number(fields->in);
    buffer_put_number(fields->out, number);
    return number;
}

// For an integer, bool or enum member. A loaded value above `highest` becomes `highest`.
#define FIELDS_AT_MOST(fields, member, highest)          \
    do {                                                 \
        uint64_t value_ = fields_number(fields, member); \
        (member) = LESSER(value_, (uint64_t)(highest));  \
    } while (0)
#define FIELDS_NUMBER(fields, member) ((member) = fields_number(fields, member))
#define FIELDS_TIME(fields, member) FIELDS_AT_MOST(fields, member, (fields)->model->now)

static inline void fields_id(struct fields *fields, uint32_t *id, enum field_kind kind)
{
    if (fields->in)
        *id = model_load_id(fields->model, fields->in, kind);
    else
        buffer_put_number(fields->out, *id);
}

// With its bytes reversed, a small whole number is short.
static inline void fields_real(struct fields *fields, double *real)
{
    uint64_t bits;
    memcpy(&bits, real, sizeof bits);
    bits = __builtin_bswap64(fields_number(fields, __builtin_bswap64(bits)));
    memcpy(real, &bits, sizeof bits);
}

static inline void fields_series(struct fields *fields, struct series *series)
{
    if (fields->in)
        series_load(series, fields->in);
    else
        series_save(series, fields->out);
}

static inline void fields_gauge(struct fields *fields, struct gauge *gauge)
{
    FIELDS_NUMBER(fields, gauge->value);
    FIELDS_TIME(fields, gauge->changed_at);
    fields_series(fields, &gauge->history);
}

// Starts a record to be saved, whose first number says what it holds.
static inline void fields_begin(struct fields *fields, uint64_t kind)
{
    fields->out->size = 0;
    buffer_put_number(fields->out, kind);
}
