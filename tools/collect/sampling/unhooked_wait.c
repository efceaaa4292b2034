#include "tools/collect/sampling/unhooked_wait.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "tools/collect/process/procfs.h"

// Shorter waits are left to the samples: found by chance, they would give wrong counts.
#define LOOK_INTERVAL (100 * MILLISECOND)

// As glibc lays its locks out.
enum { MUTEX_IS_SHARED = 128, MUTEX_KINDS = 1024, MOST_USERS = 1 << 14, MOST_TIDS = 1 << 22 };
enum { RWLOCK_IS_WRITTEN = 3, RWLOCK_HAS_SLEEPERS = 3 };

static struct event lock_wait(uint64_t lock, int owner, unsigned flags)
{
    return (struct event){.type = EVENT_LOCK_WAIT,
                          .detail = (uint8_t)(flags | LOCK_UNHOOKED),
                          .lock_wait = {.owner = (uint64_t)owner, .lock = lock}};
}

// The C library's private locks sleep in the same way, but have other things behind their word.
static struct event as_mutex(const struct space *space, uint64_t word, bool *is_private)
{
    pthread_mutex_t mutex;
    if (space_read(space, word, &mutex, sizeof mutex) != sizeof mutex ||
        mutex.__data.__owner <= 0 || mutex.__data.__owner >= MOST_TIDS ||
        mutex.__data.__nusers - 1 >= MOST_USERS || (unsigned)mutex.__data.__kind >= MUTEX_KINDS)
        return (struct event){0};
    *is_private = !(mutex.__data.__kind & MUTEX_IS_SHARED);
    return lock_wait(word, mutex.__data.__owner, LOCK_KIND_MUTEX);
}

// Only a writer leaves its name. Readers and writers sleep on neighbouring words.
static struct event as_rwlock(const struct space *space, uint64_t word, thread_test *lives)
{
    pthread_rwlock_t lock;
    bool is_reader = word % _Alignof(pthread_rwlock_t) == 0;
    uint64_t start = word - (is_reader ? offsetof(pthread_rwlock_t, __data.__wrphase_futex)
                                       : offsetof(pthread_rwlock_t, __data.__writers_futex));
    if (space_read(space, start, &lock, sizeof lock) != sizeof lock ||
        (lock.__data.__readers & RWLOCK_IS_WRITTEN) != RWLOCK_IS_WRITTEN || lock.__data.__pad3 ||
        !lives(space, (uint32_t)lock.__data.__cur_writer))
        return (struct event){0};
    return lock_wait(start, lock.__data.__cur_writer,
                     LOCK_KIND_RWLOCK | (is_reader ? LOCK_SHARED : 0));
}

// Of type 0 for any other sleep, and for one with a deadline.
static struct event identify(const struct space *space, const struct task_sleep *sleep,
                             thread_test *lives, bool *is_private)
{
    uint32_t operation = (uint32_t)sleep->arguments[1], value = (uint32_t)sleep->arguments[2];
    uint32_t command = operation & (uint32_t)FUTEX_CMD_MASK;
    if (strcmp(sleep->call, "futex") != 0 || sleep->arguments[3])
        return (struct event){0};
    if (command == FUTEX_WAIT || command == FUTEX_LOCK_PI)
        return as_mutex(space, sleep->object, is_private);
    struct event found =
        value == RWLOCK_HAS_SLEEPERS ? as_rwlock(space, sleep->object, lives) : (struct event){0};
    // The kernel clears a thread's id when it ends, and wakes those that sleep on that word.
    if (!found.type && operation == (FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME) && value &&
        lives(space, value))
        return (struct event){.type = EVENT_WAIT,
                              .detail = WAIT_KIND_JOIN | WAIT_UNHOOKED,
                              .wait = {.partner = value}};
    return found;
}

static void emit(const struct space *space, uint32_t own_tid, uint64_t now, struct event event)
{
    event.process = space->watched->model->id;
    event.thread = own_tid;
    drain_schedule(space->watched->setting->drain, now, &event);
}

void unhooked_wait_begin(struct unhooked_wait *wait, const struct space *space,
                         const struct event *asleep, uint32_t own_tid, uint64_t now)
{
    const struct watched *watched = space->watched;
    if (watched->model->origin == ORIGIN_LATE &&
        watched->setting->options->drain.recorded & RECORD_LOCKS &&
        (asleep->detail == SLEEP_LOCK || asleep->detail == SLEEP_FUTEX))
        *wait = (struct unhooked_wait){.due = now + LOOK_INTERVAL,
                                       .stack = (uint32_t)asleep->thread_asleep.stack,
                                       .own_tid = own_tid};
}

static void emit_end(const struct unhooked_wait *wait, const struct space *space, uint64_t now)
{
    if (wait->told.type == EVENT_LOCK_WAIT)
        emit(space, wait->own_tid, now,
             (struct event){.type = EVENT_LOCK_WAIT_END,
                            .detail = wait->told.detail,
                            .lock_wait_end = {.lock = wait->told.lock_wait.lock}});
    else if (wait->told.type == EVENT_WAIT)
        emit(space, wait->own_tid, now,
             (struct event){.type = EVENT_WAIT_END, .detail = wait->told.detail});
}

void unhooked_wait_follow(struct unhooked_wait *wait, struct space *space, struct task *task,
                          thread_test *lives, uint64_t now)
{
    struct task_sleep sleep;
    bool is_private = false;
    if (!wait->due || now < wait->due || task_read_state(task, &sleep) != TASK_ASLEEP)
        return;
    struct event found = identify(space, &sleep, lives, &is_private);
    found.fields[0] = wait->stack;
    // A lock can change hands without waking the sleeper, and has no owner in between.
    wait->due = found.type == EVENT_LOCK_WAIT || sleep.kind == SLEEP_LOCK ? now + LOOK_INTERVAL : 0;
    if (!found.type)
        return;
    uint32_t owner = (uint32_t)found.lock_wait.owner;
    if (!wait->told.type || memcmp(found.fields, wait->told.fields, sizeof found.fields) != 0) {
        emit_end(wait, space, now);
        emit(space, wait->own_tid, now, wait->told = found);
    } else if (is_private && !lives(space, owner)) {
        // At the first look, it may have been too new to be known.
        emit(space, owner, now, (struct event){.type = EVENT_THREAD_END});
        wait->due = 0;
    }
}

static void note_survivor(void *has_survivor, pid_t entry)
{
    enum { FLAGS_FIELD = 9, PENDING_FIELD = 31, IS_EXITING = 0x4, WAS_KILLED = 0x400 };
    struct buffer file = {0};
    if (!*(bool *)has_survivor && procfs_read(entry, "stat", &file))
        *(bool *)has_survivor =
            !(procfs_stat_number(&file, FLAGS_FIELD) & (IS_EXITING | WAS_KILLED)) &&
            !(procfs_stat_number(&file, PENDING_FIELD) >> (SIGKILL - 1) & 1);
    buffer_free(&file);
}

// A thread also wakes to die with its process, and then its wait has never ended.
void unhooked_wait_end(struct unhooked_wait *wait, const struct space *space, uint64_t now)
{
    bool has_survivor = false;
    if (wait->told.type)
        procfs_list(space->watched->entry, note_survivor, &has_survivor);
    if (has_survivor)
        emit_end(wait, space, now);
    *wait = (struct unhooked_wait){0};
}
