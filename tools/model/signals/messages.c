#include "tools/model/signals/messages.h"

#include "runtime/base/memory.h"
#include "tools/model/words.h"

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

static void save(void *state)
{
    struct messages *messages = state;
    struct buffer record = {0};
    NUMBERS_SAVE(&record, RECORD_COUNTS, messages->count, messages->app_info_left_out);
    model_save_record(messages->model, &record);
    ARRAY_FOR_EACH (line, &messages->app_info) {
        record.size = 0;
        NUMBERS_SAVE(&record, RECORD_APP_INFO, line->process->id);
        buffer_put_text(&record, line->text);
        model_save_record(messages->model, &record);
    }
    buffer_free(&record);
}

static void load(void *state, struct cursor *record)
{
    struct messages *messages = state;
    uint64_t tag = cursor_number(record);
    if (tag == RECORD_COUNTS && model_checkpoint_counts(messages->model)) {
        messages->count = messages->overwritten = cursor_number(record);
        messages->app_info_left_out = cursor_number(record);
    } else if (tag == RECORD_APP_INFO) {
        uint32_t process = (uint32_t)cursor_number(record);
        add_app_info(messages, model_process(messages->model, process), cursor_text(record));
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
