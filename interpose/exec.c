// The hooks of exec and spawn. They let the collector say which programs ran unrecorded, and why.
// All of them may run in a vfork child, on its parent's memory.
#include <alloca.h>
#include <errno.h>
#include <paths.h>
#include <stdarg.h>

#include "interpose/real.h"
#include "runtime/linkage.h"
#include "runtime/recorder.h"
#include "runtime/session/environment.h"
#include "runtime/shared/wire/handshake.h"

static void note_spawn(pid_t pid, const char *path, char *const *environment, unsigned flags)
{
    uint32_t control = session_control();
    if (!(control & CONTROL_RECORDING))
        return;
    if (!environment_preloads_us(environment) || !environment_get(environment, SESSION_VARIABLE))
        flags |= SPAWN_UNWATCHED;
    struct text text = text_of(path);
    RECORD_EVENT(control, .type = EVENT_SPAWN, .detail = (uint8_t)flags,
                 .spawn = {(uint64_t)pid, &text});
}

static void note_exec(const char *path, char *const *environment, unsigned flags)
{
    const struct session *session = session_control() & CONTROL_RECORDING ? gate.session : NULL;
    if (!session)
        return;
    pid_t pid = (pid_t)SYSTEM_CALL(SYS_getpid);
    note_spawn((uint32_t)pid == session->pid ? 0 : pid, path, environment, flags);
}

static int exec_by(int (*const *function)(const char *, char *const *, char *const *),
                   const char *path, char *const *arguments, char *const *environment)
{
    note_exec(path, environment, 0);
    int result = (*function)(path, arguments, environment);
    note_exec(path, environment, SPAWN_FAILED);
    return result;
}

// A later preload may wrap these and not their forms with an environment.
static int exec_inheriting(int (*const *function)(const char *, char *const *), const char *path,
                           char *const *arguments)
{
    note_exec(path, environ, 0);
    int result = (*function)(path, arguments);
    note_exec(path, environ, SPAWN_FAILED);
    return result;
}

int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_by(&real.execve, path, arguments, environment);
}

int execv(const char *path, char *const arguments[])
{
    return exec_inheriting(&real.execv, path, arguments);
}

int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return exec_by(&real.execvpe, file, arguments, environment);
}

int execvp(const char *file, char *const arguments[])
{
    return exec_inheriting(&real.execvp, file, arguments);
}

int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    note_exec(arguments[0], environment, 0);
    int result = real.fexecve(descriptor, arguments, environment);
    note_exec(arguments[0], environment, SPAWN_FAILED);
    return result;
}

int execveat(int directory, const char *path, char *const arguments[], char *const environment[],
             int flags)
{
    const char *name = path[0] ? path : arguments[0];
    note_exec(name, environment, 0);
    int result = real.execveat(directory, path, arguments, environment, flags);
    note_exec(name, environment, SPAWN_FAILED);
    return result;
}

// Without a `function`, the list is followed by an environment.
static int exec_list(int (*const *function)(const char *, char *const *), const char *path,
                     const char *first, va_list rest)
{
    size_t count = 0;
    va_list again;
    va_copy(again, rest);
    for (const char *argument = first; argument; argument = va_arg(again, const char *))
        count++;
    char *const *environment = function ? NULL : va_arg(again, char *const *);
    va_end(again);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return function ? exec_inheriting(function, path, arguments)
                    : exec_by(&real.execve, path, arguments, environment);
}

#define DEFINE_EXEC_LIST(name, function)                     \
    int name(const char *path, const char *first, ...)       \
    {                                                        \
        va_list rest;                                        \
        va_start(rest, first);                               \
        int result = exec_list(function, path, first, rest); \
        va_end(rest);                                        \
        return result;                                       \
    }

DEFINE_EXEC_LIST(execl, &real.execv)
DEFINE_EXEC_LIST(execle, NULL)
DEFINE_EXEC_LIST(execlp, &real.execvp)

// On x86-64 the version before glibc 2.15 also runs files through the shell, and stays unhooked.
#if defined(__x86_64__)
__asm__(".symver posix_spawn, posix_spawn@@@GLIBC_2.15");
__asm__(".symver posix_spawnp, posix_spawnp@@@GLIBC_2.15");
#endif

#define DEFINE_SPAWN(name)                                                             \
    int name(SPAWN_PARAMETERS)                                                         \
    {                                                                                  \
        pid_t own_pid, *pid = child ? child : &own_pid;                                \
        session_control();                                                             \
        int error = real.name(pid, path, actions, attributes, arguments, environment); \
        if (!error)                                                                    \
            note_spawn(*pid, path, environment, 0);                                    \
        return error;                                                                  \
    }

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

// The hook may not open /proc to learn the child's pid, so the collector looks for the descriptor.
#define DEFINE_PIDFD_SPAWN(name)                                                         \
    int hook_##name(SPAWN_PARAMETERS)                                                    \
    {                                                                                    \
        int error = real.name(child, path, actions, attributes, arguments, environment); \
        if (!error)                                                                      \
            note_spawn(child ? *child : -1, path, environment, SPAWN_BY_PIDFD);          \
        return error;                                                                    \
    }
DEFINE_PIDFD_SPAWN(pidfd_spawn)
DEFINE_PIDFD_SPAWN(pidfd_spawnp)

// glibc's stream for a pipe to a child, whose pid it tells in no other way.
struct piped_stream {
    char stream[sizeof(FILE)];
    const void *functions;
    pid_t child;
};

// Its spawn bypasses the hook above, and the caller may exit before the child has said hello.
FILE *popen(const char *command, const char *mode)
{
    session_control();
    FILE *stream = real.popen(command, mode);
    if (stream && linkage_next_definer("popen") == linkage_next_definer("gnu_get_libc_version"))
        note_spawn(((const struct piped_stream *)(void *)stream)->child, _PATH_BSHELL, environ, 0);
    return stream;
}
