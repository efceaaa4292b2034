// Locks as reports show them: named, and merged where they have one origin.
//
//     model_attach(analysis->model, &locks_part);
//     analysis_run(analysis);
//     struct lock_rows *rows = lock_rows_create(analysis);
//
// Locks share a row if they have one name; or if they lie in one variable, come from one allocation
// site or have no known origin, and some call stack uses both. So a striped table is one row, while
// two unrelated mutexes in one struct are two. The model need not have finished.
#pragma once

#include "tools/model/locks/locks.h"
#include "tools/report/analysis.h"
#include "tools/report/output/table.h"
#include "tools/report/waits/verdicts.h"

// What one stack did with a row's locks.
struct lock_use {
    const char *lock; // The row's name.
    uint32_t stack;
    uint32_t allocation_stack; // Typical of its allocations while others waited, or 0.
    const char *mark;          // "name (file.c:12)" where the program marked the hold, else NULL.
    uint64_t count;            // Of holds or waits. In light mode, of holds that kept somebody out.
    bool knows_holds;
    double share; // Of the row's waiting.
    struct lock_counts counts;
    // The same, but for what light mode cannot know: TABLE_UNKNOWN, or a lower bound in JSON.
    struct lock_counts shown;
};

typedef ARRAY(struct lock_use) lock_uses;

struct lock_row {
    char *name;
    const char *kind;   // "mutex", "rwlock", "custom", or the kind of wait on an object.
    const char *origin; // "name", "variable", "allocation", "allocator" or "first_use".
    uint32_t stack;     // Of the allocation or the first use, where that gives the name.
    uint64_t instances;
    bool is_object;   // A semaphore, a futex or the like that serves as a lock.
    bool knows_holds; // Else only its waits and who caused them, as in light mode.
    bool matches;     // Its name or one of its stacks passes --match.
    struct lock_counts counts, shown;
    uint64_t wait_p50_ns, wait_p99_ns, hold_p50_ns, hold_p99_ns; // TABLE_UNKNOWN for none.
    lock_uses waiters;                                           // The longest waiting first.
    lock_uses holders;                                           // The most blamed first.
    lock_uses condition_waiters;
};

struct lock_rows {
    struct analysis *analysis;
    const struct locks *locks;
    ARRAY(struct lock_row) list;      // The most waited for first. None is without activity.
    struct lock_counts totals, shown; // Of the rows that match.
    enum wait_sign *signs;            // For each site of waits.
    struct lock_group_entry *groups;
    ARRAY(char *) strings;
};

struct lock_rows *lock_rows_create(struct analysis *analysis);
void lock_rows_destroy(struct lock_rows *rows);

// Both names last with the rows. The second tells the elements of an array apart: "forks+40".
const char *lock_rows_name(const struct lock_rows *rows, const struct lock_group *group);
const char *lock_rows_exact_name(const struct lock_rows *rows, const struct lock_group *group);
// The caller that matters, for a sentence. Stack 0 stands for a holder that was not seen.
const char *lock_rows_site(const struct lock_rows *rows, uint32_t stack);
// NULL where the group's row had no activity.
const struct lock_row *lock_rows_find(const struct lock_rows *rows, const struct lock_group *group);

// Whether light mode knows only a lower bound of this member of lock_counts.
bool lock_figure_is_bound(const char *name);
// In text, says so where the locks are only those that the program announced.
void lock_scope_print(struct report *report);
// In light mode, lists those members.
void lock_bounds_print(struct report *report);

// Merges the uses that have one caller that matters, under the heaviest one's stack. The caller
// frees the result with ARRAY_FREE.
lock_uses lock_uses_by_caller(struct analysis *analysis, const lock_uses *uses);
