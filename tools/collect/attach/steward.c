#include "tools/collect/attach/steward.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/map.h"
#include "tools/collect/descriptors.h"
#include "tools/collect/launch/libraries.h"
#include "tools/collect/process/procfs.h"
#include "tools/text/message.h"

enum { DISMISSAL_MS = 20000 };

struct order {
    pid_t pid;
    uint32_t process;
    bool is_one_of_many;
};

struct duties {
    struct visit_request request;
    uint64_t started;
    struct map left; // The entries that it has tried to detach from.
};

static void detach_from(struct duties *duties, pid_t entry)
{
    struct procfs_region region;
    struct procfs_status status;
    if (map_get(&duties->left, (uint64_t)entry) ||
        procfs_find_region(entry, duties->request.welcome.session, &region) != REGION_MAPPED ||
        !procfs_status(entry, &status))
        return;
    map_put(&duties->left, (uint64_t)entry, true);
    duties->request.pid = status.pid;
    struct visit_result result = visit_process(&duties->request);
    if (!result.is_done &&
        procfs_find_region(entry, duties->request.welcome.session, &region) == REGION_MAPPED)
        message_print("process %d (%s) %s, so its hooks stay, and only pass calls on", status.pid,
                      status.name, result.failure.text);
}

static void detach_if_young(void *context, pid_t entry)
{
    struct duties *duties = context;
    if (procfs_start_ticks(entry) >= duties->started)
        detach_from(duties, entry);
}

static void serve(int socket, struct duties *duties)
{
    ARRAY(pid_t) visited = {0};
    for (struct order order; recv(socket, &order, sizeof order, 0) == sizeof order;) {
        duties->request.pid = order.pid;
        duties->request.welcome.process = order.process;
        duties->request.is_one_of_many = order.is_one_of_many;
        *ARRAY_ADD(&visited) = procfs_entry(order.pid);
        struct visit_result result = visit_process(&duties->request);
        send(socket, &result, sizeof result, MSG_NOSIGNAL);
    }
    duties->request.welcome.process = 0;
    duties->request.is_one_of_many = false;
    duties->request.region = -1;
    duties->request.library = NULL;
    ARRAY_FOR_EACH (entry, &visited)
        detach_from(duties, *entry);
    // Children have the hooks too, whoever their parent is by now, and may be forking themselves.
    size_t before;
    do {
        before = duties->left.count;
        procfs_list(0, detach_if_young, duties);
    } while (before != duties->left.count);
}

static _Noreturn void become_steward(int socket, const struct session *session,
                                     struct duties *duties)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    setsid();
    prctl(PR_SET_NAME, STEWARD_NAME);
    munmap(session->region, session->region_size);
    descriptors_silence(STDIN_FILENO);
    descriptors_silence(STDOUT_FILENO);
    descriptors_close_inherited();
    duties->started = procfs_start_ticks(procfs_entry(getpid()));
    // The name alone: the token stays with the collector, whose user may be another.
    memcpy(duties->request.welcome.session, session->name, sizeof session->name);
    serve(socket, duties);
    _exit(0);
}

bool steward_start(struct steward *steward, const struct session *session, bool despite_seccomp,
                   struct failure *failure)
{
    int sockets[2];
    char *library = libraries_find_own(failure);
    if (!library)
        return false;
    struct duties duties = {
        .request = {.welcome = {.version = HANDSHAKE_VERSION, .region_size = session->region_size},
                    .region = session->memfd,
                    .library = library,
                    .despite_seccomp = despite_seccomp}};
    steward->pid =
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 ? fork() : -1;
    if (steward->pid == 0) {
        close(sockets[0]);
        become_steward(sockets[1], session, &duties);
    }
    free(library);
    if (steward->pid < 0)
        return failure_set(failure, "cannot start a process: %s", strerror(errno));
    close(sockets[1]);
    steward->socket = sockets[0];
    return true;
}

void steward_ask_to_load(const struct steward *steward, pid_t pid, uint32_t process,
                         bool is_one_of_many)
{
    send(steward->socket, &(struct order){pid, process, is_one_of_many}, sizeof(struct order),
         MSG_NOSIGNAL);
}

bool steward_take_answer(const struct steward *steward, struct visit_result *result)
{
    ssize_t size = recv(steward->socket, result, sizeof *result, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return false;
    if (size != sizeof *result) {
        *result = (struct visit_result){0};
        failure_set(&result->failure,
                    "was not reached, because holdup's " STEWARD_NAME " was killed");
    }
    return true;
}

bool steward_dismiss(const struct steward *steward)
{
    shutdown(steward->socket, SHUT_WR);
    bool has_ended = poll(&(struct pollfd){steward->socket, POLLRDHUP, 0}, 1, DISMISSAL_MS) > 0;
    if (has_ended)
        waitpid(steward->pid, NULL, 0);
    close(steward->socket);
    return has_ended;
}
