// Reads numbers, sizes and times as people type them: "64M", "64 mb", "16.6ms", "16,6 ms".
// Each function returns NULL, or a phrase that says what is wrong and lasts until the next call.
#pragma once

#include <stdint.h>

// Nanoseconds from the start of a trace. `to` is UINT64_MAX where it was left out.
struct timespan {
    uint64_t from, to;
};

// A whole number, with an optional k, M or G for powers of 1000.
const char *parse_count(const char *text, uint64_t *count);
// K, M, G and T are powers of 1024, however they are spelled. A bare number is bytes.
const char *parse_size(const char *text, uint64_t *bytes);
// ns, us, ms, s, m, h and d, also in words or joined ("1m30s"). A bare number is milliseconds.
const char *parse_time(const char *text, uint64_t *nanoseconds);
// The same, where a bare number counts `bare_unit` nanoseconds.
const char *parse_time_in(const char *text, uint64_t bare_unit, uint64_t *nanoseconds);
// "A-B", where either side may be left out.
const char *parse_timespan(const char *text, struct timespan *span);
// "5", "5%" and "5,0 %" all give 5.
const char *parse_percent(const char *text, double *percent);
