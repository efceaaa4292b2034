// A histogram of a zone's durations, or of the time between occurrences of something.
//
// It takes two passes over a trace: the first finds the range, and the second counts exactly.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/distribution.h"
#include "tools/report/analysis.h"

enum histogram_subject { ZONE_DURATIONS, BETWEEN_ZONES, BETWEEN_MARKS, BETWEEN_MESSAGES };

#define HISTOGRAM_SCALE_NAMES "both|linear|log"
enum histogram_scale { SCALE_BOTH, SCALE_LINEAR, SCALE_LOG };

enum { HISTOGRAM_MAX_BINS = 1000 };

struct histogram_bin {
    const char *scale;       // "linear" or "log".
    uint64_t from_ns, to_ns; // Holds the values from the first up to, but without, the second.
    uint64_t count;
};

typedef ARRAY(struct histogram_bin) bin_list;

struct histogram {
    enum histogram_subject subject;
    const char *name; // Of the zone or the set of frames, or a part of the messages' text.
    struct distribution values;
    uint64_t partial;     // Instances of the zone that were not seen whole, and are left out.
    uint64_t counted;     // By the second pass.
    bin_list linear, log; // Empty where that scale was not asked for.
};

// Runs the analysis to choose a subject: the recurring zone with the most time, else a set of
// frames. Returns its name, which the caller frees, or NULL where there is neither.
char *histogram_choose(struct analysis *analysis, enum histogram_subject *subject);
// The first pass. Runs the analysis, and lays out about `bins` bins for each scale.
void histogram_measure(struct histogram *histogram, struct analysis *analysis,
                       enum histogram_scale scale, uint64_t bins);
// The second pass. Runs the analysis.
void histogram_count(struct histogram *histogram, struct analysis *analysis);
void histogram_free(struct histogram *histogram);
