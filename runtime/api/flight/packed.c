#include "runtime/api/flight/packed.h"

void packed_write(struct buffer *out, const struct event *event)
{
    const struct event_description *description = &event_descriptions[event->type];
    out->size = 0;
    uint8_t *next = buffer_reserve(out, (size_t)(4 + EVENT_MAX_FIELDS) * NUMBER_MAX_BYTES);
    const struct text *text = NULL;
    *next++ = event->type;
    next = number_write(next, event->detail);
    next = number_write(next, event->process);
    next = number_write(next, event->thread);
    next = number_write(next, event->time);
    for (unsigned index = 0; index < description->field_count; index++) {
        if (description->fields[index].kind == FIELD_TEXT)
            text = (const struct text *)(uintptr_t)event->fields[index];
        else
            next = number_write(next, event->fields[index]);
    }
    out->size = (size_t)(next - out->bytes);
    if (text)
        buffer_append(out, text->bytes, text->length);
}

struct event packed_read(struct cursor bytes, struct text *text)
{
    struct event event = {.type = (uint8_t)(cursor_number(&bytes) % EVENT_TYPE_LIMIT)};
    const struct event_description *description = &event_descriptions[event.type];
    event.detail = (uint8_t)cursor_number(&bytes);
    event.process = (uint32_t)cursor_number(&bytes);
    event.thread = (uint32_t)cursor_number(&bytes);
    event.time = cursor_number(&bytes);
    for (unsigned index = 0; index < description->field_count; index++) {
        bool is_text = description->fields[index].kind == FIELD_TEXT;
        event.fields[index] = is_text ? (uintptr_t)text : cursor_number(&bytes);
    }
    *text = (struct text){(const char *)bytes.next, (size_t)(bytes.end - bytes.next)};
    return event;
}
