// Writes JSON as a stream, to a file or (through open_memstream) to memory. The output is valid
// UTF-8 for any input, and is safe inside <script>.
//
// `key` names the member inside an object, and is NULL inside an array or at the top.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "runtime/shared/base/buffer.h"

// Begin with {.out = file}.
struct json {
    FILE *out;
    unsigned line_depth; // Values nested this deep or less get a line each; 0 for no line breaks.
    unsigned depth;
    bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

void json_number(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
// null where it is not finite.
void json_real(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
// null for NULL.
void json_string(struct json *json, const char *key, const char *value);
void json_text(struct json *json, const char *key, struct text value);
// A string such as "0x7f12", since a JavaScript number cannot hold an address.
void json_address(struct json *json, const char *key, uint64_t value);
