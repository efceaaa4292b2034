// Every event, described once. Its struct, the encoder, the decoder, the drain, `dump` and the
// schema that each trace carries derive from this. docs/architecture.md says what else a new event
// needs.
//
// EVENT(code, TYPE, member, detail, fields): `detail` is the enum of its one-byte detail, and each
// field is FIELD(KIND, name). Readers match events by code and fields by name and kind, so both may
// be added, but neither may change its meaning. Codes stay below 120.
#pragma once

// clang-format off
#define EVENT_TABLE(EVENT, FIELD) \
    /* One program image. `parent` is the image that forked or became it, or 0. \
       `command` holds the arguments, each ended by a NUL. */ \
    EVENT(1, PROCESS_START, process_start, process_origin, FIELD(NUMBER, pid) \
          FIELD(NUMBER, parent_pid) FIELD(NUMBER, parent) FIELD(NAME, executable) \
          FIELD(TEXT, command)) \
    /* `status` is the exit status or the signal. */ \
    EVENT(2, PROCESS_END, process_end, process_ending, FIELD(NUMBER, status)) \
    /* The program called exit; more events may follow. */ \
    EVENT(3, EXIT, exit, none, FIELD(NUMBER, status)) \
    /* The program is about to exec, or has spawned `pid`. */ \
    EVENT(4, SPAWN, spawn, spawn_flags, FIELD(NUMBER, pid) FIELD(TEXT, path)) \
    /* A thread's first event, unless the recording began later than the thread. */ \
    EVENT(5, THREAD_START, thread_start, none, ) \
    /* Destructors that run later may still add events. */ \
    EVENT(6, THREAD_END, thread_end, none, FIELD(NUMBER, stack_length) FIELD(NUMBER, stack_start)) \
    EVENT(7, THREAD_NAME, thread_name, name_source, FIELD(NUMBER, tid) FIELD(TEXT, name)) \
    /* May repeat, and replaces what it overlaps. A forked child inherits its parent's. \
       An address less `bias` is an offset in the module. */ \
    EVENT(8, MODULE_MAP, module_map, none, FIELD(MODULE, module) FIELD(NUMBER, bias) \
          FIELD(NUMBER, start) FIELD(NUMBER, end)) \
    EVENT(9, MODULE_UNMAP, module_unmap, none, FIELD(NUMBER, start) FIELD(NUMBER, end)) \
    /* Events were dropped. Process 0 means that any process may be affected. */ \
    EVENT(10, LOST, lost, loss_cause, FIELD(NUMBER, count)) \
    /* A warning from the recorder, which every report repeats. */ \
    EVENT(11, NOTICE, notice, none, FIELD(TEXT, text)) \
    /* The module that serves malloc. */ \
    EVENT(12, ALLOCATOR, allocator, allocator_kind, FIELD(MODULE, module)) \
    /* The program asks for a flight snapshot. */ \
    EVENT(13, SNAPSHOT_REQUEST, snapshot_request, none, FIELD(TEXT, reason)) \
    /* A program of the tree ran out of sight. A notice says why. */ \
    EVENT(14, UNSEEN, unseen, unseen_part, FIELD(NAME, program)) \
    /* A wait of this length has triggered a snapshot. */ \
    EVENT(15, WAIT_TRIGGER, wait_trigger, none, FIELD(NUMBER, limit_ns)) \
    \
    /* In light mode each one is a sample. */ \
    EVENT(16, ALLOC, alloc, alloc_function, FIELD(STACK, stack) FIELD(NUMBER, size) \
          FIELD(ADDRESS, address)) \
    EVENT(17, FREE, free, free_flags, FIELD(ADDRESS, address)) \
    /* A free of a block that the hook did not remember, and so took a stack for. \
       It is an ordinary free if the block is live. */ \
    EVENT(18, FREE_SUSPECT, free_suspect, free_flags, FIELD(STACK, stack) FIELD(ADDRESS, address)) \
    /* Undoes this thread's last free with FREE_BY_REALLOC. */ \
    EVENT(19, REALLOC_FAILED, realloc_failed, none, FIELD(ADDRESS, address)) \
    /* Lengths are whole pages. The allocator's mappings have no stack. */ \
    EVENT(20, MAP, map, map_flags, FIELD(STACK, stack) FIELD(NUMBER, length) \
          FIELD(ADDRESS, address)) \
    EVENT(21, UNMAP, unmap, none, FIELD(NUMBER, length) FIELD(ADDRESS, address)) \
    /* The new range keeps the flags of the old one. */ \
    EVENT(22, REMAP, remap, remap_flags, FIELD(STACK, stack) FIELD(NUMBER, old_length) \
          FIELD(NUMBER, old_address) FIELD(NUMBER, length) FIELD(ADDRESS, address)) \
    /* Resident bytes, sampled by the collector. The last two are holdup's own parts. */ \
    EVENT(23, RESIDENT, resident, none, FIELD(NUMBER, anonymous) FIELD(NUMBER, file) \
          FIELD(NUMBER, shared) FIELD(NUMBER, recorder) FIELD(NUMBER, recorder_anonymous)) \
    /* jemalloc's own figures, in bytes. */ \
    EVENT(24, ALLOCATOR_STATS, allocator_stats, none, FIELD(NUMBER, allocated) \
          FIELD(NUMBER, active) FIELD(NUMBER, resident) FIELD(NUMBER, mapped) \
          FIELD(NUMBER, retained)) \
    /* Pool 0 is the program's unnamed pool. `size` is 0 in a free that does not state it. */ \
    EVENT(25, POOL_ALLOC, pool_alloc, pool_alloc_flags, FIELD(STACK, stack) FIELD(NAME, pool) \
          FIELD(NUMBER, size) FIELD(ADDRESS, address)) \
    EVENT(26, POOL_FREE, pool_free, free_flags, FIELD(STACK, stack) FIELD(NAME, pool) \
          FIELD(NUMBER, size) FIELD(ADDRESS, address)) \
    EVENT(27, POOL_DROP, pool_drop, none, FIELD(NAME, pool)) \
    /* The malloc blocks that start in these pages belong to one arena or heap of the allocator. */ \
    EVENT(28, OWNER_PAGES, owner_pages, none, FIELD(NUMBER, owner) FIELD(NUMBER, length) \
          FIELD(ADDRESS, address)) \
    /* Frees those of them that were live when the call began, `elapsed_ns` ago. */ \
    EVENT(29, OWNER_EMPTIED, owner_emptied, none, FIELD(NUMBER, owner) FIELD(NUMBER, elapsed_ns)) \
    /* The size of the allocator's mappings, and how much of them the collector found resident. */ \
    EVENT(30, HEAP_RESIDENT, heap_resident, none, FIELD(NUMBER, mapped) FIELD(NUMBER, resident)) \
    /* Comes before the MAP of a shared file. `file` is the same in every process. */ \
    EVENT(31, MAP_FILE, map_file, none, FIELD(NUMBER, file) FIELD(NUMBER, offset) \
          FIELD(NUMBER, address)) \
    /* mprotect has opened these pages, or has made them MAPPING_INACCESSIBLE. */ \
    EVENT(92, PROTECT, protect, map_flags, FIELD(STACK, stack) FIELD(NUMBER, length) \
          FIELD(ADDRESS, address)) \
    /* Where the collector found the anonymous resident bytes. `unclaimed` is in mappings that no \
       hook saw made, as are the blocks that glibc maps one by one. */ \
    EVENT(93, CENSUS, census, none, FIELD(NUMBER, heap) FIELD(NUMBER, mappings) \
          FIELD(NUMBER, stacks) FIELD(NUMBER, globals) FIELD(NUMBER, unclaimed)) \
    /* How much of the process's own mappings from one stack is resident, where that changed. */ \
    EVENT(94, MAPPING_RESIDENT, mapping_resident, map_flags, FIELD(STACK, stack) \
          FIELD(NUMBER, bytes)) \
    /* The first three are totals of the process; `arenas` counts glibc's beside its first. */ \
    EVENT(95, PROCESS_COUNTS, process_counts, none, FIELD(NUMBER, minor_faults) \
          FIELD(NUMBER, user_ns) FIELD(NUMBER, system_ns) FIELD(NUMBER, threads) \
          FIELD(NUMBER, arenas)) \
    /* Of all processes, with each page that they share counted once. */ \
    EVENT(96, TREE_RESIDENT, tree_resident, none, FIELD(NUMBER, bytes)) \
    /* A thread that has to be joined or detached was created, or has now been. */ \
    EVENT(97, JOINABLE, joinable, joinable_change, FIELD(STACK, stack) FIELD(NUMBER, handle)) \
    /* Begins the results of a leak check, which replace the process's earlier ones. */ \
    EVENT(98, LEAK_CHECK, leak_check, leak_check_flags, FIELD(NUMBER, paused_ns) \
          FIELD(NUMBER, blocks) FIELD(NUMBER, bytes)) \
    /* `indirect_bytes` is the part of `bytes` that other lost blocks point to. */ \
    EVENT(99, UNREACHABLE, unreachable, none, FIELD(STACK, stack) FIELD(NUMBER, blocks) \
          FIELD(NUMBER, bytes) FIELD(NUMBER, indirect_bytes)) \
    /* The root that keeps most of a stack's blocks. `place` is a global's offset in `module`, or \
       a tid; `origin` made the mapping. */ \
    EVENT(100, KEPT, kept, root_kind, FIELD(STACK, stack) FIELD(NUMBER, bytes) \
          FIELD(MODULE, module) FIELD(NUMBER, place) FIELD(STACK, origin)) \
    /* After a KEPT: who allocated the blocks on the way, from the root inward. */ \
    EVENT(101, KEPT_THROUGH, kept_through, none, FIELD(STACK, stack)) \
    \
    /* Ends the thread's wait for this lock, if any. A recursive lock is acquired and released at \
       each level. Not in light mode. */ \
    EVENT(32, LOCK_ACQUIRE, lock_acquire, lock_flags, FIELD(STACK, stack) FIELD(ADDRESS, lock)) \
    /* Does not say LOCK_SHARED for a pthread rwlock, whose unlock serves both kinds of hold. */ \
    EVENT(33, LOCK_RELEASE, lock_release, lock_flags, FIELD(ADDRESS, lock)) \
    /* The lock was busy. `owner` is the tid that held it, where the lock tells, else 0. */ \
    EVENT(34, LOCK_WAIT, lock_wait, lock_flags, FIELD(STACK, stack) FIELD(NUMBER, owner) \
          FIELD(ADDRESS, lock)) \
    /* A wait ended with an errno value, or with 0 where light mode got the lock. */ \
    EVENT(35, LOCK_WAIT_END, lock_wait_end, lock_flags, FIELD(NUMBER, error) FIELD(ADDRESS, lock)) \
    /* Light mode: this thread released a lock that had waiters. The stack is the unlock's, \
       but has the frames that took the lock where those are known. */ \
    EVENT(36, LOCK_BLAME, lock_blame, lock_flags, FIELD(STACK, stack) FIELD(ADDRESS, lock)) \
    /* The lock was initialised or destroyed, which ends its identity. */ \
    EVENT(37, LOCK_RESET, lock_reset, none, FIELD(ADDRESS, lock)) \
    /* Ends the hold. A thread that is cancelled here has the lock again, with no wake event. */ \
    EVENT(38, CONDITION_WAIT, condition_wait, lock_flags, FIELD(STACK, stack) \
          FIELD(ADDRESS, lock)) \
    /* Begins a hold. */ \
    EVENT(39, CONDITION_WAKE, condition_wake, lock_flags, FIELD(STACK, stack) \
          FIELD(ADDRESS, lock)) \
    EVENT(40, LOCK_NAME, lock_name, none, FIELD(NAME, name) FIELD(ADDRESS, lock)) \
    /* The place in the source that the thread's current hold stands for. */ \
    EVENT(41, LOCK_MARK, lock_mark, none, FIELD(LOCATION, location) FIELD(ADDRESS, lock)) \
    /* Light mode, after a LOCK_WAIT: the innermost frames in which its `owner` took the lock. */ \
    EVENT(42, LOCK_HOLDER, lock_holder, none, FIELD(STACK, stack) FIELD(ADDRESS, lock)) \
    /* The thread is about to wait on an object that has no holds. `partner` is a condition's \
       mutex, or the tid of a thread that is joined. */ \
    EVENT(43, WAIT, wait, wait_kind, FIELD(STACK, stack) FIELD(NUMBER, partner) \
          FIELD(ADDRESS, object)) \
    /* With an errno value, or 0. A condition's mutex has been taken again. */ \
    EVENT(44, WAIT_END, wait_end, wait_kind, FIELD(NUMBER, error)) \
    /* Is about to wake up to `count` threads. Only where one may sleep, or where this thread's \
       last wait was on the object. */ \
    EVENT(45, WAKE, wake, wait_kind, FIELD(STACK, stack) FIELD(NUMBER, count) \
          FIELD(ADDRESS, object)) \
    \
    EVENT(48, ZONE_BEGIN, zone_begin, none, FIELD(LOCATION, location)) \
    /* Carries the location that was begun, so that unbalanced zones can be told, or 0. */ \
    EVENT(49, ZONE_END, zone_end, none, FIELD(LOCATION, location)) \
    /* These five describe the innermost open zone. */ \
    EVENT(50, ZONE_STACK, zone_stack, none, FIELD(STACK, stack)) \
    EVENT(51, ZONE_TEXT, zone_text, none, FIELD(TEXT, text)) \
    EVENT(52, ZONE_VALUE, zone_value, none, FIELD(NUMBER, value)) \
    EVENT(53, ZONE_COLOR, zone_color, none, FIELD(NUMBER, color)) \
    EVENT(54, ZONE_NAME, zone_name, none, FIELD(NAME, name)) \
    /* Set 0 is the default set. */ \
    EVENT(55, FRAME, frame, frame_edge, FIELD(NAME, set)) \
    EVENT(56, PLOT_INTEGER, plot_integer, none, FIELD(NAME, name) FIELD(SIGNED, value)) \
    EVENT(57, PLOT_REAL, plot_real, none, FIELD(NAME, name) FIELD(REAL, value)) \
    /* `unit` is free text; "bytes", "percent", "watts" and "ns" are understood. */ \
    EVENT(58, PLOT_CONFIG, plot_config, plot_style, FIELD(NAME, name) FIELD(NAME, unit) \
          FIELD(NUMBER, color)) \
    EVENT(59, MESSAGE, message, none, FIELD(STACK, stack) FIELD(NUMBER, color) FIELD(TEXT, text)) \
    EVENT(60, APP_INFO, app_info, none, FIELD(TEXT, text)) \
    /* Creates or renames a fiber. `fiber` is any non-zero number, unique in its process. */ \
    EVENT(61, FIBER_NAME, fiber_name, none, FIELD(NUMBER, fiber) FIELD(TEXT, name)) \
    EVENT(62, FIBER_HINT, fiber_hint, none, FIELD(NUMBER, fiber) FIELD(SIGNED, group)) \
    /* Leaves the current fiber, if any. */ \
    EVENT(63, FIBER_ENTER, fiber_enter, none, FIELD(NUMBER, fiber)) \
    EVENT(64, FIBER_LEAVE, fiber_leave, none, ) \
    EVENT(65, FIBER_END, fiber_end, none, FIELD(NUMBER, fiber)) \
    \
    /* Values that the caller supplies. A `clock_ns` is a CLOCK_MONOTONIC time, or 0 for the \
       event's own. The GPU's clock read `gpu_time` at the event, and ticks each `period_ns`. */ \
    EVENT(72, GPU_CONTEXT, gpu_context, none, FIELD(NUMBER, context) FIELD(NAME, name) \
          FIELD(REAL, period_ns) FIELD(NUMBER, gpu_time)) \
    EVENT(73, GPU_CALIBRATION, gpu_calibration, none, FIELD(NUMBER, context) \
          FIELD(NUMBER, gpu_time) FIELD(NUMBER, clock_ns)) \
    EVENT(74, GPU_SPAN, gpu_span, none, FIELD(NUMBER, context) FIELD(LOCATION, location) \
          FIELD(NUMBER, gpu_begin) FIELD(NUMBER, gpu_end)) \
    EVENT(75, SAMPLE, sample, none, FIELD(STACK, stack) FIELD(NAME, kind) FIELD(NUMBER, weight) \
          FIELD(NUMBER, tid) FIELD(NUMBER, clock_ns)) \
    /* The stack is the one sampled instruction. */ \
    EVENT(76, HARDWARE_SAMPLE, hardware_sample, none, FIELD(STACK, stack) FIELD(NAME, counter) \
          FIELD(NUMBER, weight) FIELD(NUMBER, tid) FIELD(NUMBER, clock_ns)) \
    /* Tid 0 is the idle task. `reason` says why the old thread left the CPU. */ \
    EVENT(77, CONTEXT_SWITCH, context_switch, none, FIELD(NUMBER, cpu) FIELD(NUMBER, old_tid) \
          FIELD(NUMBER, new_tid) FIELD(NAME, reason) FIELD(NUMBER, clock_ns)) \
    EVENT(78, THREAD_WAKEUP, thread_wakeup, none, FIELD(NUMBER, cpu) FIELD(NUMBER, tid) \
          FIELD(NUMBER, waker_tid) FIELD(NUMBER, clock_ns)) \
    EVENT(79, THREAD_PROCESS, thread_process, none, FIELD(NUMBER, tid) FIELD(NUMBER, pid) \
          FIELD(NAME, process_name)) \
    EVENT(80, CPU_TOPOLOGY, cpu_topology, none, FIELD(NUMBER, cpu) FIELD(NUMBER, package) \
          FIELD(NUMBER, die) FIELD(NUMBER, core)) \
    EVENT(81, SYSTEM_TIME, system_time, none, FIELD(REAL, busy_percent)) \
    /* Energy used since the domain's previous event. */ \
    EVENT(82, SYSTEM_POWER, system_power, none, FIELD(NAME, domain) FIELD(NUMBER, microjoules)) \
    \
    /* The collector's samples of threads. What the kernel has counted since the thread's last \
       such event; a look `since_ns` ago found no change yet. It ends the thread's sleep. \
       Without a thread, `cpu_ns` is that of the whole process. */ \
    EVENT(83, THREAD_RAN, thread_ran, ran_flags, FIELD(NUMBER, cpu_ns) FIELD(NUMBER, run_queue_ns) \
          FIELD(NUMBER, since_ns)) \
    /* `call` is the system call, and `object` a futex's address or a descriptor. */ \
    EVENT(84, THREAD_ASLEEP, thread_asleep, sleep_kind, FIELD(STACK, stack) FIELD(NAME, call) \
          FIELD(ADDRESS, object)) \
    /* The weight is in nanoseconds, or in events of the counter. */ \
    EVENT(85, THREAD_SAMPLE, thread_sample, sample_counter, FIELD(STACK, stack) \
          FIELD(NUMBER, weight)) \
    /* It was still there `since_ns` ago. */ \
    EVENT(86, THREAD_GONE, thread_gone, none, FIELD(NUMBER, since_ns)) \
    /* Replaces an earlier one. `error` is the errno value with which perf events were refused. \
       `counters` has a bit for each sample_counter besides the CPU. */ \
    EVENT(87, SAMPLING, sampling, sampling_lacks, FIELD(NUMBER, period_ns) FIELD(NUMBER, error) \
          FIELD(NUMBER, cpus) FIELD(NUMBER, counters)) \
    EVENT(88, SAMPLES_LOST, samples_lost, none, FIELD(NUMBER, count)) \
    /* The process's cgroup has been held back for this much longer. */ \
    EVENT(89, THROTTLED, throttled, none, FIELD(NUMBER, throttled_ns) \
          FIELD(NUMBER, quota_millicpus))
