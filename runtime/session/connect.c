#include "runtime/session/connect.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "runtime/linkage.h"
#include "runtime/pages.h"
#include "runtime/session/environment.h"
#include "runtime/session/launch.h"
#include "runtime/session/restart.h"
#include "runtime/session/session.h"
#include "runtime/shared/wire/clock.h"
#include "runtime/shared/wire/handshake.h"

enum { MAX_COMPLAINT_PARTS = 8, END_NAP_MS = 20 };
#define END_LIMIT_NS UINT64_C(8000000000)

// Static, because the first hook may run on a small stack.
static struct hello hello = {.version = HANDSHAKE_VERSION};
static struct welcome welcome;
static char session_entry[sizeof SESSION_VARIABLE "=" + SESSION_BYTES] = SESSION_VARIABLE "=";
static char *const session_value = session_entry + sizeof SESSION_VARIABLE;

// The one kind of line that the library prints. The parts end with NULL.
static __attribute__((sentinel)) void complain(const char *part, ...)
{
    struct iovec parts[MAX_COMPLAINT_PARTS] = {{"holdup: ", strlen("holdup: ")}};
    size_t count = 1;
    va_list rest;
    va_start(rest, part);
    for (; part && count < MAX_COMPLAINT_PARTS - 1; part = va_arg(rest, const char *))
        parts[count++] = (struct iovec){(void *)part, strlen(part)};
    va_end(rest);
    parts[count++] = (struct iovec){"\n", 1};
    SYSTEM_CALL(SYS_writev, STDERR_FILENO, parts, count);
}

static const char *describe_error(long result)
{
#if __GLIBC_PREREQ(2, 32)
    const char *description = strerrordesc_np((int)-result);
#else
    const char *description = -result < sys_nerr ? sys_errlist[-result] : NULL;
#endif
    return description ? description : "unknown error";
}

