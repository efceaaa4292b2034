// Builds a message of pprof's profile.proto.
//
// Each module gets a made-up range of addresses, and every location is named, so a reader needs no
// binaries. Readers merge locations by module and offset, and so across hosts.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "tools/report/analysis.h"

enum { PPROF_MAX_VALUES = 4 };

struct pprof_type {
    const char *name, *unit;
};

struct pprof_message;

// `types` ends with a NULL name, or after PPROF_MAX_VALUES. The analysis must have run.
struct pprof_message *pprof_create(struct analysis *analysis, const struct pprof_type *types,
                                   size_t default_type, struct pprof_type period_type,
                                   uint64_t period);
void pprof_comment(struct pprof_message *profile, const char *text);

// A sample is any number of frames (innermost first) and labels, and then its values.
void pprof_add_stack(struct pprof_message *profile, uint32_t stack);
void pprof_add_frame(struct pprof_message *profile, const char *name, const char *file,
                     uint32_t line);
void pprof_add_label(struct pprof_message *profile, const char *key, const char *value);
void pprof_add_bytes_label(struct pprof_message *profile, uint64_t bytes);
void pprof_end_sample(struct pprof_message *profile, const uint64_t *values);

// For a difference, in two's complement.
void pprof_end_signed_sample(struct pprof_message *profile, const uint64_t *values);
// Writes the message, not compressed, and frees the profile.
void pprof_finish(struct pprof_message *profile, FILE *out);
