// Histories of the API's events for the unit tests, and their replay through the model.
#pragma once

#include "tools/model/model.h"

// Name n reads "A" for 1, "B" for 2 and so on. Location n has the name n, and so has location
// n + API_NAMES, on another line.
enum { API_NAMES = 8, API_CLOCK_START = 1000000 };

struct api_script {
    ARRAY(struct event) events;
    uint64_t end_time;
};

// The arguments after the type are the event's fields, in order.
#define API_ADD(script, at, tid, event_type, ...)                     \
    api_script_add(script, (struct event){.time = (at),               \
                                          .process = 1,               \
                                          .thread = (tid),            \
                                          .type = EVENT_##event_type, \
                                          .fields = {__VA_ARGS__}})

#define PUT_NUMBERS(out, ...)                                          \
    do {                                                               \
        const uint64_t numbers_[] = {__VA_ARGS__};                     \
        for (size_t index_ = 0; index_ < COUNT_OF(numbers_); index_++) \
            buffer_put_number(out, numbers_[index_]);                  \
    } while (0)

struct event *api_script_add(struct api_script *script, struct event event);
// For a TEXT field.
uint64_t api_text(void);

// A model with the locks part and every part of the API. A NULL filter passes everything.
struct model *api_model_create(const struct model_filter *filter);
// Applies the events from `first` on, and finishes the model at the script's end.
void api_model_run(struct model *model, const struct api_script *script, size_t first);
// Frees the script's events too.
struct model *api_replay(struct api_script *script, const struct model_filter *filter);
void api_model_destroy(struct model *model);
