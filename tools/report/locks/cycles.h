// Order cycles and deadlocks as reports show them.
#pragma once

#include "tools/report/locks/rows.h"
#include "tools/report/report.h"

typedef ARRAY(const struct lock_cycle *) lock_cycles;

// Keeps one of the order cycles that the same code makes among the locks of the same rows. The
// caller frees the result with ARRAY_FREE.
lock_cycles lock_distinct_order_cycles(const struct lock_rows *rows);
// Whether an order cycle's locks are those of a deadlock.
bool lock_cycle_has_hung(const struct lock_rows *rows, const struct lock_cycle *cycle);
// "a -> b -> a", shortened where it is long. The caller frees it.
char *lock_cycle_describe(const struct lock_rows *rows, const struct lock_cycle *cycle);

// A party to a hang, as two clauses: "holds a" and "has waited for b". The caller frees them.
char *lock_link_role(const struct lock_rows *rows, const struct lock_link *link);
char *lock_link_wait(const struct lock_rows *rows, const struct lock_cycle *cycle, size_t index);

// Abandoned locks too. Text shows nothing where there are none.
void lock_deadlocks_print(struct report *report, const struct lock_rows *rows);
// Warns where the search for order cycles met one of its limits.
void lock_order_warn(const struct lock_rows *rows);
void lock_order_cycles_print(struct report *report, const struct lock_rows *rows);