// clang-format on

// The words of a detail are "VALUES;FLAGS": a value in its low bits, and then a flag in each bit.
#define WORDS_OF_none ";"

enum process_origin {
    ORIGIN_EXEC, // Seen from its start: a free of an unknown block is the program's fault.
    ORIGIN_FORK, // Inherits blocks and held locks.
    ORIGIN_LATE, // Was running before the recording began.
};
#define WORDS_OF_process_origin "exec fork late;"

enum process_ending {
    ENDING_UNKNOWN, // Gone, with no status to be had; an EXIT event may tell.
    ENDING_EXITED,
    ENDING_SIGNALED,
    ENDING_EXEC,
    ENDING_STILL_RUNNING, // The recording ended first.
};
#define WORDS_OF_process_ending "unknown exited signaled exec still_running;"

enum spawn_flags {
    SPAWN_UNWATCHED = 1, // The new environment lacks holdup's variables.
    SPAWN_FAILED = 2,    // Takes back this thread's previous SPAWN.
    SPAWN_BY_PIDFD = 4,  // `pid` is the caller's descriptor for the child.
};
#define WORDS_OF_spawn_flags ";unwatched failed by_pidfd"

enum unseen_part { UNSEEN_ALL, UNSEEN_HEAP };
#define WORDS_OF_unseen_part "all heap;"

