// Notes the names that the kernel has for a process's threads.
#include "tools/collect/sources/source.h"

#define LONGEST_INTERVAL (5 * SECOND)

struct thread_names {
    const struct watched *watched;
    uint64_t last_scan, last_thread_start;
    struct map noted, seen; // From a tid to the hash of its name.
    struct buffer file;
};

static void observe(void *state, const struct watched *watched, const struct event *event)
{
    struct thread_names *names = state;
    (void)watched;
    if (event->type != EVENT_THREAD_START)
        return;
    map_remove(&names->noted, event->thread);
    names->last_thread_start = clock_now();
}

static void name_thread(void *context, pid_t entry)
{
    struct thread_names *names = context;
    struct procfs_status status = {.own_pid = entry};
    if (names->watched->nested && !procfs_status(entry, &status))
        return;
    if (!procfs_read(entry, "comm", &names->file) || !names->file.size)
        return;
    struct text name = {(const char *)names->file.bytes, names->file.size - 1};
    uint64_t tid = (uint64_t)status.own_pid, hash = hash_bytes(0, name.bytes, name.length) | 1;
    map_put(&names->seen, tid, hash);
    if (map_get(&names->noted, tid) != hash)
        drain_note(names->watched->setting->drain,
                   &(struct event){.type = EVENT_THREAD_NAME,
                                   .detail = NAME_FROM_SYSTEM,
                                   .process = names->watched->model->id,
                                   .thread_name = {.tid = tid, .name = &name}});
}

// Threads name themselves soon after they start, so scans are frequent then.
static uint64_t scan(void *state, const struct watched *watched, uint64_t now)
{
    struct thread_names *names = state;
    uint64_t calm_since = GREATER(names->last_thread_start, watched->start);
    uint64_t calm = names->last_scan - LESSER(calm_since, names->last_scan);
    if (!watched->entry || now < names->last_scan + LESSER(calm, LONGEST_INTERVAL))
        return 0;
    names->watched = watched;
    names->last_scan = now;
    procfs_list(watched->entry, name_thread, names);
    map_free(&names->noted);
    names->noted = names->seen;
    names->seen = (struct map){0};
    buffer_free(&names->file);
    return 0;
}

static void stop(void *state, const struct watched *watched)
{
    (void)watched;
    map_free(&((struct thread_names *)state)->noted);
}

const struct source thread_names_source = {.state_size = sizeof(struct thread_names),
                                           .observe = observe,
                                           .poll = scan,
                                           .rest_factor = 200,
                                           .stop = stop};
