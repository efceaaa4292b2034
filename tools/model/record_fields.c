#include "tools/model/record_fields.h"

#include <string.h>

void fields_begin(struct fields *fields, uint64_t kind)
{
    enum { USUAL_RECORD_BYTES = 256 };
    fields->out->size = 0;
    buffer_reserve(fields->out, USUAL_RECORD_BYTES);
    buffer_put_number(fields->out, kind);
}

uint64_t fields_at_most(struct fields *fields, uint64_t number, uint64_t highest)
{
    number = fields_number(fields, number);
    return fields->in ? LESSER(number, highest) : number;
}

uint64_t fields_checked(struct fields *fields, uint64_t number, uint64_t highest)
{
    number = fields_number(fields, number);
    if (!fields->in || number <= highest)
        return number;
    fields->in->failed = true;
    return highest;
}

uint64_t fields_total(struct fields *fields, uint64_t number)
{
    number = fields_number(fields, number);
    return fields_keep_totals(fields) ? number : 0;
}

void fields_words(struct fields *fields, void *words, size_t size)
{
    size_t known = size / sizeof(uint64_t);
    if (fields->in)
        memset(words, 0, size);
    uint64_t count = fields_number(fields, known);
    for (uint64_t index = 0; index < count && !fields_have_failed(fields); index++) {
        uint64_t word = 0;
        void *place = index < known ? (char *)words + index * sizeof word : NULL;
        if (place)
            memcpy(&word, place, sizeof word);
        word = fields_number(fields, word);
        if (place)
            memcpy(place, &word, sizeof word);
    }
}

void fields_signed(struct fields *fields, int64_t *number)
{
    *number = zigzag_decode(fields_number(fields, zigzag_encode(*number)));
}

// With its bytes reversed, a small whole number is short.
void fields_real(struct fields *fields, double *real)
{
    uint64_t bits;
    memcpy(&bits, real, sizeof bits);
    bits = __builtin_bswap64(fields_number(fields, __builtin_bswap64(bits)));
    memcpy(real, &bits, sizeof bits);
}

void fields_id(struct fields *fields, uint32_t *id, enum field_kind kind)
{
    if (fields->in)
        *id = model_load_id(fields->model, fields->in, kind);
    else
        buffer_put_number(fields->out, *id);
}

struct text fields_text(struct fields *fields, struct text text)
{
    if (fields->in)
        return cursor_text(fields->in);
    buffer_put_text(fields->out, text);
    return text;
}

struct model_process *fields_process(struct fields *fields, const struct model_process *process)
{
    if (fields->in)
        return model_process(fields->model, (uint32_t)cursor_number(fields->in));
    buffer_put_number(fields->out, process->id);
    return (struct model_process *)process;
}

void fields_distribution(struct fields *fields, struct distribution *distribution)
{
    if (fields->in)
        distribution_load(distribution, fields->in);
    else
        distribution_save(distribution, fields->out);
}

void fields_series(struct fields *fields, struct series *series)
{
    if (fields->in)
        series_load(series, fields->in);
    else
        series_save(series, fields->out);
}

void fields_gauge(struct fields *fields, struct gauge *gauge)
{
    FIELDS_NUMBER(fields, gauge->value);
    FIELDS_TIME(fields, gauge->changed_at);
    fields_series(fields, &gauge->history);
}