enum name_source { NAME_FROM_SYSTEM, NAME_FROM_API };
#define WORDS_OF_name_source "system api;"

enum loss_cause { LOSS_POOL_FULL, LOSS_NO_MEMORY, LOSS_CORRUPT_REGION };
#define WORDS_OF_loss_cause "pool_full no_memory corrupt_region;"

enum allocator_kind {
    ALLOCATOR_OTHER,
    ALLOCATOR_GLIBC,
    ALLOCATOR_JEMALLOC,
    ALLOCATOR_TCMALLOC,
    ALLOCATOR_MIMALLOC,
    ALLOCATOR_UNHOOKED, // Comes before holdup in the lookup order, so its calls are not seen.
};
#define WORDS_OF_allocator_kind "other glibc jemalloc tcmalloc mimalloc unhooked;"

enum alloc_function {
    ALLOC_MALLOC,
    ALLOC_CALLOC,
    ALLOC_REALLOC, // Resizes the block of this thread's last free with FREE_BY_REALLOC.
    ALLOC_ALIGNED,
    ALLOC_NEW,
    ALLOC_NEW_ARRAY,
};
#define WORDS_OF_alloc_function "malloc calloc realloc aligned new new_array;"

enum free_flags {
    FREE_BY_REALLOC = 1,
    FREE_TEMPORARY = 2, // Only in light mode, where a reader cannot tell.
    FREE_REPEATED = 4,  // The hook saw this address freed, and not allocated since.
};
#define WORDS_OF_free_flags ";by_realloc temporary repeated"

