#include "tools/collect/notices.h"

#include <stdarg.h>
#include <string.h>

#include "tools/text/message.h"

enum { MAX_NOTICES = 24, MAX_UNSEEN = 1000 };

static bool is_known(struct notices *notices, const char *text)
{
    ARRAY_FOR_EACH (known, &notices->texts)
        if (strcmp(*known, text) == 0)
            return true;
    return false;
}

// Takes over the text.
static void add(struct notices *notices, char *text, bool is_printed)
{
    if (notices->texts.count > MAX_NOTICES || is_known(notices, text)) {
        free(text);
        return;
    }
    if (notices->texts.count == MAX_NOTICES) {
        free(text);
        text = string_format("Further warnings from the recorder are left out.");
    }
    *ARRAY_ADD(&notices->texts) = text;
    if (is_printed)
        message_print("%s", text);
}

void notices_add(struct notices *notices, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(notices, string_format_list(format, arguments), true);
    va_end(arguments);
}

void notices_advise(struct notices *notices, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(notices, string_format_list(format, arguments), !notices->quiet);
    va_end(arguments);
}

void notices_add_unseen(struct notices *notices, enum unseen_part part, const char *path,
                        const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *rest = string_format_list(format, arguments);
    va_end(arguments);
    notices_add(notices, "%s %s", basename(path), rest);
    free(rest);
    const char *program = notices->unseen.count < MAX_UNSEEN ? basename(path) : "(more programs)";
    ARRAY_FOR_EACH (known, &notices->unseen)
        if (known->part == part && strcmp(known->program, program) == 0)
            return;
    *ARRAY_ADD(&notices->unseen) = (struct unseen_name){string_format("%s", program), part};
}

static void note(struct drain *drain, const char *string)
{
    struct text text = text_of(string);
    drain_note(drain, &(struct event){.type = EVENT_NOTICE, .notice.text = &text});
}

void notices_add_once(struct drain *drain, const char *text)
{
    note(drain, text);
    message_print("%s", text);
}

void notices_note(struct notices *notices, struct drain *drain)
{
    while (notices->noted < notices->texts.count)
        note(drain, notices->texts.items[notices->noted++]);
    for (; notices->unseen_noted < notices->unseen.count; notices->unseen_noted++) {
        const struct unseen_name *unseen = &notices->unseen.items[notices->unseen_noted];
        drain_note(drain, &(struct event){.type = EVENT_UNSEEN,
                                          .detail = unseen->part,
                                          .unseen = {drain_name(drain, text_of(unseen->program))}});
    }
}

void notices_rewind(struct notices *notices)
{
    notices->noted = notices->unseen_noted = 0;
}

void notices_free(struct notices *notices)
{
    ARRAY_FOR_EACH (text, &notices->texts)
        free(*text);
    ARRAY_FREE(&notices->texts);
    ARRAY_FOR_EACH (unseen, &notices->unseen)
        free(unseen->program);
    ARRAY_FREE(&notices->unseen);
}
