#include "tools/collect/process/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/shared/base/map.h"
#include "runtime/shared/base/memory.h"
#include "runtime/shared/base/newer.h"

enum {
    PATH_BYTES = 64,
    READ_BYTES = 4096,
    MAX_NAMESPACE_DEPTH = 33,
    STAT_START_FIELD = 22,
    STAT_EXIT_CODE_FIELD = 52
};

// PIDFD_GET_INFO, which tells the exit status since Linux 6.15.
struct pidfd_answer {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define PIDFD_QUESTION _IOWR(0xff, 11, struct pidfd_answer)
enum { PIDFD_ABOUT_EXIT = 8 };

static bool read_file(const char *path, struct buffer *out)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = -1;
    out->size = 0;
    while (descriptor >= 0 &&
           (size = read(descriptor, buffer_reserve(out, READ_BYTES), READ_BYTES)) > 0)
        out->size += (size_t)size;
    if (descriptor >= 0)
        close(descriptor);
    if (size < 0)
        out->size = 0;
    *buffer_reserve(out, 1) = '\0';
    return size == 0;
}

const char *procfs_value(const struct buffer *file, const char *label)
{
    const char *line = strstr((const char *)file->bytes, label);
    return line ? line + strlen(label) : "";
}

static uint64_t number_of(const struct buffer *file, const char *label)
{
    return strtoull(procfs_value(file, label), NULL, 10);
}

// A process's number in each namespace, from that of /proc inwards.
static size_t namespace_pids(const struct buffer *file, pid_t pids[MAX_NAMESPACE_DEPTH])
{
    size_t count = 0;
    char *next = (char *)procfs_value(file, "\nNSpid:");
    while (*next == '\t' && count < MAX_NAMESPACE_DEPTH)
        pids[count++] = (pid_t)strtol(next, &next, 10);
    if (!count)
        pids[count++] = (pid_t)number_of(file, "\nPid:");
    return count;
}

// How many namespaces the caller is below that of /proc.
static size_t own_depth(void)
{
    static size_t count;
    if (!count) {
        struct buffer file = {0};
        pid_t pids[MAX_NAMESPACE_DEPTH];
        read_file("/proc/self/status", &file);
        count = namespace_pids(&file, pids);
        buffer_free(&file);
    }
    return count - 1;
}

