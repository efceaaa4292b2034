// Holds a trace to limits and to a baseline, and names what is to blame where it fails.
#pragma once

#include "tools/report/compare/profile.h"
#include "tools/report/report.h"

struct gate_limit {
    char *path;
    enum profile_subject subject;
    char *name;                // A pattern; empty for a total.
    const struct figure *type; // NULL for a number of the summary,
    size_t field;              // which is this one.
    uint64_t most;
};

struct gate {
    ARRAY(struct gate_limit) limits;
    struct string_list gated; // Patterns of the paths that are held to the baseline.
    double tolerance_percent;
    bool allows_incomplete;
    struct string_list ignored_programs; // Patterns of names that need not have been recorded.
};

// Takes "PATH=VALUE". Returns NULL, or what is wrong with it, which lasts until the next call.
const char *gate_add_limit(struct gate *gate, const char *text);
void gate_free(struct gate *gate);
// `baseline` may be NULL. Prints the outcome, and returns whether the trace passes.
bool gate_apply(struct report *report, const struct gate *gate, const struct profile *profile,
                const struct profile *baseline);
