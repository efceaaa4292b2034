// What the heap part has found, as plain data that outlives the model.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/shared/base/array.h"
#include "tools/model/heap/growth.h"
#include "tools/model/series.h"

// Bucket 0 counts the value 0, and bucket n the values from 2^(n-1) up to 2^n - 1.
enum { HEAP_BUCKETS = 65 };

struct heap_figures {
    uint64_t allocations, frees, allocated_bytes, temporary_allocations;
    // Of a pool or a process: the most that was live at once. Of a site: its part of its pool's.
    uint64_t peak_bytes;
    uint64_t leaked_allocations, leaked_bytes;
    uint64_t current_allocations, current_bytes;       // The same, in the processes that still run.
    uint64_t suppressed_allocations, suppressed_bytes; // Live at the end, but not charged as leaks.
    uint64_t unreachable_allocations, unreachable_bytes; // A report adds these from leak checks.
    uint64_t initial_bytes;                              // Live when the window opened.
    uint64_t reallocations;
    uint64_t small_growths;      // Reallocations that added at most an eighth.
    uint64_t small_growth_bytes; // The bytes that those had to keep.
    // Light mode: the true value is within this of the estimate 95 times in 100. Otherwise 0.
    uint64_t allocations_error, allocated_bytes_error, peak_bytes_error, leaked_bytes_error;
};

enum heap_suppression { HEAP_CHARGED, HEAP_RUNTIME_OWNED, HEAP_SUPPRESSED_BY_USER };

// One call stack in one pool, over all selected processes.
struct heap_site {
    uint32_t stack;
    uint32_t pool; // An index in the summary's pools; 0 is malloc.
    struct heap_figures figures;
    uint64_t largest_size;
    uint64_t mean_lifetime_ns;                          // Of freed blocks.
    uint64_t oldest_age_ns, mean_age_ns, newest_age_ns; // Of the blocks that are live at the end.
    struct growth growth;
    uint64_t outlived_bytes; // Left for a runtime's shutdown to free. Only a report can tell.
    uint32_t forerunner;     // The stack of a callee whose growth this one took over. Likewise.
    enum heap_suppression suppression;
    struct series live; // Bytes over time: see series_sample.
};

// Pools are counted apart from malloc and from each other, since one may be carved from another.
struct heap_pool {
    uint32_t name; // 0 for malloc, and for the API's unnamed pool.
    struct heap_figures figures;
    uint64_t peak_time;
    // Of blocks from before a fork, the recording's start or a loss. Part of `figures.frees`.
    uint64_t unknown_frees;
    uint64_t missed_frees;            // An address was allocated again, with no free in the trace.
    uint64_t sizes[HEAP_BUCKETS];     // Allocations, by bytes.
    uint64_t lifetimes[HEAP_BUCKETS]; // Frees, by nanoseconds.
    struct series live;
};

// Of malloc alone.
struct heap_process {
    uint32_t process;
    uint64_t allocations, allocated_bytes, peak_bytes, peak_time;
    uint64_t live_bytes; // At the end, suppressed ones included.
    struct series live;
    struct series padded; // The same with the allocator's headers and padding.
    struct series apart;  // The part of `live` in blocks that glibc has mapped one by one.
    // The most that was ever live, with a guess at each block's header and padding. Unless holes
    // went unused, the allocator never needed more.
    struct series footprint;
};

enum heap_error_kind { HEAP_DOUBLE_FREE, HEAP_INVALID_FREE, HEAP_WRONG_SIZE, HEAP_ERROR_KINDS };

// All errors of one kind at one stack. The process, thread, address and time are the first one's.
struct heap_error {
    enum heap_error_kind kind;
    uint32_t stack;
    uint32_t allocation_stack; // 0 where unknown.
    uint32_t pool;
    uint32_t pid, tid;
    uint64_t address, time, count;
};

struct heap_summary {
    bool estimated;
    struct timeline timeline;
    ARRAY(struct heap_pool) pools; // The first is malloc, whose figures are "the heap's".
    ARRAY(struct heap_site) sites; // By pool, then by stack. Sum only those of one pool.
    ARRAY(struct heap_process) processes;
    ARRAY(struct heap_error) errors; // By time.
};

void heap_summary_destroy(struct heap_summary *summary);
// For the sum of sites of one pool.
void heap_figures_add(struct heap_figures *sum, const struct heap_figures *other);
// Moves the site's leaks to its suppressed figures, and its pool's with them. Clears its growth.
void heap_summary_suppress(struct heap_summary *summary, struct heap_site *site,
                           enum heap_suppression reason);
// "double_free", "invalid_free" or "wrong_size".
const char *heap_error_name(enum heap_error_kind kind);
