#include "tools/collect/attach/obstacles.h"

#include <linux/seccomp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/collect/attach/steward.h"
#include "tools/collect/process/executable.h"
#include "tools/collect/process/procfs.h"

static int yama_scope(void)
{
    FILE *file = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    int digit = file ? fgetc(file) : '0';
    if (file)
        fclose(file);
    return digit - '0';
}

static bool explain_refusal(pid_t pid, const struct procfs_status *status, struct failure *failure)
{
    const struct passwd *owner = getpwuid(status->user);
    int scope = yama_scope();
    if (status->user != geteuid() && geteuid() != 0)
        return failure_set(failure,
                           "process %d (%s) belongs to another user (%s, uid %u); run this as that "
                           "user or as root",
                           pid, status->name, owner ? owner->pw_name : "no name", status->user);
    if (scope >= 3)
        return failure_set(
            failure,
            "Yama lets nobody trace a process until the next boot (kernel.yama.ptrace_scope is 3); "
            "restart process %d under 'holdup record'",
            pid);
    if (scope > 0)
        return failure_set(
            failure,
            "Yama does not let you trace process %d (%s), since kernel.yama.ptrace_scope is %d; "
            "run this as root with CAP_SYS_PTRACE, or set that to 0",
            pid, status->name, scope);
    return failure_set(
        failure,
        "no permission to trace process %d (%s): it has changed its user, has more capabilities or "
        "has made itself undumpable; run this as root, in a container with CAP_SYS_PTRACE",
        pid, status->name);
}

bool obstacles_allow_watching(pid_t pid, struct failure *failure)
{
    struct procfs_status status;
    struct remote remote;
    if (!procfs_status(procfs_entry(pid), &status) || status.dead)
        return failure_set(failure, "there is no process %d; look its pid up with ps or pgrep",
                           pid);
    if (pid == getpid())
        return failure_set(failure, "process %d is this command itself", pid);
    struct buffer file = {0};
    procfs_read(procfs_entry(pid), "status", &file);
    pid_t group = (pid_t)strtol(procfs_value(&file, "\nTgid:"), NULL, 10);
    bool has_memory =
        *procfs_value(&file, "\nVmSize:") || *procfs_value(&file, "\nState:\t") == 'Z';
    buffer_free(&file);
    if (group != procfs_entry(pid))
        return failure_set(failure, "%d is a thread; give its process, %d", pid, group);
    if (!has_memory)
        return failure_set(failure, "%d (%s) is a thread of the kernel", pid, status.name);
    if (!remote_open(&remote, pid))
        return explain_refusal(pid, &status, failure);
    remote_close(&remote);
    return true;
}

static void find_tracer(void *context, pid_t entry)
{
    struct procfs_status tracer;
    struct buffer file = {0};
    procfs_read(entry, "status", &file);
    // An earlier holdup's is about to leave.
    if (procfs_status((pid_t)strtol(procfs_value(&file, "\nTracerPid:"), NULL, 10), &tracer) &&
        strcmp(tracer.name, STEWARD_NAME) != 0)
        *(struct procfs_status *)context = tracer;
    buffer_free(&file);
}

bool obstacles_allow_tracing(pid_t pid, struct failure *failure)
{
    struct procfs_status tracer = {0};
    procfs_list(procfs_entry(pid), find_tracer, &tracer);
    return !tracer.own_pid ||
           failure_set(failure,
                       "process %d has another tracer, process %d (%s); end that, or use --outside",
                       pid, tracer.pid, tracer.name);
}

bool obstacles_allow_program(const struct remote *remote, bool despite_seccomp,
                             struct failure *failure)
{
    struct buffer status = {0};
    procfs_read(remote->entry, "status", &status);
    bool is_allowed = obstacles_allow_thread(&status, despite_seccomp, failure);
    buffer_free(&status);
    int file = is_allowed ? procfs_open(remote->entry, "exe") : -1;
    if (file < 0)
        return is_allowed;
    struct executable_traits traits = executable_inspect(file);
    close(file);
    const char *obstacle = traits.go          ? "is a Go program"
                           : traits.is_static ? "is statically linked"
                           : traits.foreign   ? "is built for another architecture than holdup"
                                              : NULL;
    return !obstacle || failure_set(failure, "%s", obstacle);
}

bool obstacles_allow_thread(const struct buffer *status, bool despite_seccomp,
                            struct failure *failure)
{
    const char *features = procfs_value(status, "\nx86_Thread_features:\t");
    long seccomp = strtol(procfs_value(status, "\nSeccomp:"), NULL, 10);
    if (seccomp == SECCOMP_MODE_STRICT || (seccomp && !despite_seccomp))
        return failure_set(failure, "has a seccomp filter, which might kill it for loading a "
                                    "library (see --despite-seccomp)");
    if (strncmp(features, "shstk", strlen("shstk")) == 0)
        return failure_set(failure, "has a shadow stack, which allows no call from outside");
    if (*procfs_value(status, "\nState:\t") == 'T')
        return failure_set(failure, "is stopped");
    return true;
}

static uint64_t signals_of(const struct buffer *status, const char *label)
{
    return strtoull(procfs_value(status, label), NULL, 16);
}

// Boehm's collector stops threads with the first of these, and starts them with the second.
bool obstacles_allow_loading(const struct buffer *status, struct failure *failure)
{
    uint64_t caught = signals_of(status, "\nSigCgt:") & ~signals_of(status, "\nSigBlk:");
    return !(caught & SIGNAL_BIT(SIGPWR)) ||
           !(signals_of(status, "\nSigCgt:") & SIGNAL_BIT(SIGXCPU)) ||
           strtol(procfs_value(status, "\nThreads:"), NULL, 10) == 1 ||
           failure_set(failure, "seems to stop its threads by signals, for a garbage collector");
}
