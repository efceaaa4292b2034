#include "runtime/api/standalone/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COMMAND_BYTES = 32 << 10, THREAD_NAME_BYTES = 32 };

// Empty where it cannot be read.
static struct text read_start_of(const char *path, char *bytes, size_t size)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return text_of(NULL);
    ssize_t length = read(descriptor, bytes, size);
    close(descriptor);
    return (struct text){bytes, (size_t)GREATER(length, 0)};
}

void process_note_start(struct drain *drain, uint32_t process)
{
    char path[PATH_MAX], arguments[COMMAND_BYTES];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path);
    struct text executable =
        length > 0 ? (struct text){path, (size_t)length} : text_of(program_invocation_name);
    struct text command = read_start_of("/proc/self/cmdline", arguments, sizeof arguments);
    if (!command.length)
        command = (struct text){program_invocation_name, strlen(program_invocation_name) + 1};
    drain_note(drain, &(struct event){.process = process,
                                      .type = EVENT_PROCESS_START,
                                      .detail = ORIGIN_LATE,
                                      .process_start = {(uint64_t)getpid(), (uint64_t)getppid(), 0,
                                                        drain_name(drain, executable), &command}});
}

static void note_thread_name(struct drain *drain, uint32_t process, long tid)
{
    char path[64], bytes[THREAD_NAME_BYTES];
    snprintf(path, sizeof path, "/proc/self/task/%ld/comm", tid);
    struct text name = read_start_of(path, bytes, sizeof bytes);
    if (!name.length--)
        return;
    drain_note(drain, &(struct event){.process = process,
                                      .type = EVENT_THREAD_NAME,
                                      .detail = NAME_FROM_SYSTEM,
                                      .thread_name = {(uint64_t)tid, &name}});
}

void process_note_thread_names(struct drain *drain, uint32_t process)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return;
    for (const struct dirent *task; (task = readdir(tasks));) {
        long tid = strtol(task->d_name, NULL, 10);
        if (tid > 0 && tid != gettid())
            note_thread_name(drain, process, tid);
    }
    closedir(tasks);
}

// It opens nothing, so that the program's own descriptors get the numbers that it expects. A main
// thread that has ended has no executable, but is still a task; a folder has two links of its own.
bool process_has_no_other_thread(void)
{
    struct stat tasks;
    char unused;
    return readlink("/proc/self/exe", &unused, 1) < 0 && errno == ENOENT &&
           stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 2 + 2;
}
