// Findings: what is wrong with the program, where, and what usually helps. They head `summary` and
// the HTML page. A healthy program has none.
#pragma once

#include <stdint.h>

#include "runtime/shared/base/array.h"
#include "tools/report/report.h"

enum finding_subject { SUBJECT_HEAP, SUBJECT_LOCKS, SUBJECT_RESIDENT, SUBJECT_PROCESSES };

struct finding {
    const char *kind; // A constant in snake case, such as "lock_order_cycle". Kept for good.
    enum finding_subject subject; // The report that holds the evidence.
    char *text;                   // One sentence that stands alone: what, where and how much.
    char *evidence;               // The figures behind it.
    const char *remedy;           // A constant sentence.
    uint32_t stack;               // Gives the source location; 0 for none.
    char *lock;                   // The name of the lock concerned, or NULL.
    // Higher comes first. 100: the program hangs. 60 to 90: it will hang or run out of memory.
    // Below that, about the percentage of the program's time or memory that is at stake.
    double rank;
};

struct findings {
    ARRAY(struct finding) list;
};

// Takes over `text`, `evidence` and `lock`, which come from string_format.
void findings_add(struct findings *findings, const struct finding *finding);
void crash_findings(struct analysis *analysis, struct findings *findings);
void findings_sort(struct findings *findings);
// Text shows the first few; JSON has all, as `findings`.
void findings_print(struct report *report, const struct findings *findings);
void findings_free(struct findings *findings);
