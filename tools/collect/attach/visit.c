#include "tools/collect/attach/visit.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/shared/base/newer.h"
#include "tools/collect/attach/habits.h"
#include "tools/collect/attach/hijack.h"
#include "tools/collect/attach/obstacles.h"
#include "tools/collect/attach/safe_point.h"
#include "tools/collect/clock.h"
#include "tools/collect/entrance.h"
#include "tools/collect/process/procfs.h"
#include "tools/text/message.h"

#if defined(__x86_64__)
#define PATIENCE (2 * SECOND)
// By this signal setuid reaches each thread, while it holds a lock that loading needs.
enum { SIGNAL_OF_SETUID = 33 };
enum { RETRY_PAUSE_US = 500, MOST_STOPS_IN_A_ROUND = 8, PIDFD_OF_THREAD = O_EXCL };

enum outcome { OUTCOME_DONE, OUTCOME_FAILED, OUTCOME_TRY_AGAIN };

// What the calls take, in the process.
struct call_data {
    uint64_t dlerror;
    int errno_value, sockets[2];
    char name[PAGE_BYTES / 2];
};

struct visit {
    const struct visit_request *request;
    struct visit_result *result;
    struct remote remote;
    struct glibc glibc;
    struct safe_point *judge;
    struct habits habits;
    struct hijack hijack;
    uint64_t data;
};

#define DATA(visit, member) ((visit)->data + offsetof(struct call_data, member))
#define FUNCTION(address, ...) \
    ((struct remote_call){.function = (address), .arguments = {__VA_ARGS__}})
#define KERNEL(call, ...) ((struct remote_call){.number = (call), .arguments = {__VA_ARGS__}})

static enum outcome fail(struct visit *visit, const char *what, long result)
{
    failure_set(&visit->result->failure, "could not %s (%s)", what, strerror((int)-result));
    return OUTCOME_FAILED;
}

static int copy_descriptor(const struct visit *visit, long descriptor)
{
    int owner = (int)syscall(SYS_pidfd_open, visit->hijack.tid, PIDFD_OF_THREAD);
    if (owner < 0)
        owner = procfs_open_pidfd(visit->remote.pid);
    int copy = (int)syscall(SYS_pidfd_getfd, owner, descriptor, 0);
    if (owner >= 0)
        close(owner);
    return copy;
}

static pthread_mutex_t read_lock(const struct visit *visit, uint64_t address)
{
    pthread_mutex_t lock = {.__data.__lock = 1};
    remote_read(&visit->remote, address, &lock, sizeof lock);
    return lock;
}

static bool loader_is_busy(const struct visit *visit)
{
    return read_lock(visit, visit->glibc.load_lock).__data.__lock ||
           read_lock(visit, visit->glibc.list_lock).__data.__lock;
}

// Only by a try: whoever has the lock may be waiting for one that this thread holds.
static bool lock_loader(struct visit *visit, pid_t own_tid)
{
    const struct glibc *glibc = &visit->glibc;
    return hijack_defer(&visit->hijack, FUNCTION(glibc->unlock, glibc->load_lock)) &&
           hijack_call(&visit->hijack, FUNCTION(glibc->trylock, glibc->load_lock)) &&
           read_lock(visit, glibc->load_lock).__data.__owner == own_tid &&
           !read_lock(visit, glibc->list_lock).__data.__lock;
}

static bool preserve(struct visit *visit, uint64_t variable, uint64_t copy, size_t size)
{
    uint64_t value = 0;
    return remote_read(&visit->remote, variable, &value, size) &&
           remote_write(&visit->remote, copy, &value, size) &&
           hijack_defer(&visit->hijack, FUNCTION(visit->glibc.bcopy, copy, variable, size));
}

// dlopen would free the message of an earlier failure, which the program may be about to print.
static bool preserve_errors(struct visit *visit)
{
    uint64_t locals = visit->hijack.standing.thread_pointer, nothing = 0;
    uint64_t message = locals + (uint64_t)visit->glibc.dlerror_offset;
    return preserve(visit, locals + (uint64_t)visit->glibc.errno_offset, DATA(visit, errno_value),
                    sizeof(int)) &&
           preserve(visit, message, DATA(visit, dlerror), sizeof message) &&
           remote_write(&visit->remote, message, &nothing, sizeof nothing);
}

static bool put_name(struct visit *visit, const char *name)
{
    return strlen(name) < sizeof((struct call_data *)0)->name &&
           remote_write(&visit->remote, DATA(visit, name), name, strlen(name) + 1);
}

static void open_library(struct visit *visit, const char *path)
{
    if (put_name(visit, path) &&
        hijack_call(&visit->hijack, FUNCTION(visit->glibc.dlopen, DATA(visit, name), RTLD_NOW)))
        glibc_find_new_entry(&visit->glibc, &visit->remote);
}