enum { OWNER_PAGE_BYTES = 4096 };

enum pool_alloc_flags {
    POOL_RESTORED = 1, // Undoes this thread's last POOL_FREE with FREE_BY_REALLOC.
};
#define WORDS_OF_pool_alloc_flags ";restored"

enum map_flags {
    MAPPING_ANONYMOUS = 1,
    MAPPING_SHARED = 2,
    MAPPING_INACCESSIBLE = 4,
    MAPPING_HEAP = 8,
    MAPPING_SEGMENT = 16, // From shmat, which does not tell the length: it is given as one page.
    MAPPING_OLDER = 32,   // From before the recording. Only for telling the locks in shared memory.
};
#define WORDS_OF_map_flags ";anonymous shared inaccessible heap segment older"

enum joinable_change { JOINABLE_CREATED, JOINABLE_RELEASED };
#define WORDS_OF_joinable_change "created released;"

enum leak_check_flags {
    LEAK_CHECK_PARTIAL = 1, // Some blocks were unknown, so the rest of the heap counted as roots.
};
#define WORDS_OF_leak_check_flags ";partial"

// In the order in which they are preferred as what keeps a block.
enum root_kind { ROOT_GLOBAL, ROOT_MAPPING, ROOT_STACK, ROOT_REGISTER, ROOT_OTHER };
#define WORDS_OF_root_kind "global mapping stack register other;"

