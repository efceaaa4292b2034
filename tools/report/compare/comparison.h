// Two profiles, figure by figure, with change told apart from noise.
#pragma once

#include "tools/report/compare/profile.h"
#include "tools/report/output/table.h"
#include "tools/report/report.h"
#include "tools/text/units.h"

struct change {
    const char *subject; // "total", "site", "lock", "holder", "zone", "frames" or "stack".
    const char *name;    // Empty for a total.
    const char *metric;
    uint64_t old, new;
    int64_t change;
    double relative;     // 0.5 for a growth by half; NaN where `old` is 0.
    uint64_t noise;      // The greatest difference that does not count as a change.
    const char *verdict; // "same", "noise", "grew", "shrank", "new" or "gone".
    bool significant;    // One of the last four.
    double weight;       // How much it matters: its share of all such figures in its subject.

    const struct figure *type;
    double variance;
    struct analysis *analysis; // The new trace, unless the figure is gone from it.
    uint32_t stack;            // In that trace; 0 for none.
};

typedef ARRAY(struct change) change_list;

// Refers to the profiles, which must outlive it. Totals keep their order; the other lists have the
// significant changes first, by weight.
struct comparison {
    const struct profile *old, *new;
    change_list changes[PROFILE_SUBJECTS];
};

struct comparison comparison_create(const struct profile *old, const struct profile *new);
void comparison_free(struct comparison *comparison);

// print.c
extern const struct column change_columns[];
// The report is the new trace's. Text leaves out what has not changed, unless `shows_noise`.
void comparison_print(struct report *report, const struct comparison *comparison, bool shows_noise);