static bool sees_library(const struct visit *visit)
{
    struct stat own, seen;
    char *path =
        string_format("/proc/%d/root%s", (int)visit->remote.entry, visit->request->library);
    bool is_same = stat(visit->request->library, &own) == 0 && stat(path, &seen) == 0 &&
                   own.st_dev == seen.st_dev && own.st_ino == seen.st_ino;
    free(path);
    return is_same;
}

// The process could have put any file of its own in that place, for root to write to.
static bool fill_memfd(int memfd, const char *path)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_filled = fstat(memfd, &status) == 0 && !status.st_nlink && !status.st_size &&
                     !(status.st_mode & (S_ISUID | S_ISGID)) && fcntl(memfd, F_GET_SEALS) >= 0 &&
                     fstat(file, &status) == 0 &&
                     sendfile(memfd, file, NULL, (size_t)status.st_size) == status.st_size &&
                     lseek(memfd, 0, SEEK_SET) == 0;
    if (file >= 0)
        close(file);
    return is_filled;
}

// For a process that cannot reach holdup's files. It may lack /proc too, so the loader is given a
// path that leads nowhere, and then the copy in its place.
static void open_copy_of_library(struct visit *visit)
{
    struct hijack *hijack = &visit->hijack;
    // With the slash, the mapping has the name by which reports know holdup's own frames.
    if (put_name(visit, "/libholdup.so"))
        hijack->stand_in =
            hijack_system_call(hijack, KERNEL(SYS_memfd_create, DATA(visit, name), MFD_CLOEXEC));
    int copy = hijack->stand_in < 0 ? -1 : copy_descriptor(visit, hijack->stand_in);
    if (copy >= 0 && fill_memfd(copy, visit->request->library))
        open_library(visit, "/proc/holdup/libholdup.so");
    if (copy >= 0)
        close(copy);
    if (hijack->stand_in >= 0)
        hijack_system_call(hijack, KERNEL(SYS_close, (uint64_t)hijack->stand_in));
    hijack->stand_in = -1;
}

static bool load(struct visit *visit)
{
    if (!preserve_errors(visit))
        return false;
    // An earlier holdup that was killed may have just got this far.
    glibc_find_new_entry(&visit->glibc, &visit->remote);
    if (!visit->glibc.entry && sees_library(visit))
        open_library(visit, visit->request->library);
    if (!visit->glibc.entry)
        open_copy_of_library(visit);
    return visit->glibc.entry;
}

// As above: root's word must go to no other socket than the process's own.
static bool is_own_socket(const struct visit *visit, int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           peer.pid == visit->remote.pid;
}

static enum outcome call_entry(struct visit *visit)
{
    struct hijack *hijack = &visit->hijack;
    int sockets[2];
    long result =
        hijack_system_call(hijack, KERNEL(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0,
                                          DATA(visit, sockets)));
    if (result < 0 || !remote_read(&visit->remote, DATA(visit, sockets), sockets, sizeof sockets))
        return fail(visit, "open a socket", result);
    hijack_defer(hijack, KERNEL(SYS_close, (uint64_t)sockets[0]));
    int own = copy_descriptor(visit, sockets[1]);
    int32_t answer = own < 0 ? -errno : -ESRCH;
    hijack_system_call(hijack, KERNEL(SYS_close, (uint64_t)sockets[1]));
    if (own >= 0 && is_own_socket(visit, own) &&
        entrance_send(own, &visit->request->welcome, visit->request->region) &&
        hijack_call_until_answer(hijack, FUNCTION(visit->glibc.entry, (uint64_t)sockets[0]), own))
        recv(own, &answer, sizeof answer, MSG_DONTWAIT);
    if (own >= 0)
        close(own);
    if (answer == -EBUSY || answer == -EPROTO) {
        failure_set(&visit->result->failure, answer == -EBUSY
                                                 ? "is being recorded already"
                                                 : "has loaded another version of libholdup.so");
        return OUTCOME_FAILED;
    }
    return answer ? fail(visit, "join the recording", answer) : OUTCOME_DONE;
}

static enum outcome use_thread(struct visit *visit, const struct buffer *status, pid_t own_tid)
{
    uint64_t stack_floor, caught = strtoull(procfs_value(status, "\nSigCgt:"), NULL, 16);
    if (!obstacles_allow_thread(status, visit->request->despite_seccomp, &visit->result->failure))
        return OUTCOME_FAILED;
    if (!safe_point_holds(visit->judge, &visit->hijack.standing, &stack_floor) ||
        loader_is_busy(visit))
        return OUTCOME_TRY_AGAIN;
    visit->data =
        hijack_depart(&visit->hijack, stack_floor, caught & ~SIGNAL_BIT(SIGNAL_OF_SETUID));
    if (!visit->data || !lock_loader(visit, own_tid))
        return OUTCOME_TRY_AGAIN;
    if (!visit->glibc.entry && !load(visit)) {
        failure_set(&visit->result->failure,
                    "could not load libholdup.so, which takes a free descriptor, the right to map "
                    "its code, and a glibc as new as holdup's");
        return OUTCOME_FAILED;
    }
    return call_entry(visit);
}