// Another thread can be given the old range before mremap returns, so a first event says which
// mappings are meant. It changes nothing, and stands alone where the call fails.
enum remap_flags { REMAP_BEGINS = 1, REMAP_HAS_BEGUN = 2 };
#define WORDS_OF_remap_flags ";begins has_begun"

enum lock_flags {
    LOCK_KIND_MUTEX = 0,
    LOCK_KIND_RWLOCK = 1,
    LOCK_KIND_CUSTOM = 2, // Announced through the API.
    LOCK_KIND_CUSTOM_SHARED = 3,
    LOCK_KIND_MASK = 3,
    LOCK_SHARED = 4,
    LOCK_TRIED = 8,     // By a call that cannot block.
    LOCK_TIMED = 16,    // By a call that gives up.
    LOCK_UNHOOKED = 32, // A wait that the collector found, perhaps one that a hook has told of.
};
#define WORDS_OF_lock_flags "mutex rwlock custom custom_shared;shared tried timed unhooked"

enum ran_flags { RAN_FIRST = 1, RAN_UNTIL_SLEEP = 2 };
#define WORDS_OF_ran_flags ";first until_sleep"

enum sleep_kind {
    SLEEP_OTHER,
    SLEEP_FUTEX,
    SLEEP_LOCK, // A futex that is used as a lock.
    SLEEP_SEMAPHORE,
    SLEEP_FILE_LOCK,
    SLEEP_READ, // Of a file, or for whatever comes next on a socket or a pipe.
    SLEEP_IO,
    SLEEP_POLL,
    SLEEP_TIMER,
    SLEEP_CHILD,
    SLEEP_MEMORY,
    SLEEP_RECORDER, // For room in the region.
    SLEEP_UNSEEN,   // Never in a trace: time asleep that no look fell in.
    SLEEP_LAST = SLEEP_UNSEEN,
};
// For input on a connection that the process accepted, or on one that it made. Both: on either.
enum { SLEEP_KIND_MASK = 15, SLEEP_FOR_CLIENT = 16, SLEEP_FOR_SERVER = 32 };
#define WORDS_OF_sleep_kind                                                                 \
    "other futex lock semaphore file_lock read io poll timer child memory recorder unseen;" \
    "for_client for_server"