int procfs_open_pidfd(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static pid_t entry_of_pidfd(const char *owner, int pidfd)
{
    char path[PATH_BYTES];
    struct buffer file = {0};
    snprintf(path, sizeof path, "/proc/%s/fdinfo/%d", owner, pidfd);
    read_file(path, &file);
    pid_t entry = (pid_t)number_of(&file, "\nPid:");
    buffer_free(&file);
    return GREATER(entry, 0);
}

pid_t procfs_entry(pid_t pid)
{
    if (own_depth() == 0)
        return pid;
    int pidfd = procfs_open_pidfd(pid);
    if (pidfd < 0)
        return 0;
    pid_t entry = entry_of_pidfd("self", pidfd);
    close(pidfd);
    return entry;
}

pid_t procfs_pid_of_pidfd(pid_t entry, int pidfd)
{
    char owner[sizeof "-2147483648"];
    struct procfs_status status;
    snprintf(owner, sizeof owner, "%d", (int)entry);
    return procfs_status(entry_of_pidfd(owner, pidfd), &status) ? status.pid : 0;
}

static const char *path_of(pid_t entry, const char *name, char path[PATH_BYTES])
{
    snprintf(path, PATH_BYTES, "/proc/%d/%s", (int)entry, name);
    return path;
}

int procfs_open(pid_t entry, const char *name)
{
    char path[PATH_BYTES];
    return open(path_of(entry, name, path), O_RDONLY | O_CLOEXEC);
}

bool procfs_read(pid_t entry, const char *name, struct buffer *out)
{
    char path[PATH_BYTES];
    return read_file(path_of(entry, name, path), out);
}

char *procfs_executable(pid_t entry)
{
    char path[PATH_BYTES], target[PATH_MAX];
    ssize_t length = readlink(path_of(entry, "exe", path), target, sizeof target);
    return memory_copy_text(target, length > 0 ? (size_t)length : 0);
}

static void parse_status(const struct buffer *file, struct procfs_status *status)
{
    pid_t pids[MAX_NAMESPACE_DEPTH];
    size_t count = namespace_pids(file, pids), depth = own_depth();
    char state = *procfs_value(file, "\nState:\t");
    *status = (struct procfs_status){
        .dead = (state == 'Z' || state == 'X') && number_of(file, "\nThreads:") <= 1,
        .user = (uid_t)number_of(file, "\nUid:"),
        .parent_entry = (pid_t)number_of(file, "\nPPid:"),
        .pid = depth < count ? pids[depth] : 0,
        .own_pid = pids[count - 1],
        .nested = count > depth + 1,
        .anonymous = number_of(file, "\nRssAnon:") << 10,
        .file = number_of(file, "\nRssFile:") << 10,
        .shared = number_of(file, "\nRssShmem:") << 10,
    };
    const char *name = procfs_value(file, "Name:\t");
    snprintf(status->name, sizeof status->name, "%.*s", (int)strcspn(name, "\n"), name);
}

bool procfs_status(pid_t entry, struct procfs_status *status)
{
    struct buffer file = {0};
    bool found = procfs_read(entry, "status", &file) && file.size;
    parse_status(&file, status);
    buffer_free(&file);
    return found;
}

bool procfs_visit_maps(pid_t entry,
                       bool (*visit)(void *context, const struct procfs_map *map, const char *path),
                       void *context)
{
    char path[PATH_BYTES], *line = NULL;
    size_t capacity = 0;
    FILE *maps = fopen(path_of(entry, "maps", path), "re");
    bool has_any = false;
    for (bool goes_on = maps; goes_on && getline(&line, &capacity, maps) > 0; has_any = true) {
        char *next;
        struct procfs_map map = {.start = strtoull(line, &next, 16)};
        map.end = strtoull(next + 1, &next, 16);
        map.is_readable = next[1] == 'r';
        map.is_writable = next[2] == 'w';
        map.is_shared = next[4] == 's';
        map.is_executable = next[3] == 'x';
        map.offset = strtoull(next + 5, &next, 16);
        uint64_t major = strtoull(next, &next, 16), minor = strtoull(next + 1, &next, 16);
        uint64_t inode = strtoull(next, &next, 10);
        map.file =
            inode || major || minor ? hash_combine(hash_word(major << 32 | minor), inode) | 1 : 0;
        next[strcspn(next, "\n")] = '\0';
        goes_on = visit(context, &map, next + strspn(next, " "));
    }
    free(line);
    if (maps)
        fclose(maps);
    return has_any;
}

struct region_search {
    const char *session;
    struct procfs_region *region;
    enum procfs_mapping result;
};

static bool pass_unless_region(void *context, const struct procfs_map *map, const char *path)
{
    struct region_search *search = context;
    search->result = REGION_NOT_MAPPED;
    if (strncmp(path, "/memfd:" SESSION_PREFIX, strlen("/memfd:" SESSION_PREFIX)) != 0)
        return true;
    *search->region = (struct procfs_region){.start = map->start, .end = map->end};
    snprintf(search->region->session, sizeof search->region->session, "%s",
             path + strlen("/memfd:"));
    if (!search->session || strcmp(search->session, search->region->session) == 0)
        search->result = REGION_MAPPED;
    return search->result != REGION_MAPPED;
}

// A process that is dying, or a first thread that has left, shows no mappings at all.
static void search_thread(void *context, pid_t entry)
{
    struct region_search *search = context;
    if (search->result == REGION_UNREADABLE)
        procfs_visit_maps(entry, pass_unless_region, search);
}

enum procfs_mapping procfs_find_region(pid_t entry, const char *session,
                                       struct procfs_region *region)
{
    struct region_search search = {session, region, REGION_UNREADABLE};
    search_thread(&search, entry);
    if (search.result == REGION_UNREADABLE && entry > 0)
        procfs_list(entry, search_thread, &search);
    return search.result;
}

void procfs_list(pid_t entry, void (*visit)(void *context, pid_t entry), void *context)
{
    char path[PATH_BYTES];
    DIR *directory = opendir(entry ? path_of(entry, "task", path) : "/proc");
    if (!directory)
        return;
    for (const struct dirent *file; (file = readdir(directory));) {
        pid_t number = (pid_t)strtol(file->d_name, NULL, 10);
        if (number > 0)
            visit(context, number);
    }
    closedir(directory);
}

void procfs_list_children(pid_t thread, void (*visit)(void *context, pid_t entry), void *context)
{
    struct buffer list = {0};
    char name[sizeof "task/-2147483648/children"];
    snprintf(name, sizeof name, "task/%d/children", (int)thread);
    procfs_read(thread, name, &list);
    char *next = (char *)list.bytes;
    for (pid_t entry; (entry = (pid_t)strtol(next, &next, 10)) > 0;)
        visit(context, entry);
    buffer_free(&list);
}

bool procfs_is_alive(pid_t pid)
{
    struct procfs_status status;
    if (pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH))
        return false;
    return !procfs_status(procfs_entry(pid), &status) || !status.dead;
}

