// What the kernel tells about other processes.
//
// A `pid` is a process's number in the caller's PID namespace. An `entry` is its number under
// /proc, which differs where /proc was mounted for an outer namespace; 0 is no process.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/shared/base/buffer.h"
#include "runtime/shared/wire/event.h"
#include "tools/collect/session.h"

struct procfs_status {
    char name[64];
    bool dead; // A zombie, with no thread left.
    uid_t user;
    pid_t parent_entry;
    pid_t pid;                        // 0 if it has none in the caller's namespace.
    pid_t own_pid;                    // As it sees itself.
    bool nested;                      // In a namespace below the caller's.
    uint64_t anonymous, file, shared; // Resident bytes.
};

struct procfs_region {
    char session[SESSION_NAME_BYTES];
    uint64_t start, end;
};

// A line of `maps`.
struct procfs_map {
    uint64_t start, end, offset;
    uint64_t file; // Stands for its device and inode; 0 for none.
    bool is_executable;
    bool is_readable, is_writable, is_shared;
};

enum procfs_mapping { REGION_MAPPED, REGION_NOT_MAPPED, REGION_UNREADABLE };

struct process_end {
    enum process_ending ending;
    unsigned status;
};

// -1 on failure, with errno set.
int procfs_open_pidfd(pid_t pid);
pid_t procfs_entry(pid_t pid);
// The process that another one's descriptor stands for; 0 if either is gone.
pid_t procfs_pid_of_pidfd(pid_t entry, int pidfd);

// -1 on failure, with errno set.
int procfs_open(pid_t entry, const char *name);
// Replaces the contents of `out`, and puts a NUL after them. On failure they are empty.
bool procfs_read(pid_t entry, const char *name, struct buffer *out);
// Of a file like `status`. `label` begins with a newline. Empty where the line is missing.
const char *procfs_value(const struct buffer *file, const char *label);
// Of the file `stat`, whose fields are numbered as in proc(5). 0 where it is missing.
uint64_t procfs_stat_number(const struct buffer *file, int field);
// When the process began, in the kernel's ticks since it booted; 0 if it is gone.
uint64_t procfs_start_ticks(pid_t entry);
// The caller frees it. Empty where it cannot be read.
char *procfs_executable(pid_t entry);
// Also takes the entry of a thread.
bool procfs_status(pid_t entry, struct procfs_status *status);
// Goes on while `visit` returns true. False if there was no mapping to see.
bool procfs_visit_maps(pid_t entry,
                       bool (*visit)(void *context, const struct procfs_map *map, const char *path),
                       void *context);
// Looks for the region of one session, or of any if `session` is NULL.
enum procfs_mapping procfs_find_region(pid_t entry, const char *session,
                                       struct procfs_region *region);
// Calls `visit` for each thread of a process, or for each process if `entry` is 0.
void procfs_list(pid_t entry, void (*visit)(void *context, pid_t entry), void *context);
// The same for each process that one thread has started.
void procfs_list_children(pid_t thread, void (*visit)(void *context, pid_t entry), void *context);

bool procfs_is_alive(pid_t pid);
// How a dead process ended, as far as can be told. Does not reap it. `pidfd` may be -1.
struct process_end procfs_end(pid_t pid, pid_t entry, int pidfd);
struct process_end process_end_of(int wait_status);
