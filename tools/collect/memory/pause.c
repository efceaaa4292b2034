#include "tools/collect/memory/pause.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/shared/base/background.h"
#include "runtime/shared/base/map.h"
#include "tools/collect/attach/interruption.h"
#include "tools/collect/clock.h"
#include "tools/collect/process/procfs.h"

// A thread that waits for a disk, or for a child of vfork, stops only after that.
#define STOP_LIMIT (5 * SECOND)
#define WRITE_LIMIT (2 * SECOND)

enum { POLL_US = 100 };

struct seizure {
    struct pause *pause;
    struct map seen;
    ARRAY(struct stopping {
        pid_t tid;
        struct interruption interruption;
    })
    stopping;
    ARRAY(struct interruption) prepared;
};

#if defined(__x86_64__)
static int read_registers(struct paused_thread *thread, const struct interruption *interruption)
{
    struct user_regs_struct r;
    struct user_fpregs_struct vectors;
    if (ptrace(PTRACE_GETREGS, thread->tid, 0, &r) != 0 ||
        ptrace(PTRACE_GETFPREGS, thread->tid, 0, &vectors) != 0)
        return errno;
    if (interruption_undo(interruption, &r))
        ptrace(PTRACE_SETREGS, thread->tid, 0, &r);
    uint64_t general[] = {r.rbx, r.rbp, r.r12, r.r13, r.r14, r.r15, r.rax, r.rcx,
                          r.rdx, r.rsi, r.rdi, r.r8,  r.r9,  r.r10, r.r11, r.rsp};
    _Static_assert(sizeof general + sizeof vectors.xmm_space == sizeof thread->registers,
                   "they fit");
    memcpy(thread->registers, general, sizeof general);
    memcpy(thread->registers + COUNT_OF(general), vectors.xmm_space, sizeof vectors.xmm_space);
    thread->stack_pointer = r.rsp;
    thread->thread_pointer = r.fs_base;
    return 0;
}
#define CAN_PAUSE true
#else
#define read_registers(thread, interruption) ((void)(thread), ENOTSUP)
#define CAN_PAUSE false
#endif

static void prepare(void *context, pid_t entry)
{
    struct seizure *seizure = context;
    struct interruption interruption = interruption_prepare(entry);
    if (interruption.slept_ms)
        *ARRAY_ADD(&seizure->prepared) = interruption;
}

static struct interruption prepared_for(const struct seizure *seizure, pid_t entry)
{
    ARRAY_FOR_EACH (interruption, &seizure->prepared)
        if (interruption->entry == entry)
            return *interruption;
    return (struct interruption){.entry = entry};
}

static void seize(void *context, pid_t entry)
{
    struct seizure *seizure = context;
    struct procfs_status status;
    if (map_get(&seizure->seen, (uint64_t)entry) || !procfs_status(entry, &status) ||
        !status.anonymous)
        return;
    map_put(&seizure->seen, (uint64_t)entry, true);
    if (ptrace(PTRACE_SEIZE, status.pid, 0, 0) == 0) {
        ptrace(PTRACE_INTERRUPT, status.pid, 0, 0);
        *ARRAY_ADD(&seizure->stopping) =
            (struct stopping){status.pid, prepared_for(seizure, entry)};
        return;
    }
    // One that is just ending cannot be traced, and holds nothing any more.
    int error = errno;
    if (procfs_status(entry, &status) && status.anonymous)
        seizure->pause->error = error;
}

// Takes no status away: a signal stays with its thread, and an exit with the parent.
static int await_stop(struct pause *pause, const struct stopping *stopping, uint64_t deadline)
{
    pid_t tid = stopping->tid;
    siginfo_t info = {0};
    while (waitid(P_PID, (id_t)tid, &info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
           !info.si_pid) {
        if (clock_now() > deadline)
            return ETIMEDOUT;
        usleep(POLL_US);
    }
    if (info.si_code != CLD_TRAPPED)
        return 0;
    struct paused_thread *thread = ARRAY_ADD(&pause->threads);
    thread->tid = tid;
    return read_registers(thread, &stopping->interruption);
}

static void *hold(void *context)
{
    struct pause *pause = context;
    struct seizure seizure = {.pause = pause};
    procfs_list(procfs_entry(pause->pid), prepare, &seizure);
    pause->began = clock_now();
    uint64_t deadline = pause->began + STOP_LIMIT;
    // Until all have stopped, they can start more.
    do {
        seizure.stopping.count = 0;
        procfs_list(procfs_entry(pause->pid), seize, &seizure);
        ARRAY_FOR_EACH (stopping, &seizure.stopping) {
            int error = await_stop(pause, stopping, deadline);
            pause->error = pause->error ?: error;
        }
    } while (seizure.stopping.count && !pause->error);
    pause->error = pause->error ?: pause->threads.count ? 0 : ESRCH;
    map_free(&seizure.seen);
    ARRAY_FREE(&seizure.stopping);
    ARRAY_FREE(&seizure.prepared);
    sem_post(&pause->is_held);
    TEMP_FAILURE_RETRY(sem_wait(&pause->may_go));
    return NULL;
}

static void note_write(void *seen_at, pid_t entry)
{
    struct task_sleep sleep;
    if (task_look(entry, &sleep) == TASK_ASLEEP && interruption_divides(entry, &sleep))
        *(uint64_t *)seen_at = clock_now();
}

// Before anything is stopped, since the reader may be another of its threads.
static bool await_end_of_writes(pid_t pid)
{
    uint64_t start = clock_now(), seen_at = start;
    do {
        usleep(DIVISIBLE_POLL_US);
        procfs_list(procfs_entry(pid), note_write, &seen_at);
        if (seen_at - start > WRITE_LIMIT)
            return false;
    } while (clock_now() - seen_at < DIVISIBLE_WATCH_US * UINT64_C(1000));
    return true;
}

int pause_begin(struct pause *pause, pid_t pid, bool is_exiting)
{
    *pause = (struct pause){.pid = pid};
    sem_init(&pause->is_held, false, 0);
    sem_init(&pause->may_go, false, 0);
    if (!CAN_PAUSE)
        return ENOTSUP;
    if (!is_exiting && !await_end_of_writes(pid))
        return EINPROGRESS;
    if (background_start(&pause->tracer, hold, pause) != 0)
        return EAGAIN;
    TEMP_FAILURE_RETRY(sem_wait(&pause->is_held));
    if (pause->error)
        pause_end(pause);
    return pause->error;
}

void pause_end(struct pause *pause)
{
    sem_post(&pause->may_go);
    pthread_join(pause->tracer, NULL);
}