enum sample_counter { COUNTER_CPU, COUNTER_CACHE_MISSES, COUNTER_PAGE_FAULTS, COUNTER_LIMIT };
#define WORDS_OF_sample_counter "cpu cache_misses page_faults;"

enum sampling_lacks {
    SAMPLING_LACKS_RUNNING = 1,  // The stacks of some or all running threads.
    SAMPLING_LACKS_KERNEL = 2,   // Those of threads that run in the kernel.
    SAMPLING_LACKS_SLEEPING = 4, // Those of some or all sleeping threads.
};
#define WORDS_OF_sampling_lacks ";running kernel sleeping"

// The detail of a LOCK_RESET is the kind of lock, or this.
enum { LOCK_RESET_SEMAPHORE = LOCK_KIND_MASK + 1 };

enum wait_kind {
    WAIT_KIND_CONDITION,
    WAIT_KIND_SEMAPHORE,
    WAIT_KIND_FUTEX,
    WAIT_KIND_BARRIER,
    WAIT_KIND_JOIN,
    WAIT_KIND_SPINLOCK,
    // These have events of their own, or are seen only by sampling.
    WAIT_KIND_MUTEX,
    WAIT_KIND_RWLOCK,
    WAIT_KIND_SLEEP,
    WAIT_KIND_IO,
    WAIT_KIND_POLL,
};
enum { WAIT_KIND_COUNT = WAIT_KIND_POLL + 1, WAIT_KIND_MASK = 15, WAIT_TIMED = 16 };
enum { WAKE_BY_HOLDER = 32 }; // The thread had itself taken the semaphore.
enum { WAIT_UNHOOKED = 64 };  // As LOCK_UNHOOKED.
#define WORDS_OF_wait_kind                                                                        \
    "condition semaphore futex barrier join spinlock mutex rwlock sleep io poll;timed by_holder " \
    "unhooked"

enum frame_edge { FRAME_MARK, FRAME_START, FRAME_END };
#define WORDS_OF_frame_edge "mark start end;"

enum plot_style { PLOT_STEPPED = 1, PLOT_FILLED = 2 };
#define WORDS_OF_plot_style ";stepped filled"
