#include "tools/collect/process/diagnosis.h"

#include <fcntl.h>
#include <fnmatch.h>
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

// What a runtime needs so that its generated code can be walked and named.
static const struct runtime_flags {
    const char *programs, *language, *variable, *flags[3];
} runtime_flags[] = {
    {"node?(js)",
     "JavaScript",
     "NODE_OPTIONS",
     {"--perf-basic-prof", "--interpreted-frames-native-stack"}},
    {"java",
     "Java",
     "JAVA_TOOL_OPTIONS",
     {"-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"}},
};

// node takes an underscore for a hyphen.
static bool mentions(pid_t entry, const char *file, const char *flag)
{
    struct buffer text = {0};
    procfs_read(entry, file, &text);
    for (size_t index = 0; index < text.size; index++)
        text.bytes[index] = text.bytes[index] == '_' ? '-' : text.bytes[index];
    bool found = text.size && memmem(text.bytes, text.size, flag, strlen(flag));
    buffer_free(&text);
    return found;
}

static void advise_flags(struct diagnosis *diagnosis, pid_t entry, const char *name,
                         const struct runtime_flags *runtime)
{
    struct buffer missing = {0};
    for (size_t index = 0; index < COUNT_OF(runtime->flags) && runtime->flags[index]; index++) {
        const char *flag = runtime->flags[index];
        if (mentions(entry, "cmdline", flag) || mentions(entry, "environ", flag))
            continue;
        buffer_append(&missing, " ", 1);
        buffer_append(&missing, flag, strlen(flag));
    }
    if (missing.size)
        notices_advise(diagnosis->notices,
                       "To name its %s functions, %s needs%.*s on its command line or in %s.",
                       runtime->language, name, (int)missing.size, missing.bytes,
                       runtime->variable);
    buffer_free(&missing);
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
    for (size_t index = 0; index < COUNT_OF(runtime_flags); index++)
        if (fnmatch(runtime_flags[index].programs, name, FNM_EXTMATCH) == 0)
            advise_flags(diagnosis, entry, name, &runtime_flags[index]);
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
        notices_add_unseen(
            diagnosis->notices, UNSEEN_ALL, name,
            diagnosis->is_attached
                ? "was started by exec, which attaching does not follow. Attach to it by its own "
                  "pid."
                : "was started with a cleared environment, and is not recorded. Pass "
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
