#include "tools/text/message.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/text/escape.h"

static int failure_status = STATUS_WRONG_CALL;

char *string_format_list(const char *format, va_list arguments)
{
    char *string;
    if (vasprintf(&string, format, arguments) < 0)
        memory_exhausted();
    return string;
}

char *string_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = string_format_list(format, arguments);
    va_end(arguments);
    return string;
}

void string_append(char **string, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *added = string_format_list(format, arguments), *start = *string;
    va_end(arguments);
    *string = string_format("%s%s", start ?: "", added);
    free(start);
    free(added);
}

// One write, so that the line stays whole beside the watched program's own output.
PRINTF_LIKE(1, 0) static void print_line(const char *format, va_list arguments)
{
    char *message = string_format_list(format, arguments);
    char *escaped = escape_copy(text_of(message));
    fprintf(stderr, "holdup: %s\n", escaped);
    free(escaped);
    free(message);
}

void message_print(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
}

void message_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(format, arguments);
    va_end(arguments);
    exit(failure_status);
}

void message_set_failure_status(int status)
{
    failure_status = status;
}
