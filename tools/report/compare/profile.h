// The figures of one trace under names that survive a rebuild, ready to compare or to hold to
// limits.
//
//     profile_run(analysis, &options);
//     struct profile *profile = profile_create(analysis, &options, NULL);
#pragma once

#include "tools/model/keyed.h"
#include "tools/report/metrics/metrics.h"
#include "tools/report/summary/summary.h"

enum profile_subject {
    PROFILE_TOTALS,
    PROFILE_SITES,
    PROFILE_LOCKS,
    PROFILE_HOLDERS,
    PROFILE_ZONES,
    PROFILE_FRAMES,
    PROFILE_STACKS, // Of the metrics that have a total.
    PROFILE_SUBJECTS,
};

struct measure {
    enum profile_subject subject;
    const struct figure *type;
    const char *metric; // The type's name or total.
    const char *name;   // Of the site, lock, zone or set; empty for a total.
    uint64_t value;
    double variance; // From sampling, or from having few instances.
    uint32_t stack;  // The heaviest of those behind it, or 0.
    uint64_t stack_value;
    bool in_pool; // A site of the API's pools, which are no part of the totals.
};

enum { PROFILE_SITE_FRAMES = 3, PROFILE_FEW_INSTANCES = 5 };

struct profile_options {
    uint64_t site_frames; // How many functions tell heap sites apart; 0 for all.
    uint64_t budget_ns;
    bool only_matching; // Leaves out the sites and locks that do not pass --match.
};

struct profile {
    struct analysis *analysis;
    struct summary *summary;
    struct profile_options options;
    unsigned sources;
    KEYED(struct measure) measures;
    KEYED(char *) names;
    const struct catalog *other_catalog;
};

struct subject_names {
    const char *one, *key, *title; // "site", "sites" and "Heap sites".
};

extern const struct subject_names profile_subjects[PROFILE_SUBJECTS];

// Attaches the parts that a profile needs, and runs the analysis.
void profile_run(struct analysis *analysis, const struct profile_options *options);
// `other` is the trace that it will be compared with, or NULL. Code without symbols is matched by
// its offset where both ran the same build, and else by its module alone.
struct profile *profile_create(struct analysis *analysis, const struct profile_options *options,
                               const struct analysis *other);
void profile_destroy(struct profile *profile);

// NULL where the profile has none.
const struct measure *profile_find(const struct profile *profile, enum profile_subject subject,
                                   const char *name, const char *metric);
// For another profile's measure that this one lacks: whether it is 0 here, rather than unknown.
bool profile_would_have(const struct profile *profile, const struct measure *measure);
