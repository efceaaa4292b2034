// Findings: what is wrong with the program, where, and what usually helps. They head `summary` and
// the HTML page. A healthy program has none.
#pragma once

#include "tools/report/locks/rows.h"
#include "tools/report/report.h"
#include "tools/report/threads/story.h"

struct inquiry;

// A row of kinds.h, which explains the members.
struct finding_kind {
    const char *name, *subject, *section, *total;
    void (*needs)(struct analysis *);
    void (*find)(struct inquiry *);
    double ranks[2];
    size_t most, spare;
};

struct finding {
    char *text;                   // One sentence that stands alone: what, where and how much.
    char *evidence;               // The figures behind it.
    const char *remedy;           // A constant sentence.
    uint32_t stack;               // Gives the source location; 0 for none.
    const char *lock;             // The name of the lock concerned, or NULL. Lasts with its row.
    uint64_t cost_ns, cost_bytes; // What is at stake, against the run's length or the heap's peak.
    uint64_t of_bytes;            // Takes the place of the peak, unless 0.
    // What merge.c goes by. Each is optional.
    enum time_cause cause; // Of the time that a holder or a waker took,
    uint32_t meanwhile;    // and where it slept, if that was most of it.
    uint32_t root;         // The stack at the end of a chain of wakers or holders.
    bool is_downstream;    // Its holder only waits for that root.
    uint64_t blocks;       // That have piled up.
    const struct finding_kind *kind;
    double rank; // Higher comes first.
};

struct findings {
    ARRAY(struct finding) list;
};

void findings_attach(struct analysis *analysis);
// Of every kind, the worst first.
struct findings findings_create(struct analysis *analysis, const struct lock_rows *locks);
// Text shows the first few; JSON has all, as `findings`.
void findings_print(struct report *report, const struct findings *findings);
void finding_free(struct finding *finding);
void findings_free(struct findings *findings);