struct process_end process_end_of(int wait_status)
{
    if (WIFSIGNALED(wait_status))
        return (struct process_end){ENDING_SIGNALED, (unsigned)WTERMSIG(wait_status)};
    return (struct process_end){ENDING_EXITED, (unsigned)WEXITSTATUS(wait_status)};
}

static bool end_of_child(pid_t pid, struct process_end *end)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_pid)
        return false;
    end->ending = info.si_code == CLD_EXITED ? ENDING_EXITED : ENDING_SIGNALED;
    end->status = (unsigned)info.si_status;
    return true;
}

// From the space before it; NULL where there is none. The name, which is the second, may hold
// spaces.
static const char *stat_field(const struct buffer *file, int wanted)
{
    const char *field = strrchr((const char *)file->bytes, ')');
    for (int number = 2; field && number < wanted; number++)
        field = strchr(field + 1, ' ');
    return field;
}

uint64_t procfs_stat_number(const struct buffer *file, int field)
{
    return strtoull(stat_field(file, field) ?: "", NULL, 10);
}

uint64_t procfs_start_ticks(pid_t entry)
{
    struct buffer file = {0};
    procfs_read(entry, "stat", &file);
    uint64_t ticks = procfs_stat_number(&file, STAT_START_FIELD);
    buffer_free(&file);
    return ticks;
}

static bool end_of_zombie(pid_t pid, pid_t entry, struct process_end *end)
{
    struct buffer file = {0};
    procfs_read(entry, "stat", &file);
    const char *field = stat_field(&file, STAT_EXIT_CODE_FIELD);
    bool is_zombie = field && stat_field(&file, 3)[1] == 'Z';
    int wait_status = field ? (int)strtol(field, NULL, 10) : 0;
    buffer_free(&file);
    // The field reads 0 for a process that the caller may not inspect.
    if (!is_zombie || !field || (!wait_status && kill(pid, 0) != 0))
        return false;
    *end = process_end_of(wait_status);
    return true;
}

static bool end_of_reaped(int pidfd, struct process_end *end)
{
    struct pidfd_answer answer = {.mask = PIDFD_ABOUT_EXIT};
    if (pidfd < 0 || ioctl(pidfd, PIDFD_QUESTION, &answer) != 0 ||
        !(answer.mask & PIDFD_ABOUT_EXIT))
        return false;
    *end = process_end_of(answer.wait_status);
    return true;
}

struct process_end procfs_end(pid_t pid, pid_t entry, int pidfd)
{
    struct process_end end = {ENDING_UNKNOWN, 0};
    // Its parent may reap it at any moment, which is why the pidfd is asked twice.
    if (!end_of_reaped(pidfd, &end) && !end_of_child(pid, &end) && !end_of_zombie(pid, entry, &end))
        end_of_reaped(pidfd, &end);
    return end;
}
