#include "tools/collect/serving.h"

#include <errno.h>
#include <fnmatch.h>
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/descriptors.h"
#include "tools/text/message.h"

enum { LAST_PORT = 65535, PARTING_MS = 2000 };

static bool is_path(const char *address)
{
    return strchr(address, '/') || fnmatch("*.sock*", address, 0) == 0;
}

static int listen_at(const struct sockaddr *address, socklen_t length)
{
    int listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, address, length) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    close(listener);
    return -1;
}

// A server that was killed leaves its socket behind.
static void remove_if_stale(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) && errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

// Both return the socket and its name, or -1 and the reason.
static int listen_at_path(const char *path, char **text)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        *text = string_format("a socket's path has at most %zu bytes", sizeof address.sun_path - 1);
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    remove_if_stale(&address);
    int listener = listen_at((const struct sockaddr *)&address, sizeof address);
    *text = string_format("%s", listener < 0 ? strerror(errno) : path);
    return listener;
}

static char *url_of(int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return string_format(address.ss_family == AF_INET6 ? "http://[%s]:%s" : "http://%s:%s", host,
                         port);
}

static int listen_at_port(const char *address, char **text)
{
    const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
    size_t length = colon ? (size_t)(colon - address) : 0;
    size_t bracket = length > 2 && address[0] == '[' && address[length - 1] == ']';
    if (!*port || port[strspn(port, "0123456789")] || strtoul(port, NULL, 10) > LAST_PORT) {
        *text = string_format("give PORT (up to %d), HOST:PORT, or a path such as ./holdup.sock",
                              LAST_PORT);
        return -1;
    }
    char *host = memory_copy_text(address + bracket, length - 2 * bracket);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    int error = getaddrinfo(*host ? host : "127.0.0.1", port, &hints, &found), listener = -1;
    free(host);
    if (error) {
        *text = string_format("%s", gai_strerror(error));
        return -1;
    }
    for (const struct addrinfo *each = found; each && listener < 0; each = each->ai_next)
        listener = listen_at(each->ai_addr, each->ai_addrlen);
    *text = listener < 0 ? string_format("%s", strerror(errno)) : url_of(listener);
    freeaddrinfo(found);
    return listener;
}

// It ends with the collector, and takes no signal that is meant for the program's group.
static _Noreturn void run_server(const struct serve_options *options, struct session *session,
                                 int listener, int lifeline)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, "holdup-serve");
    char *name = string_format("%s", session->name), byte;
    session_destroy(session);
    descriptors_keep_only((int[]){listener, lifeline}, 2);
    if (read(lifeline, &byte, 1) == 1)
        options->run(listener, lifeline, name);
    if (is_path(options->address))
        unlink(options->address);
    _exit(0);
}

bool serving_start(struct serving *serving, const struct serve_options *options,
                   struct session *session, struct failure *failure)
{
    const char *address = options->address;
    if (!address)
        return true;
    int listener = (is_path(address) ? listen_at_path : listen_at_port)(address, &serving->address);
    if (listener < 0)
        return failure_set(failure, "cannot serve at '%s': %s", address, serving->address);
    int ends[2] = {-1, -1};
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0)
        run_server(options, session, listener, ends[1]);
    if (pid < 0) {
        failure_set(failure, "cannot start the server: %s", strerror(errno));
        close(ends[0]);
    }
    close(listener);
    close(ends[1]);
    serving->pid = GREATER(pid, 0);
    serving->lifeline.descriptor = ends[0];
    return pid > 0;
}

static void tell_of_death(void *context)
{
    struct serving *serving = context;
    poller_close(serving->setting->poller, &serving->lifeline);
    waitpid(serving->pid, NULL, WNOHANG);
    serving->pid = 0;
    notices_add(serving->setting->notices,
                "The process that served %s has died. The recording goes on.", serving->address);
}

void serving_begin(struct serving *serving, const struct collect_setting *setting)
{
    if (!serving->pid)
        return;
    serving->setting = setting;
    serving->lifeline.readable = tell_of_death;
    serving->lifeline.context = serving;
    poller_add(setting->poller, &serving->lifeline);
    send(serving->lifeline.descriptor, "", 1, MSG_NOSIGNAL);
    if (!setting->options->quiet)
        message_print("serving /metrics and /debug/pprof/ at %s", serving->address);
}

void serving_stop(struct serving *serving)
{
    int lifeline = serving->lifeline.descriptor;
    if (serving->pid) {
        shutdown(lifeline, SHUT_WR);
        if (poll(&(struct pollfd){lifeline, POLLIN, 0}, 1, PARTING_MS) > 0)
            waitpid(serving->pid, NULL, 0);
        close(lifeline);
    }
    free(serving->address);
}
