// The figures of one trace under names that survive a rebuild, ready to compare or to hold to
// limits.
//
//     profile_run(analysis, &options);
//     struct profile *profile = profile_create(analysis, &options, NULL);
#pragma once

#include "tools/model/keyed.h"
#include "tools/report/summary/summary.h"

enum profile_subject {
    PROFILE_TOTALS,
    PROFILE_SITES,
    PROFILE_LOCKS,
    PROFILE_HOLDERS,
    PROFILE_ZONES,
    PROFILE_FRAMES,
    PROFILE_SUBJECTS,
};

enum measure_unit { UNIT_COUNT, UNIT_BYTES, UNIT_TIME };

// How far a figure moves between two runs of one program.
enum steadiness {
    STEADY,    // Counts and bytes that follow from the work done.
    TYPICAL,   // A median, or resident memory.
    SCHEDULED, // Sums of times, and whatever else depends on the scheduler.
    EXTREME,   // A high percentile.
};

// What a figure needs of the recording. One that a trace cannot give is not compared.
enum measure_source {
    SOURCE_ALWAYS = 0,
    SOURCE_HEAP = 1,
    SOURCE_WAITS = 2,
    SOURCE_HOLDS = 4,
};

struct measure_type {
    const char *name; // As in the other reports' JSON; for a total, its path in `summary`.
    enum measure_unit unit;
    enum steadiness steadiness;
    unsigned sources;
    bool is_a_level; // Has no value where its subject is absent, rather than 0.
};

struct measure {
    enum profile_subject subject;
    const struct measure_type *type;
    const char *name; // Of the site, lock, zone or set; empty for a total.
    uint64_t value;
    double variance; // From sampling, or from having few instances.
    uint32_t stack;  // The heaviest of those behind it, or 0.
    uint64_t stack_value;
    bool in_pool; // A site of the API's pools, which are no part of the totals.
};

enum { PROFILE_SITE_FRAMES = 3 };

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

extern const struct profile_options profile_default_options;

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
