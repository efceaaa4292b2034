#include "runtime/api/standalone/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/linkage.h"
#include "runtime/shared/base/system_call.h"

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

unsigned process_unhooked(void)
{
    return (linkage_is_overridden("malloc") ? RECORD_HEAP : 0) |
           (linkage_is_overridden("pthread_mutex_lock") ? RECORD_LOCKS : 0) |
           (linkage_is_overridden("mmap") ? RECORD_MMAP : 0);
}

void process_note_unhooked(struct drain *drain, unsigned wanted)
{
    unsigned unhooked = process_unhooked();
    struct text text = text_of(
        unhooked & RECORD_LOCKS
            ? "libholdup.so is loaded after the C library, so allocations, pthread locks and "
              "mappings "
              "are not seen. Link it into the executable, or preload it."
            : "The program's allocator comes before libholdup.so, so its blocks are not seen.");
    if (unhooked & wanted & (RECORD_LOCKS | RECORD_HEAP))
        drain_note(drain, &(struct event){.type = EVENT_NOTICE, .notice = {&text}});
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
        if (tid > 0 && tid != SYSTEM_CALL(SYS_gettid))
            note_thread_name(drain, process, tid);
    }
    closedir(tasks);
}

// glibc ends the process when this count of its threads reaches 0. Unlike /proc, it can still be
// read after a chroot.
bool process_has_no_other_thread(void)
{
    static const char name[] = "__nptl_nthreads";
    static const _Atomic unsigned *threads;
    if (!threads)
        threads = linkage_address(linkage_next_definer(name), name, false);
    return threads && *threads == 1;
}
