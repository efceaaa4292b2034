// Saves and loads a checkpoint record with one list of its fields, so that the two cannot differ.
//
// A list is a function that calls these in order, and that order is part of the trace format. To
// load, it is given a blank item or the one to fill in. Saving changes nothing.
#pragma once

#include "tools/model/distribution.h"
#include "tools/model/model.h"
#include "tools/model/series.h"

// Exactly one of `out` and `in` is set.
struct fields {
    struct model *model;
    struct buffer *out;
    struct cursor *in;
};

// For a part's `save`: emits a record of this kind, with what `list(fields, ...)` puts in it.
#define RECORD_SAVE(saved_model, kind, list, ...)                          \
    do {                                                                   \
        struct buffer record_ = {0};                                       \
        struct fields fields_ = {.model = (saved_model), .out = &record_}; \
        fields_begin(&fields_, kind);                                      \
        list(&fields_, __VA_ARGS__);                                       \
        model_save_record(fields_.model, &record_);                        \
        buffer_free(&record_);                                             \
    } while (0)

// Starts a record to be saved, whose first number says what it holds.
void fields_begin(struct fields *fields, uint64_t kind);

// These return the number that was saved or loaded.
static inline uint64_t fields_number(struct fields *fields, uint64_t number)
{
    if (fields->in)
        return cursor_number(fields->in);
    buffer_put_number(fields->out, number);
    return number;
}

// A loaded number above `highest` becomes `highest`. The second also fails the record.
uint64_t fields_at_most(struct fields *fields, uint64_t number, uint64_t highest);
uint64_t fields_checked(struct fields *fields, uint64_t number, uint64_t highest);
// Loads as 0 unless fields_keep_totals.
uint64_t fields_total(struct fields *fields, uint64_t number);

// The same for an integer, bool or enum member.
#define FIELDS_NUMBER(fields, member) ((member) = fields_number(fields, member))
#define FIELDS_AT_MOST(fields, member, highest) ((member) = fields_at_most(fields, member, highest))
#define FIELDS_CHECKED(fields, member, highest) ((member) = fields_checked(fields, member, highest))
#define FIELDS_TOTAL(fields, member) ((member) = fields_total(fields, member))
#define FIELDS_TIME(fields, member) FIELDS_AT_MOST(fields, member, (fields)->model->now)

// For a struct of 64-bit members only. Their count is saved too, so the struct can gain members at
// its end; those that were not saved load as 0.
#define FIELDS_WORDS(fields, value) fields_words(fields, value, sizeof *(value))
void fields_words(struct fields *fields, void *words, size_t size);

void fields_signed(struct fields *fields, int64_t *number);
void fields_real(struct fields *fields, double *real);
// An id that the catalog lacks loads as 0.
void fields_id(struct fields *fields, uint32_t *id, enum field_kind kind);
// A loaded text lasts as long as the record.
struct text fields_text(struct fields *fields, struct text text);
// Loading creates the process where needed, and ignores the argument.
struct model_process *fields_process(struct fields *fields, const struct model_process *process);
// Loading adds to what it holds.
void fields_distribution(struct fields *fields, struct distribution *distribution);
void fields_series(struct fields *fields, struct series *series);
void fields_gauge(struct fields *fields, struct gauge *gauge);

// False while loading under a filter that totals cannot pass. A list may then skip its rest.
static inline bool fields_keep_totals(const struct fields *fields)
{
    return !fields->in || model_checkpoint_counts(fields->model);
}

// Comes before fields that a record of an earlier release lacks.
static inline bool fields_go_on(const struct fields *fields)
{
    return !fields->in || fields->in->next < fields->in->end;
}

static inline bool fields_have_failed(const struct fields *fields)
{
    return fields->in && fields->in->failed;
}

// Fails a record that is being loaded unless `condition` holds. Returns whether to go on.
static inline bool fields_require(struct fields *fields, bool condition)
{
    if (fields->in && !condition)
        fields->in->failed = true;
    return condition && !fields_have_failed(fields);
}
