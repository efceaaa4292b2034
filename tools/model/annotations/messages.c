#include "tools/model/annotations/messages.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/record_fields.h"

enum record_tag { RECORD_COUNTS = 1, RECORD_APP_INFO = 2 };

static void add_app_info(struct messages *messages, const struct model_process *process,
                         struct text text)
{
    text.length = LESSER(text.length, APP_INFO_MAX_BYTES);
    uint64_t key = hash_bytes(process->id, text.bytes, text.length);
    if (!process->selected || map_get(&messages->app_info.index, key))
        return;
    if (messages->app_info.count == APP_INFO_MAX_LINES) {
        messages->app_info_left_out++;
        return;
    }
    text.bytes = memory_copy_text(text.bytes, text.length);
    *KEYED_GET(&messages->app_info, key) = (struct app_info){process, text};
}

static void on_app_info(void *state, struct model_thread *thread, const struct event *event)
{
    add_app_info(state, thread->process, *event->app_info.text);
}

static void on_message(void *state, struct model_thread *thread, const struct event *event)
{
    (void)event;
    struct messages *messages = state;
    messages->count += model_counts(messages->model, thread);
}

static void counts_fields(struct fields *fields, struct messages *messages)
{
    FIELDS_NUMBER(fields, messages->count);
    FIELDS_NUMBER(fields, messages->app_info_left_out);
}

static void app_info_fields(struct fields *fields, struct app_info *line)
{
    line->process = fields_process(fields, line->process);
    line->text = fields_text(fields, line->text);
}

static void save(void *state)
{
    struct messages *messages = state;
    RECORD_SAVE(messages->model, RECORD_COUNTS, counts_fields, messages);
    ARRAY_FOR_EACH (line, &messages->app_info)
        RECORD_SAVE(messages->model, RECORD_APP_INFO, app_info_fields, line);
}

static void load(void *state, struct cursor *record)
{
    struct messages *messages = state;
    struct fields fields = {.model = messages->model, .in = record};
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_COUNTS && fields_keep_totals(&fields)) {
        counts_fields(&fields, messages);
        messages->overwritten = messages->count;
    } else if (tag == RECORD_APP_INFO) {
        struct app_info line = {0};
        app_info_fields(&fields, &line);
        add_app_info(messages, line.process, line.text);
    }
}

static void *create(struct model *model)
{
    struct messages *messages = memory_zeroed(1, sizeof *messages);
    messages->model = model;
    model_subscribe(model, EVENT_MESSAGE, on_message, messages);
    model_subscribe(model, EVENT_APP_INFO, on_app_info, messages);
    return messages;
}

static void destroy(void *state)
{
    struct messages *messages = state;
    ARRAY_FOR_EACH (line, &messages->app_info)
        free((char *)line->text.bytes);
    KEYED_FREE(&messages->app_info);
    free(messages);
}

const struct model_part messages_part = {
    .id = PART_MESSAGES, .create = create, .destroy = destroy, .save = save, .load = load};
