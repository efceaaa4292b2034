// holdup's own messages: one line on stderr, after "holdup: ". Any argument may hold any bytes.
#pragma once

#include <stdarg.h>

#include "runtime/shared/base/compiler.h"

enum {
    STATUS_LIMIT_EXCEEDED = 1,
    STATUS_WRONG_CALL = 2, // Also a file that is no readable trace, or an output that fails.
    STATUS_RECORDER_FAILED = 125,
};

void message_print(const char *format, ...) PRINTF_LIKE(1, 2);
// Prints, and exits with STATUS_WRONG_CALL or the status that was set.
_Noreturn void message_fail(const char *format, ...) PRINTF_LIKE(1, 2);
void message_set_failure_status(int status);

// Like asprintf, but never fails. The caller frees the result.
char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);
// Adds to a string from string_format, or to NULL.
void string_append(char **string, const char *format, ...) PRINTF_LIKE(2, 3);
char *string_format_list(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
