// The table of findings. Each kind has a row here, and a find_NAME in a file of its own.
#pragma once

// name:     kept for good.
// subject:  the report that holds the evidence, and `section` its part that does.
// needs:    attaches the parts of the model that it reads.
// ranks:    from the first to the second as its cost grows. 100: the program hangs. 60 to 90: it
//           will hang, die or run out of memory. Below that, about the percentage that is at stake.
// most:     how many of the kind are told; 0 for all.
// spare:    how many more are looked for, since merging may make room for them.
// total:    the figure of the summary that counts it.
// clang-format off
#define FINDING_KINDS(KIND) \
    KIND(deadlock, "locks", "deadlocks", needs_locks, .ranks = {100, 100}, \
         .total = "locks.deadlock_count") \
    KIND(abandoned_lock, "locks", "deadlocks", needs_locks, .ranks = {100, 100}, .most = 3) \
    KIND(double_free, "heap", "errors", needs_heap, .ranks = {90, 90}, .most = 3) \
    KIND(invalid_free, "heap", "errors", needs_heap, .ranks = {90, 90}, .most = 3) \
    KIND(wrong_size, "heap", "errors", needs_heap, .ranks = {90, 90}, .most = 3) \
    KIND(crash, "processes", NULL, NULL, .ranks = {85, 85}, .most = 3) \
    KIND(lock_order_cycle, "locks", "cycles", needs_locks, .ranks = {70, 70}, \
         .total = "locks.order_cycle_count") \
    KIND(leak, "heap", "sites", needs_heap, .ranks = {5, 80}, .most = 3) \
    KIND(steady_growth, "heap", "sites", needs_heap, .ranks = {1, 75}, .most = 3, .spare = 5) \
    KIND(long_hold, "locks", "locks", needs_locks, .ranks = {0, 59}) \
    KIND(hot_lock, "locks", "locks", needs_locks, .ranks = {0, 59}) \
    KIND(stall, "waits", "waits", needs_locks, .ranks = {0, 59}, .most = 3) \
    KIND(writer_starvation, "locks", "locks", needs_locks, .ranks = {0, 59}) \
    KIND(wait_chain, "locks", "locks", needs_locks, .ranks = {0, 59}) \
    KIND(allocation_under_lock, "locks", "locks", needs_locks, .ranks = {0, 59}) \
    KIND(lock_held_across_condition_wait, "locks", "locks", needs_locks, .ranks = {1, 59}) \
    KIND(cpu_starvation, "threads", "threads", needs_threads, .ranks = {0, 59}) \
    KIND(churn, "heap", "sites", needs_heap, .ranks = {0, 59}, .most = 3) \
    KIND(small_reallocs, "heap", "sites", needs_heap, .ranks = {0, 59}, .most = 3) \
    KIND(thread_leak, "resident", "resident", needs_heap, .ranks = {76, 80}, .most = 3) \
    KIND(page_fault_churn, "heap", "sites", needs_heap, .ranks = {10, 59}, .most = 1) \
    KIND(allocator_overhead, "heap", "sites", needs_heap, .ranks = {0, 59}, .most = 1) \
    KIND(fragmentation, "resident", "resident", needs_heap, .ranks = {0, 59}, .most = 3)
// clang-format on
