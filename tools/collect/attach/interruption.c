#include "tools/collect/attach/interruption.h"

#include <fnmatch.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/shared/base/compiler.h"
#include "tools/collect/attach/signal_frame.h"
#include "tools/collect/process/procfs.h"

enum { TIMEOUT_ARGUMENT = 3, STAT_PROCESSOR_FIELD = 39 };

// A signal cuts no transfer to a disk short.
static bool is_stream(pid_t entry, uint64_t descriptor)
{
    char path[sizeof "/proc/-2147483648/fd/-2147483648"];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)entry, (int)descriptor);
    return stat(path, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISBLK(status.st_mode));
}

bool interruption_divides(pid_t entry, const struct task_sleep *sleep)
{
    switch (sleep->number) {
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendfile:
        return is_stream(entry, sleep->arguments[0]);
    case SYS_recvfrom:
        return sleep->arguments[3] & MSG_WAITALL;
    case SYS_recvmsg:
        return sleep->arguments[2] & MSG_WAITALL;
    default:
        return false;
    }
}

#if defined(__x86_64__)
#define SYSTEM_CALL_CODE "\x0f\x05"
enum { LOAD_EAX = 0xb8, LOAD_BYTES = 5, SEARCHED_CODE_BYTES = 32 };

struct schedule {
    double last_ran_ms; // By the clock of the processor on which it did.
    uint64_t switches;
};

static struct schedule read_schedule(pid_t entry, const char *name)
{
    struct buffer file = {0};
    procfs_read(entry, name, &file);
    const char *time = procfs_value(&file, "\nse.exec_start");
    const char *switches = procfs_value(&file, "\nnr_voluntary_switches");
    struct schedule schedule = {strtod(time + strspn(time, " :"), NULL),
                                strtoull(switches + strspn(switches, " :"), NULL, 10)};
    buffer_free(&file);
    return schedule;
}

// The clocks of two processors differ by the time that interrupts and the host have taken. So this
// thread goes to the other's, and reads its own time there. 0 where it may not.
static double time_beside(pid_t entry)
{
    struct buffer file = {0};
    procfs_read(entry, "stat", &file);
    cpu_set_t own, other;
    CPU_ZERO(&other);
    CPU_SET(procfs_stat_number(&file, STAT_PROCESSOR_FIELD), &other);
    buffer_free(&file);
    if (sched_getaffinity(0, sizeof own, &own) || sched_setaffinity(0, sizeof other, &other))
        return 0;
    double now = read_schedule(entry, "../thread-self/sched").last_ran_ms;
    sched_setaffinity(0, sizeof own, &own);
    return now;
}

struct place {
    uint64_t address;
    bool is_in_c_library;
};

static bool find_place(void *context, const struct procfs_map *map, const char *path)
{
    struct place *place = context;
    place->is_in_c_library = fnmatch("*/libc[.-]*so*", path, 0) == 0;
    return map->end <= place->address;
}

// Other code may count on a call to keep the registers of its arguments.
static bool is_in_c_library(pid_t entry, uint64_t address)
{
    struct place place = {.address = address};
    procfs_visit_maps(entry, find_place, &place);
    return place.is_in_c_library;
}

static bool is_timed_epoll(long number, uint64_t timeout)
{
    return (number == SYS_epoll_wait || number == SYS_epoll_pwait) && (int)timeout > 0;
}

struct interruption interruption_prepare(pid_t entry)
{
    struct interruption result = {.entry = entry};
    struct task_sleep sleep;
    if (task_look(entry, &sleep) != TASK_ASLEEP ||
        !is_timed_epoll(sleep.number, sleep.arguments[TIMEOUT_ARGUMENT]) ||
        !is_in_c_library(entry, sleep.thread.registers.pc))
        return result;
    struct schedule asleep = read_schedule(entry, "sched");
    double now = asleep.last_ran_ms > 0 ? time_beside(entry) : 0;
    result.slept_ms = now > asleep.last_ran_ms ? (uint64_t)(now - asleep.last_ran_ms) : 0;
    result.switches = asleep.switches;
    return result;
}

bool interruption_undo(const struct interruption *before, struct user_regs_struct *registers)
{
    if (!registers_undo_interruption(registers))
        return false;
    // With any switch but that of the stop, this is a later call.
    if (before->slept_ms && is_timed_epoll((long)registers->orig_rax, registers->r10) &&
        read_schedule(before->entry, "sched").switches == before->switches + 1)
        registers->r10 =
            (uint32_t)registers->r10 - LESSER(before->slept_ms, (uint32_t)registers->r10);
    return true;
}

// A sleep that has been stopped before goes on as restart_syscall, which a sigreturn makes fail
// with EINTR. Only these calls do so, and the code has loaded the number just before.
struct user_regs_struct interruption_start_anew(const struct remote *remote,
                                                const struct user_regs_struct *registers)
{
    static const uint8_t resumable[] = {SYS_clock_nanosleep, SYS_nanosleep, SYS_poll, SYS_futex};
    struct user_regs_struct after = registers_after_restart(registers);
    uint8_t code[SEARCHED_CODE_BYTES + 2];
    if (after.rax != SYS_restart_syscall ||
        !remote_read(remote, after.rip - SEARCHED_CODE_BYTES, code, sizeof code) ||
        memcmp(code + SEARCHED_CODE_BYTES, SYSTEM_CALL_CODE, 2) != 0)
        return after;
    for (size_t end = SEARCHED_CODE_BYTES; end >= LOAD_BYTES; end--) {
        const uint8_t *load = code + end - LOAD_BYTES;
        if (memcmp(load, (uint8_t[LOAD_BYTES]){LOAD_EAX, load[1]}, LOAD_BYTES) == 0 &&
            memchr(resumable, load[1], sizeof resumable)) {
            after.rax = load[1];
            break;
        }
    }
    return after;
}
#else
struct interruption interruption_prepare(pid_t entry)
{
    return (struct interruption){.entry = entry};
}
#endif
