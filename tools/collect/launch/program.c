#include "tools/collect/launch/program.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/shared/wire/handshake.h"
#include "tools/collect/process/executable.h"
#include "tools/collect/process/procfs.h"
#include "tools/text/message.h"

void program_prepare(struct program *program, char *const *command)
{
    sigset_t all;
    *program = (struct program){.command = command, .channel = -1};
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &program->mask);
    // While SIGCHLD is ignored, the kernel keeps no exit status.
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &program->child_action);
}

// systemd addresses sockets and the watchdog to the process that it started.
static bool pass_pid_on(const char *variable)
{
    char pid[16];
    const char *value = getenv(variable);
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    return value && strtol(value, NULL, 10) == getppid() && setenv(variable, pid, 1) == 0;
}

// It also names that process by the inode of its pidfd, which no later one has.
static void pass_pidfd_id_on(const char *variable)
{
    struct stat status;
    char id[24];
    int pidfd = getenv(variable) ? procfs_open_pidfd(getpid()) : -1;
    unsetenv(variable);
    if (pidfd >= 0 && fstat(pidfd, &status) == 0) {
        snprintf(id, sizeof id, "%ju", (uintmax_t)status.st_ino);
        setenv(variable, id, 1);
    }
}

static _Noreturn void run_child(const struct program *program, int channel, const char *session)
{
    char go;
    setenv(SESSION_VARIABLE, session, 1);
    if (pass_pid_on("LISTEN_PID"))
        pass_pidfd_id_on("LISTEN_PIDFDID");
    pass_pid_on("WATCHDOG_PID");
    pass_pid_on("SYSTEMD_EXEC_PID");
    if (read(channel, &go, 1) != 1)
        _exit(STATUS_RECORDER_FAILED);
    sigaction(SIGCHLD, &program->child_action, NULL);
    sigprocmask(SIG_SETMASK, &program->mask, NULL);
    execvp(program->command[0], program->command);
    int error = errno;
    send(channel, &error, sizeof error, MSG_NOSIGNAL);
    _exit(STATUS_NOT_FOUND);
}

bool program_fork(struct program *program, const char *session, struct failure *failure)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return failure_set(failure, "cannot create a socket pair: %s", strerror(errno));
    program->pid = fork();
    if (program->pid == 0) {
        close(ends[0]);
        run_child(program, ends[1], session);
    }
    if (program->pid < 0) {
        failure_set(failure, "cannot fork: %s", strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    program->channel = ends[0];
    return program->pid > 0;
}

void program_cancel(struct program *program)
{
    close(program->channel);
    waitpid(program->pid, NULL, 0);
}

// execvp cannot tell: it also reports a directory of PATH that may not be searched.
static bool is_missing_from_path(const char *name)
{
    if (strchr(name, '/'))
        return false;
    int file = executable_open(name);
    if (file >= 0)
        close(file);
    return file < 0;
}

int program_release(struct program *program, struct failure *failure)
{
    int error = 0;
    send(program->channel, "", 1, MSG_NOSIGNAL);
    if (recv(program->channel, &error, sizeof error, MSG_WAITALL) != sizeof error) {
        close(program->channel);
        return 0;
    }
    program_cancel(program);
    const char *name = program->command[0];
    bool is_unknown = (error == ENOENT || error == EACCES) && is_missing_from_path(name);
    failure_set(failure, "cannot run %s: %s", name,
                is_unknown ? "command not found" : strerror(error));
    return is_unknown || error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}
