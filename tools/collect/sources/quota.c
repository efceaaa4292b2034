// Notes how long a cgroup's CPU quota has held the watched processes back.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/sources/source.h"
#include "tools/model/keyed.h"
#include "tools/text/message.h"

#define MOUNT "/sys/fs/cgroup"
#define INTERVAL (100 * MILLISECOND)

enum { FILE_BYTES = 1024, MOST_GROUPS = 1024 };

struct quota {
    char *directory; // Of the innermost cgroup that has one; NULL for none.
    uint64_t millicpus;
    bool is_sought;
};

struct group {
    uint64_t throttled_ns, read_at;
};

// A cgroup's total is noted for whichever of its processes comes first.
struct quotas {
    KEYED(struct group) groups; // By the hash of the directory.
};

static char *read_setting(const char *directory, const char *name, char text[FILE_BYTES])
{
    char *path = string_format("%s/%s", directory, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, FILE_BYTES - 1);
    text[GREATER(length, 0)] = '\0';
    if (file >= 0)
        close(file);
    free(path);
    return text;
}

// Both versions of cgroups are in use. 0 where there is no quota.
static uint64_t millicpus_of(const char *directory)
{
    char text[FILE_BYTES], *next;
    int64_t quota = strtoll(read_setting(directory, "cpu.max", text), &next, 10);
    if (!*text) {
        quota = strtoll(read_setting(directory, "cpu.cfs_quota_us", text), NULL, 10);
        next = read_setting(directory, "cpu.cfs_period_us", text);
    }
    int64_t period = strtoll(next, NULL, 10);
    return quota > 0 && period > 0 ? (uint64_t)(quota * 1000 / period) : 0;
}

static void find_quota(struct quota *quota, pid_t entry)
{
    struct buffer file = {0};
    procfs_read(entry, "cgroup", &file);
    const char *groups = (const char *)file.bytes;
    const char *old = strstr(groups, ":cpu,") ?: strstr(groups, ":cpu:");
    const char *path = strchr(old ?: strstr(groups, "0::") ?: "", '/') ?: "";
    char *directory =
        string_format(MOUNT "%s%.*s", old ? "/cpu" : "", (int)strcspn(path, "\n"), path);
    while (strlen(directory) >= strlen(MOUNT) && !(quota->millicpus = millicpus_of(directory)))
        *strrchr(directory, '/') = '\0';
    quota->directory = quota->millicpus ? directory : (free(directory), NULL);
    quota->is_sought = true;
    buffer_free(&file);
}

static uint64_t throttled_ns(const char *directory)
{
    char text[FILE_BYTES];
    const char *figure = strstr(read_setting(directory, "cpu.stat", text), "\nthrottled_");
    if (!figure || !strchr(figure, ' '))
        return 0;
    bool is_in_microseconds = strncmp(figure, "\nthrottled_usec", strlen("\nthrottled_usec")) == 0;
    return strtoull(strchr(figure, ' '), NULL, 10) * (is_in_microseconds ? 1000 : 1);
}

static uint64_t poll(void *state, const struct watched *watched, uint64_t now)
{
    struct quota *quota = state;
    struct quotas *quotas = watched->sources->shared[SOURCE_quota];
    if (quotas && !quota->is_sought)
        find_quota(quota, watched->entry);
    if (!quotas || !quota->directory)
        return 3600 * SECOND;
    uint64_t key = hash_bytes(0, quota->directory, strlen(quota->directory));
    if (quotas->groups.count >= MOST_GROUPS)
        KEYED_FREE(&quotas->groups);
    struct group *group = KEYED_GET(&quotas->groups, key);
    if (now < group->read_at + INTERVAL)
        return INTERVAL;
    uint64_t total = throttled_ns(quota->directory);
    if (group->read_at && total > group->throttled_ns)
        drain_note(watched->setting->drain,
                   &(struct event){.type = EVENT_THROTTLED,
                                   .process = watched->model->id,
                                   .throttled = {total - group->throttled_ns, quota->millicpus}});
    *group = (struct group){total, now};
    return INTERVAL;
}

static void stop(void *state, const struct watched *watched)
{
    (void)watched;
    free(((struct quota *)state)->directory);
}

static void *open_quotas(const struct collect_setting *setting)
{
    return setting->options->drain.recorded & RECORD_THREADS
               ? memory_zeroed(1, sizeof(struct quotas))
               : NULL;
}

static void close_quotas(void *shared)
{
    KEYED_FREE(&((struct quotas *)shared)->groups);
    free(shared);
}

const struct source quota_source = {.state_size = sizeof(struct quota),
                                    .poll = poll,
                                    .stop = stop,
                                    .open = open_quotas,
                                    .close = close_quotas};
