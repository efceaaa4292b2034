// Raw system calls throughout: fork would run the program's handlers, and this may be in a hook.
#include "runtime/session/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config.h"
#include "runtime/linkage.h"
#include "runtime/session/environment.h"
#include "runtime/shared/base/newer.h"
#include "runtime/shared/base/system_call.h"
#include "runtime/shared/wire/handshake.h"

enum { KERNEL_SIGSET_BYTES = 8, FALLBACK_DESCRIPTOR_LIMIT = 65536 };

static char path[PATH_MAX];

static long try_beside_library(size_t directory_length, const char *rest)
{
    if (directory_length + strlen(rest) >= sizeof path)
        return -ENAMETOOLONG;
    memcpy(path + directory_length, rest, strlen(rest) + 1);
    return SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, X_OK);
}

static long find_program(void)
{
    const char *library = linkage_self()->l_name, *slash = strrchr(library, '/');
    size_t length = slash ? LESSER((size_t)(slash + 1 - library), sizeof path - 1) : 0;
    memcpy(path, library, length);
    // In a build tree the two lie side by side.
    if (slash && try_beside_library(length, "holdup") == 0 &&
        try_beside_library(length, "holdup/.") != 0)
        return try_beside_library(length, "holdup");
    return try_beside_library(length, BINDIR_FROM_LIBDIR "/holdup");
}

const char *launch_path(void)
{
    return path;
}

static void close_from(int first)
{
    if (SYSTEM_CALL(SYS_close_range, first, UINT_MAX, 0) < 0)
        for (int descriptor = first; descriptor < FALLBACK_DESCRIPTOR_LIMIT; descriptor++)
            SYSTEM_CALL(SYS_close, descriptor);
}

static void become_collector(int socket, char *const *environment)
{
    if (socket == COLLECTOR_DESCRIPTOR)
        SYSTEM_CALL(SYS_fcntl, socket, F_SETFD, 0);
    else
        SYSTEM_CALL(SYS_dup3, socket, COLLECTOR_DESCRIPTOR, 0);
    close_from(COLLECTOR_DESCRIPTOR + 1);
    for (int descriptor = 0; descriptor < COLLECTOR_DESCRIPTOR; descriptor++) {
        SYSTEM_CALL(SYS_close, descriptor);
        SYSTEM_CALL(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    uint64_t no_signals = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, NULL, KERNEL_SIGSET_BYTES);
    char *arguments[] = {"holdup", "collect", NULL};
    SYSTEM_CALL(SYS_execve, path, arguments, environment_copy(environment, "LD_PRELOAD", NULL));
}

// An orphan would come back to such a process as an ordinary child, which `wait` then sees.
static bool adopts_orphans(void)
{
    int is_subreaper = 0;
    SYSTEM_CALL(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || SYSTEM_CALL(SYS_getpid) == 1;
}

static void go_between(int socket, char *const *environment, bool stay)
{
    SYSTEM_CALL(SYS_setsid);
    long collector = SYSTEM_CALL(SYS_clone, SIGCHLD);
    if (collector == 0) {
        become_collector(socket, environment);
    } else if (collector > 0 && stay) {
        close_from(0);
        SYSTEM_CALL(SYS_prctl, PR_SET_NAME, "holdup-parent");
        SYSTEM_CALL(SYS_wait4, collector, NULL, 0);
    }
    SYSTEM_CALL(SYS_exit_group, 0);
}

int launch_collector(char *const *environment)
{
    int pair[2] = {-1, -1};
    long result = find_program();
    if (result == 0)
        result = SYSTEM_CALL(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair);
    if (result < 0)
        return (int)result;
    bool stay = adopts_orphans();
    uint64_t all_signals = UINT64_MAX, mask = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, &mask, KERNEL_SIGSET_BYTES);
    // A child without an exit signal is hidden from `wait`. qemu-user has no such children.
    long child = SYSTEM_CALL(SYS_clone, 0);
    if (child == -EINVAL)
        child = SYSTEM_CALL(SYS_clone, SIGCHLD);
    if (child == 0)
        go_between(pair[1], environment, stay);
    if (child > 0 && !stay)
        SYSTEM_CALL(SYS_wait4, child, NULL, __WALL);
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_BYTES);
    SYSTEM_CALL(SYS_close, pair[1]);
    if (child < 0)
        SYSTEM_CALL(SYS_close, pair[0]);
    return child < 0 ? (int)child : pair[0];
}
