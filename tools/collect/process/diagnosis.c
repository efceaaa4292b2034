#include "tools/collect/process/diagnosis.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/collect/process/executable.h"
#include "tools/collect/process/procfs.h"

enum { MAX_INSPECTED = 1 << 16 };

void diagnosis_free(struct diagnosis *diagnosis)
{
    map_free(&diagnosis->inspected);
}

static bool is_new(struct diagnosis *diagnosis, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    uint64_t key = hash_combine(hash_combine(hash_word(status.st_dev), status.st_ino),
                                (uint64_t)status.st_mtime);
    if (map_get(&diagnosis->inspected, key))
        return false;
    if (diagnosis->inspected.count == MAX_INSPECTED)
        map_free(&diagnosis->inspected);
    map_put(&diagnosis->inspected, key, 1);
    return true;
}

static bool python_uses_malloc(pid_t entry)
{
    struct buffer environment = {0};
    bool readable = procfs_read(entry, "environ", &environment) && environment.size;
    const char *next = (const char *)environment.bytes, *end = next + environment.size;
    while (next < end && strncmp(next, "PYTHONMALLOC=malloc", strlen("PYTHONMALLOC=malloc")) != 0)
        next += strlen(next) + 1;
    bool found = next < end;
    buffer_free(&environment);
    return found || !readable;
}

static bool is_python(const char *name)
{
    size_t length = strlen("python");
    return strncmp(name, "python", length) == 0 &&
           !name[length + strspn(name + length, "0123456789.dt")];
}

static void notice_go(struct diagnosis *diagnosis, const char *name)
{
    notices_add_unseen(diagnosis->notices, UNSEEN_ALL, name,
                       "is a Go program: Go has its own heap and locks, so at most its C code is "
                       "recorded. Use Go's pprof for the rest.");
}

void diagnose_watched(struct diagnosis *diagnosis, pid_t entry, const char *executable)
{
    const char *name = basename(executable);
    if (is_python(name) && !python_uses_malloc(entry))
        notices_advise(diagnosis->notices,
                       "%s keeps small objects in its own allocator, where they are not seen. Set "
                       "PYTHONMALLOC=malloc to record them.",
                       name);
    int file = procfs_open(entry, "exe");
    if (file < 0)
        file = executable_open(executable);
    if (file < 0)
        return;
    struct executable_traits traits = {0};
    if (is_new(diagnosis, file))
        traits = executable_inspect(file);
    close(file);
    if (traits.go)
        notice_go(diagnosis, name);
    if (traits.allocator)
        notices_add_unseen(
            diagnosis->notices, UNSEEN_HEAP, name,
            "has an allocator (%s) inside the executable, whose blocks are not seen. "
            "Link it with the system's allocator or a shared one, or announce its blocks "
            "with holdup_alloc.",
            traits.allocator);
}

void diagnose_unhooked(struct diagnosis *diagnosis, const char *executable)
{
    notices_add_unseen(
        diagnosis->notices, UNSEEN_HEAP, executable,
        "has an allocator that comes before holdup, so its heap is not seen. If it is "
        "inside the executable, link with a shared one; if it is preloaded, name "
        "libholdup.so first in LD_PRELOAD.");
}

static bool explain_traits(struct diagnosis *diagnosis, struct executable_traits traits,
                           const char *name)
{
    if (traits.go && traits.is_static)
        notice_go(diagnosis, name);
    if (traits.is_static)
        notices_add_unseen(
            diagnosis->notices, UNSEEN_ALL, name,
            "is statically linked, so holdup cannot be preloaded into it and it is not "
            "recorded. Use a dynamically linked build.");
    else if (traits.privileged)
        notices_add_unseen(
            diagnosis->notices, UNSEEN_ALL, name,
            "is setuid, setgid or has file capabilities, so the loader ignores "
            "LD_PRELOAD and it is not recorded. Run it as its owner, or run a plain copy.");
    else if (traits.foreign)
        notices_add_unseen(
            diagnosis->notices, UNSEEN_ALL, name,
            "is built for another architecture than holdup, and is not recorded. Use a "
            "holdup that is built for it.");
    return traits.is_static || traits.privileged || traits.foreign;
}

enum verdict diagnose_unwatched(struct diagnosis *diagnosis, pid_t entry, const char *path,
                                bool environment_cleared)
{
    const char *name = basename(path);
    if (environment_cleared) {
        notices_add_unseen(diagnosis->notices, UNSEEN_ALL, name,
                           "was started with a cleared environment, and is not recorded. Pass "
                           "LD_PRELOAD and HOLDUP_SESSION on to it.");
        return VERDICT_EXPLAINED;
    }
    int file = executable_open(path);
    if (file < 0)
        file = procfs_open(entry, "exe");
    if (file < 0)
        return VERDICT_NO_REASON;
    struct executable_traits traits = executable_inspect(file);
    close(file);
    if (explain_traits(diagnosis, traits, name))
        return VERDICT_EXPLAINED;
    return traits.is_loader ? VERDICT_LOADER : VERDICT_NO_REASON;
}