static enum outcome try_thread(struct visit *visit, pid_t entry)
{
    struct procfs_status thread;
    struct buffer status = {0};
    enum outcome outcome = OUTCOME_TRY_AGAIN;
    if (!procfs_status(entry, &thread))
        return outcome;
    procfs_read(entry, "status", &status);
    if (!visit->glibc.entry && !obstacles_allow_loading(&status, &visit->result->failure)) {
        buffer_free(&status);
        return outcome;
    }
    signal_frame_prepare();
    // On a busy machine, each step would otherwise keep the thread waiting for this one's turn.
    bool is_raised = sched_getscheduler(0) == SCHED_OTHER &&
                     sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0;
    struct interruption interruption = interruption_prepare(entry);
    bool may_stop = habits_allow_stop(&visit->habits, entry);
    uint64_t start = clock_now();
    if (!obstacles_allow_thread(&status, visit->request->despite_seccomp,
                                &visit->result->failure)) {
        outcome = OUTCOME_FAILED;
    } else if (may_stop && hijack_stop(&visit->hijack, &visit->remote, &visit->glibc, thread.pid,
                                       interruption)) {
        // Again, now that the thread can change none of it.
        if (procfs_read(entry, "status", &status))
            outcome = use_thread(visit, &status, thread.own_pid);
        hijack_release(&visit->hijack);
        visit->result->stop_ns = GREATER(visit->result->stop_ns, clock_now() - start);
    } else if (may_stop && errno == EPERM) {
        fail(visit, "be traced", -EPERM);
    }
    if (is_raised)
        sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
    buffer_free(&status);
    return outcome;
}

static bool find_thread_and_call(struct visit *visit)
{
    candidate_list candidates = {0};
    enum outcome outcome = OUTCOME_TRY_AGAIN;
    failure_set(&visit->result->failure,
                "has no thread at a safe point, outside the allocator, the loader, signal "
                "handlers and long writes");
    uint64_t patience = visit->request->is_one_of_many ? PATIENCE / 4 : PATIENCE;
    uint64_t deadline = clock_now() + patience;
    for (size_t round = 0, passed = 0; outcome == OUTCOME_TRY_AGAIN && clock_now() < deadline &&
                                       remote_word(&visit->remote, visit->glibc.sigreturn);
         round++) {
        usleep((useconds_t)LESSER(round, 20) * RETRY_PAUSE_US);
        if (loader_is_busy(visit))
            continue;
        visit->judge = safe_point_create(&visit->remote, &visit->glibc);
        safe_point_list(&visit->remote, &visit->glibc, &candidates);
        bool is_choosy = !visit->glibc.entry && clock_now() < deadline - patience / 2;
        if (is_choosy)
            habits_find_forkers(&visit->habits, visit->remote.entry);
        // The list grows stale, so a round is short, and the next goes on from where it ended.
        for (size_t i = 0, stops = 0;
             i < candidates.count && stops < MOST_STOPS_IN_A_ROUND && outcome == OUTCOME_TRY_AGAIN;
             i++) {
            const struct candidate *candidate = &candidates.items[passed++ % candidates.count];
            if ((is_choosy && !habits_allow_loading(&visit->habits, candidate->entry)) ||
                safe_point_rules_out(visit->judge, candidate))
                continue;
            stops++;
            outcome = try_thread(visit, candidate->entry);
        }
        safe_point_destroy(visit->judge);
    }
    ARRAY_FREE(&candidates);
    habits_free(&visit->habits);
    return outcome == OUTCOME_DONE;
}

static bool prepare(struct visit *visit)
{
    struct failure *failure = &visit->result->failure;
    if (!remote_open(&visit->remote, visit->request->pid))
        return failure_set(failure, "has ended, or may not be traced");
    return obstacles_allow_program(&visit->remote, visit->request->despite_seccomp, failure) &&
           glibc_find(&visit->glibc, &visit->remote, failure);
}

struct visit_result visit_process(const struct visit_request *request)
{
    struct visit_result result = {0};
    struct visit visit = {.request = request, .result = &result};
    result.is_done = prepare(&visit) && ((!request->library && !visit.glibc.entry) ||
                                         request->only_looks || find_thread_and_call(&visit));
    remote_close(&visit.remote);
    return result;
}
#else
struct visit_result visit_process(const struct visit_request *request)
{
    struct visit_result result = {0};
    (void)request;
    failure_set(&result.failure, "runs on a processor on which holdup cannot load its library");
    return result;
}
#endif
