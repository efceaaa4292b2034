#include "tools/collect/sampling/task.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINE_BYTES = 256, LOCKED_WITH_WAITERS = 2 };

#define CALL(name, kind) [SYS_##name] = {#name, SLEEP_##kind}
#define ON_FILE(name, kind) [SYS_##name] = {#name, SLEEP_##kind, true}

static const struct call {
    const char *name;
    enum sleep_kind kind;
    bool has_object; // As its first argument.
} calls[] = {
    ON_FILE(futex, FUTEX),
    ON_FILE(read, READ),
    ON_FILE(readv, READ),
    ON_FILE(recvfrom, READ),
    ON_FILE(recvmsg, READ),
    ON_FILE(recvmmsg, READ),
    ON_FILE(mq_timedreceive, READ),
    CALL(msgrcv, READ),
    ON_FILE(accept, POLL),
    ON_FILE(accept4, POLL),
    ON_FILE(epoll_pwait, POLL),
    ON_FILE(io_uring_enter, POLL),
    CALL(io_getevents, POLL),
    CALL(io_pgetevents, POLL),
    CALL(ppoll, POLL),
    CALL(pselect6, POLL),
    CALL(rt_sigsuspend, POLL),
    CALL(rt_sigtimedwait, POLL),
    ON_FILE(pread64, IO),
    ON_FILE(preadv, IO),
    ON_FILE(preadv2, IO),
    ON_FILE(write, IO),
    ON_FILE(writev, IO),
    ON_FILE(pwrite64, IO),
    ON_FILE(pwritev, IO),
    ON_FILE(pwritev2, IO),
    ON_FILE(sendto, IO),
    ON_FILE(sendmsg, IO),
    ON_FILE(sendmmsg, IO),
    ON_FILE(sendfile, IO),
    ON_FILE(splice, IO),
    ON_FILE(copy_file_range, IO),
    ON_FILE(connect, IO),
    ON_FILE(fsync, IO),
    ON_FILE(fdatasync, IO),
    ON_FILE(sync_file_range, IO),
    ON_FILE(syncfs, IO),
    ON_FILE(fallocate, IO),
    ON_FILE(ftruncate, IO),
    ON_FILE(getdents64, IO),
    ON_FILE(close, IO),
    CALL(openat, IO),
    CALL(newfstatat, IO),
    CALL(statx, IO),
    CALL(unlinkat, IO),
    CALL(renameat, IO),
    CALL(mkdirat, IO),
    CALL(msync, IO),
    CALL(sync, IO),
    CALL(msgsnd, IO),
    ON_FILE(flock, FILE_LOCK),
    ON_FILE(fcntl, FILE_LOCK),
    ON_FILE(semop, SEMAPHORE),
    ON_FILE(semtimedop, SEMAPHORE),
    CALL(nanosleep, TIMER),
    CALL(clock_nanosleep, TIMER),
    CALL(restart_syscall, TIMER),
    CALL(wait4, CHILD),
    CALL(waitid, CHILD),
    CALL(clone, CHILD),
    CALL(mmap, MEMORY),
    CALL(munmap, MEMORY),
    CALL(mremap, MEMORY),
    CALL(mprotect, MEMORY),
    CALL(madvise, MEMORY),
    CALL(brk, MEMORY),
    ON_FILE(ioctl, OTHER),
#if defined(__x86_64__)
    ON_FILE(epoll_wait, POLL),
    CALL(poll, POLL),
    CALL(select, POLL),
    CALL(pause, POLL),
    CALL(open, IO),
    CALL(unlink, IO),
    CALL(rename, IO),
    CALL(mkdir, IO),
    CALL(vfork, CHILD),
#endif
    [441] = {"epoll_pwait2", SLEEP_POLL, true},
    [449] = {"futex_waitv", SLEEP_FUTEX, false},
};

struct task task_of(pid_t entry)
{
    return (struct task){entry, -1, -1};
}

void task_close(struct task *task)
{
    if (task->times_file >= 0)
        close(task->times_file);
    if (task->call_file >= 0)
        close(task->call_file);
    *task = task_of(task->entry);
}

