#include "tools/collect/process/spawns.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/clock.h"
#include "tools/collect/process/procfs.h"

#define CHECK_INTERVAL (50 * MILLISECOND)
// A large program on a busy machine takes long to reach its constructors.
#define PATIENCE (20 * SECOND)

enum { MAX_PENDING = 4096, MAX_PATH_BYTES = 4096 };

static void forget(struct spawns *spawns, size_t index)
{
    struct spawn *spawn = &spawns->pending.items[index];
    free(spawn->path);
    spawns->pending.count--;
    memmove(spawn, spawn + 1, (spawns->pending.count - index) * sizeof *spawn);
}

void spawns_free(struct spawns *spawns)
{
    ARRAY_FOR_EACH (spawn, &spawns->pending)
        free(spawn->path);
    ARRAY_FREE(&spawns->pending);
}

static bool has_greeted(const struct spawns *spawns, pid_t pid)
{
    for (size_t i = 0; pid && i < SPAWNS_REMEMBERED; i++)
        if (spawns->greeted[i] == pid)
            return true;
    return false;
}

void spawns_expect(struct spawns *spawns, struct spawn spawn, struct text path)
{
    if (spawns->pending.count == MAX_PENDING ||
        (!spawn.replaces_caller && has_greeted(spawns, spawn.pid)))
        return;
    spawn.start = clock_now();
    spawn.next_check = spawn.start + CHECK_INTERVAL;
    spawn.path = memory_copy_text(path.bytes, LESSER(path.length, MAX_PATH_BYTES));
    *ARRAY_ADD(&spawns->pending) = spawn;
}

void spawns_take_back(struct spawns *spawns, uint32_t process, uint32_t thread)
{
    for (size_t i = spawns->pending.count; i-- > 0;) {
        const struct spawn *spawn = &spawns->pending.items[i];
        if (spawn->process == process && spawn->thread == thread) {
            forget(spawns, i);
            return;
        }
    }
}

void spawns_greeted(struct spawns *spawns, pid_t pid)
{
    spawns->greeted[spawns->greeted_count++ % SPAWNS_REMEMBERED] = pid;
    for (size_t i = spawns->pending.count; i-- > 0;)
        if (spawns->pending.items[i].pid == pid)
            forget(spawns, i);
}

bool spawns_expects(const struct spawns *spawns, pid_t pid)
{
    for (size_t i = 0; i < spawns->pending.count; i++)
        if (spawns->pending.items[i].pid == pid)
            return true;
    return false;
}

static enum verdict diagnose(struct spawns *spawns, const struct spawn *spawn, pid_t entry)
{
    return diagnose_unwatched(spawns->diagnosis, entry, spawn->path, spawn->environment_cleared);
}

static void notice_unreached(struct spawns *spawns, const struct spawn *spawn)
{
    notices_add_unseen(
        spawns->diagnosis->notices, UNSEEN_ALL, spawn->path,
        "did not reach the collector, and is not recorded. Unless it was killed as it "
        "started, check that it can read libholdup.so, that no seccomp filter or network "
        "namespace cuts it off, and that the collector has a descriptor to spare.");
}

static bool explain_silent_end(struct spawns *spawns, const struct spawn *spawn, bool is_expected)
{
    enum verdict verdict = diagnose(spawns, spawn, 0);
    if (verdict != VERDICT_NO_REASON || is_expected)
        return verdict == VERDICT_EXPLAINED;
    notice_unreached(spawns, spawn);
    return true;
}

bool spawns_settle_exec(struct spawns *spawns, uint32_t process, bool was_killed)
{
    bool explained = false;
    for (size_t i = spawns->pending.count; i-- > 0;) {
        const struct spawn *spawn = &spawns->pending.items[i];
        if (spawn->replaces_caller && spawn->process == process) {
            explained |= explain_silent_end(spawns, spawn, was_killed);
            forget(spawns, i);
        }
    }
    return explained;
}

static bool is_hopeless(struct spawns *spawns, const struct spawn *spawn, uint64_t now)
{
    struct procfs_region region;
    pid_t entry = procfs_entry(spawn->pid);
    bool overdue = now - spawn->start >= PATIENCE;
    if (procfs_find_region(entry, spawns->session, &region) == REGION_MAPPED)
        return overdue && !spawn->replaces_caller;
    if (diagnose(spawns, spawn, entry) == VERDICT_EXPLAINED)
        return true;
    if (overdue)
        notice_unreached(spawns, spawn);
    return overdue;
}

static bool is_settled(struct spawns *spawns, struct spawn *spawn, uint64_t now)
{
    if (spawn->seen_dead) {
        explain_silent_end(spawns, spawn, !spawn->pid);
        return true;
    }
    if (now < spawn->next_check)
        return false;
    spawn->next_check = now + GREATER(CHECK_INTERVAL, (now - spawn->start) / 4);
    if (procfs_is_alive(spawn->pid))
        return is_hopeless(spawns, spawn, now);
    // One more sweep may take the spawn back. The death of a watched image settles its own exec.
    spawn->seen_dead = !spawn->replaces_caller || now - spawn->start >= PATIENCE;
    return false;
}

uint32_t spawns_tick(struct spawns *spawns, uint64_t now)
{
    for (size_t i = spawns->pending.count; i-- > 0;) {
        struct spawn *spawn = &spawns->pending.items[i];
        if (!is_settled(spawns, spawn, now))
            continue;
        uint32_t replaced = spawn->replaces_caller ? spawn->process : 0;
        forget(spawns, i);
        if (replaced)
            return replaced;
    }
    return 0;
}