void connect_limit_waits(int socket)
{
    struct timeval limit = {HANDSHAKE_TIMEOUT_MS / 1000, HANDSHAKE_TIMEOUT_MS % 1000 * 1000L};
    SYSTEM_CALL(SYS_setsockopt, socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    SYSTEM_CALL(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

static int connect_to_session(const char *session)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(hello.session, session, strnlen(session, SESSION_BYTES - 1));
    size_t length = strcspn(hello.session, ":");
    memcpy(address.sun_path + 1, hello.session, length);
    long socket = SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0), result;
    if (socket < 0)
        return (int)socket;
    connect_limit_waits((int)socket);
    do
        result = SYSTEM_CALL(SYS_connect, socket, &address,
                             offsetof(struct sockaddr_un, sun_path) + 1 + length);
    while (result == -EINTR);
    if (result < 0)
        SYSTEM_CALL(SYS_close, socket);
    return (int)(result < 0 ? result : socket);
}

long connect_receive(int socket, struct welcome *received, int *region)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct iovec content = {received, sizeof *received};
    struct msghdr message = {.msg_iov = &content,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    long size;
    do
        size = SYSTEM_CALL(SYS_recvmsg, socket, &message, MSG_CMSG_CLOEXEC);
    while (size == -EINTR || size == -ECONNRESET);
    if (size > 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(region, CMSG_DATA(&control.header), sizeof *region);
    received->session[sizeof received->session - 1] = '\0';
    received->refusal[sizeof received->refusal - 1] = '\0';
    if (size <= 0)
        return size == -EAGAIN ? -ETIMEDOUT : size < 0 ? size : -ECONNREFUSED;
    return size == sizeof *received && received->version == HANDSHAKE_VERSION ? 0 : -EPROTO;
}

static long exchange(int socket, int *region)
{
    // A collector that refuses may have closed its end already; its reason is still there.
    SYSTEM_CALL(SYS_sendto, socket, &hello, sizeof hello, MSG_NOSIGNAL);
    return connect_receive(socket, &welcome, region);
}

static long map_and_attach(int descriptor)
{
    if (descriptor < 0)
        return -EMFILE;
    // Writers take the lowest vacant chunk, so a process can do with the start of the region.
    welcome.region_size = LESSER(welcome.region_size, spare_address_space());
    long region = SYSTEM_CALL(SYS_mmap, NULL, welcome.region_size, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_NORESERVE, descriptor, 0);
    if (region < 0)
        return region;
    // A core dump would fill in the whole pool.
    SYSTEM_CALL(SYS_madvise, region, welcome.region_size, MADV_DONTDUMP);
    if (session_attach((void *)region, welcome.region_size, welcome.process, true))
        return 0;
    pages_unmap((void *)region, welcome.region_size);
    return -ENOMEM;
}

static long join(int socket)
{
    int region = -1;
    long result = socket < 0 ? socket : exchange(socket, &region);
    if (socket >= 0)
        SYSTEM_CALL(SYS_close, socket);
    if (result == 0 && welcome.process)
        result = map_and_attach(region);
    if (region >= 0)
        SYSTEM_CALL(SYS_close, region);
    if (welcome.refusal[0])
        complain(welcome.refusal, NULL);
    return result;
}

static bool join_new_collector(char *const *environment)
{
    restart_on_jemalloc_if_asked(environment);
    int socket = launch_collector(environment);
    if (socket >= 0)
        connect_limit_waits(socket);
    long result = join(socket);
    if (result < 0)
        complain("not recording: cannot start ", launch_path(), ": ", describe_error(result), NULL);
    bool joined = result == 0 && welcome.process;
    // After a failure, each child would otherwise try again, and complain again.
    const char *session = joined ? welcome.session : SESSION_NONE;
    memcpy(session_value, session, strlen(session) + 1);
    connect_share_session();
    return joined;
}

bool connect_if_preloaded(void)
{
    char *const *environment = environment_current();
    // A process that is attached to may have set the variables for its children.
    if (getauxval(AT_SECURE) || linkage_came_late() || !environment_preloads_us(environment))
        return false;
    const char *session = environment_get(environment, SESSION_VARIABLE);
    if (!session || !session[0])
        return join_new_collector(environment);
    if (strcmp(session, SESSION_NONE) == 0)
        return false;
    // Refusal means that the recording is over, and its trace says how. That is no news here.
    long result = join(connect_to_session(session));
    if (result < 0 && result != -ECONNREFUSED)
        complain("not recording this process: ", describe_error(result), NULL);
    return result == 0 && welcome.process;
}

void connect_share_session(void)
{
    if (!session_value[0] || !environ ||
        environment_get(environ, SESSION_VARIABLE) == session_value)
        return;
    char **extended = environment_copy(environ, SESSION_VARIABLE, session_entry);
    if (extended)
        environ = extended;
}

void connect_await_end(void)
{
    const struct session *session = session_has_collector() ? gate.session : NULL;
    if (!session || session->region.header->awaited_exit != session->process ||
        !(session_control() & CONTROL_RECORDING))
        return;
    struct region_header *header = session->region.header;
    uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + END_LIMIT_NS;
    region_ring(&session->region);
    while (header->awaited_exit == session->process && !(header->drain_tid & FUTEX_OWNER_DIED) &&
           clock_ns(CLOCK_MONOTONIC) < deadline)
        futex_wait(&header->awaited_exit, session->process, END_NAP_MS);
}

void connect_await_leak_check(void)
{
    const struct session *session = session_has_collector() ? gate.session : NULL;
    if (!session || !session->settings.checks_leaks)
        return;
    struct region_header *header = session->region.header;
    uint32_t ticket = ++header->exit_tickets, progress = header->progress, checked;
    region_ring(&session->region);
    for (uint64_t naps = 0; (int32_t)((checked = header->exits_checked) - ticket) < 0; naps++) {
        if (progress != header->progress)
            naps = 0;
        progress = header->progress;
        if (!(session_peek() & CONTROL_RECORDING) || header->drain_tid & FUTEX_OWNER_DIED ||
            naps * END_NAP_MS * 1000000 > END_LIMIT_NS)
            return;
        futex_wait(&header->exits_checked, checked, END_NAP_MS);
    }
}
