#include "tools/collect/notices.h"

#include <stdarg.h>
#include <string.h>

#include "tools/text/message.h"

enum { MAX_NOTICES = 24 };

static bool is_known(struct notices *notices, const char *text)
{
    ARRAY_FOR_EACH (known, &notices->texts)
        if (strcmp(*known, text) == 0)
            return true;
    return false;
}

void notices_add(struct notices *notices, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = string_format_list(format, arguments);
    va_end(arguments);
    if (notices->texts.count > MAX_NOTICES || is_known(notices, text)) {
        free(text);
        return;
    }
    if (notices->texts.count == MAX_NOTICES) {
        free(text);
        text = string_format("Further warnings from the recorder are left out.");
    }
    *ARRAY_ADD(&notices->texts) = text;
    if (!notices->quiet)
        message_print("%s", text);
}

static void note(struct drain *drain, const char *string)
{
    struct text text = text_of(string);
    drain_note(drain, &(struct event){.type = EVENT_NOTICE, .notice.text = &text});
}

void notices_add_once(const struct notices *notices, struct drain *drain, const char *text)
{
    note(drain, text);
    if (!notices->quiet)
        message_print("%s", text);
}

void notices_note(struct notices *notices, struct drain *drain)
{
    while (notices->noted < notices->texts.count)
        note(drain, notices->texts.items[notices->noted++]);
}

void notices_free(struct notices *notices)
{
    ARRAY_FOR_EACH (text, &notices->texts)
        free(*text);
    ARRAY_FREE(&notices->texts);
}