// The path through `task` is that of the thread alone. The line is empty on failure.
static bool read_line(pid_t entry, const char *name, int *file, char line[LINE_BYTES])
{
    bool is_kept = true;
    if (*file < 0) {
        struct rlimit limit;
        snprintf(line, LINE_BYTES, "task/%d/%s", (int)entry, name);
        *file = procfs_open(entry, line);
        is_kept = getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)*file < limit.rlim_cur / 2;
    }
    ssize_t length = *file < 0 ? 0 : pread(*file, line, LINE_BYTES - 1, 0);
    line[GREATER(length, 0)] = '\0';
    if (!is_kept && *file >= 0) {
        close(*file);
        *file = -1;
    }
    return length > 0;
}

bool task_read_times(struct task *task, struct task_times *times)
{
    char line[LINE_BYTES], *next = line;
    if (!read_line(task->entry, "schedstat", &task->times_file, line))
        return false;
    times->cpu_ns = strtoull(next, &next, 10);
    times->run_queue_ns = strtoull(next, &next, 10);
    times->slices = strtoull(next, &next, 10);
    return true;
}

// Anybody may read this much.
static enum task_state read_public_state(struct task *task)
{
    char line[LINE_BYTES];
    struct task brief = task_of(task->entry);
    read_line(task->entry, "stat", &brief.call_file, line);
    task_close(&brief);
    const char *name_end = strrchr(line, ')');
    if (!name_end || name_end[2] == 'Z' || name_end[2] == 'X')
        return TASK_ENDED;
    return name_end[2] == 'R' ? TASK_AWAKE : TASK_HIDDEN;
}

// The usual futex lock, glibc's too, sleeps without a limit on a word that says so.
static bool is_lock(const uint64_t *arguments)
{
    uint32_t operation = (uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    return operation == FUTEX_LOCK_PI ||
           (operation == FUTEX_WAIT && (uint32_t)arguments[2] == LOCKED_WITH_WAITERS &&
            !arguments[3]);
}

// Without descriptors, select and poll are portable ways to sleep.
static bool is_timer(const char *call, const uint64_t *arguments)
{
    if (strcmp(call, "select") == 0 || strcmp(call, "pselect6") == 0)
        return !(uint32_t)arguments[0] && arguments[4];
    if (strcmp(call, "ppoll") == 0)
        return !arguments[1] && arguments[2];
    return strcmp(call, "poll") == 0 && !arguments[1] && (int)arguments[2] >= 0;
}

enum task_state task_read_state(struct task *task, struct task_sleep *sleep)
{
    char line[LINE_BYTES], *next;
    *sleep = (struct task_sleep){.kind = SLEEP_OTHER, .number = -1, .call = ""};
    if (!read_line(task->entry, "syscall", &task->call_file, line))
        return read_public_state(task);
    long number = strtol(line, &next, 10);
    if (next == line)
        return TASK_AWAKE;
    sleep->number = number;
    uint64_t *arguments = sleep->arguments;
    for (size_t i = 0; number >= 0 && i < ARGUMENT_COUNT; i++)
        arguments[i] = strtoull(next, &next, 16);
    struct registers *registers = &sleep->thread.registers;
    registers->known = UINT64_C(1) << REGISTER_SP;
    registers->values[REGISTER_SP] = strtoull(next, &next, 16);
    // Outside a call, the instruction has yet to run.
    registers->pc = strtoull(next, &next, 16) + (number < 0);
    if (!registers->values[REGISTER_SP])
        return read_public_state(task) == TASK_ENDED ? TASK_ENDED : TASK_AWAKE;
    if (number < 0) {
        sleep->kind = SLEEP_MEMORY;
        sleep->call = "a page fault or a stop";
    } else if ((size_t)number < COUNT_OF(calls) && calls[number].name) {
        sleep->kind = number == SYS_futex && is_lock(arguments) ? SLEEP_LOCK : calls[number].kind;
        sleep->call = calls[number].name;
        sleep->kind = is_timer(sleep->call, arguments) ? SLEEP_TIMER : sleep->kind;
        sleep->object = calls[number].has_object ? arguments[0] : 0;
    }
    return TASK_ASLEEP;
}

enum task_state task_look(pid_t entry, struct task_sleep *sleep)
{
    struct task task = task_of(entry);
    enum task_state state = task_read_state(&task, sleep);
    task_close(&task);
    return state;
}
