#include "tools/cli/serve/http.h"

#include <microhttpd.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/clock.h"
#include "tools/text/message.h"

enum { MOST_CONNECTIONS = 256, IDLE_SECONDS = 10, MOST_SECONDS = 3600 };

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct http {
    struct MHD_Daemon *daemon;
    void (*arrived)(void *context, struct request *request);
    void *context;
};

static struct MHD_Response *with_type(struct MHD_Response *response, const char *type)
{
    if (response) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
        MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    }
    return response;
}

// `go tool pprof` shows the text of an error only where it has the second header.
static struct MHD_Response *text_response(const char *text)
{
    struct MHD_Response *response = with_type(
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY),
        PLAIN_TEXT);
    if (response)
        MHD_add_response_header(response, "X-Go-Pprof", "1");
    return response;
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
                                     struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_index(struct MHD_Connection *connection, const char *path)
{
    bool is_wanted = strcmp(path, "/") == 0 || strcmp(path, "/debug/pprof/") == 0;
    char *text = string_format("holdup serves%s:\n", is_wanted ? "" : " only");
    for (const struct served_page *page = served_pages; page < served_pages + SERVED_PAGES; page++)
        string_append(&text, "%-24s%s\n", page->path, page->description);
    struct MHD_Response *response = text_response(text);
    free(text);
    return send_response(connection, is_wanted ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
}

// Returns what is wrong, or NULL.
static const char *read_arguments(struct request *request)
{
    struct MHD_Connection *connection = request->connection;
    const char *seconds = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds");
    const char *debug = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "debug");
    if (!request->page->profile)
        return NULL;
    if (debug && *debug && strcmp(debug, "0") != 0)
        return "Profiles have no text form; leave out 'debug', and use 'go tool pprof'.\n";
    uint64_t count = request->page->usual_seconds;
    if (seconds && *seconds) {
        count = seconds[strspn(seconds, "0123456789")] ? 0 : strtoull(seconds, NULL, 10);
        if (count < 1 || count > MOST_SECONDS)
            return "'seconds' must be a whole number from 1 to 3600.\n";
    }
    request->span_ns = count * SECOND;
    return NULL;
}

static enum MHD_Result take_request(struct http *http, struct request *request, const char *path)
{
    for (const struct served_page *page = served_pages; page < served_pages + SERVED_PAGES; page++)
        if (strcmp(path, page->path) == 0)
            request->page = page;
    if (!request->page)
        return send_index(request->connection, path);
    const char *mistake = read_arguments(request);
    if (mistake)
        return send_response(request->connection, MHD_HTTP_BAD_REQUEST, text_response(mistake));
    MHD_suspend_connection(request->connection);
    http->arrived(http->context, request);
    return MHD_YES;
}

// Called after the headers, for each piece of a body, at the request's end, and once it is resumed.
static enum MHD_Result handle(void *http, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, void **state)
{
    (void)version;
    (void)body;
    struct request *request = *state;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return send_response(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                             text_response("Only GET and HEAD are answered.\n"));
    if (!request) {
        request = *state = memory_zeroed(1, sizeof *request);
        *request = (struct request){.connection = connection, .baseline = -1};
        return MHD_YES;
    }
    if (*body_size) {
        *body_size = 0;
        return MHD_YES;
    }
    if (!request->status)
        return take_request(http, request, path);
    struct MHD_Response *response = request->response;
    request->response = NULL;
    return send_response(connection, request->status, response);
}

// Never for a request that is parked.
static void forget(void *unused, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason)
{
    (void)unused;
    (void)connection;
    (void)reason;
    struct request *request = *state;
    if (request && request->response)
        MHD_destroy_response(request->response);
    free(request);
    *state = NULL;
}

struct http *http_start(int listener, void (*arrived)(void *context, struct request *request),
                        void *context)
{
    struct http *http = memory_zeroed(1, sizeof *http);
    *http = (struct http){.arrived = arrived, .context = context};
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle,
                                    http, MHD_OPTION_LISTEN_SOCKET, listener,
                                    MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                                    MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                    MHD_OPTION_NOTIFY_COMPLETED, forget, NULL, MHD_OPTION_END);
    if (http->daemon)
        return http;
    free(http);
    return NULL;
}

int http_descriptor(const struct http *http)
{
    return MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

int http_run(struct http *http, int most)
{
    MHD_UNSIGNED_LONG_LONG milliseconds = (unsigned)most;
    MHD_run(http->daemon);
    MHD_get_timeout(http->daemon, &milliseconds);
    return (int)LESSER(milliseconds, (unsigned)most);
}

static void resume(struct request *request, enum http_status status, struct MHD_Response *response)
{
    if (request->baseline >= 0)
        close(request->baseline);
    request->status = status;
    request->response = response;
    MHD_resume_connection(request->connection);
}

void request_answer(struct request *request, int file)
{
    struct stat status;
    int copy = fstat(file, &status) == 0 ? dup(file) : -1;
    struct MHD_Response *response =
        copy < 0 ? NULL : MHD_create_response_from_fd64((uint64_t)status.st_size, copy);
    const char *type = request->page->profile ? "application/octet-stream"
                                              : "text/plain; version=0.0.4; charset=utf-8";
    resume(request, HTTP_OK, with_type(response, type));
}

void request_answer_text(struct request *request, enum http_status status, const char *text)
{
    resume(request, status, text_response(text));
}

bool request_is_abandoned(const struct request *request)
{
    int socket =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    return poll(&(struct pollfd){socket, POLLRDHUP, 0}, 1, 0) > 0;
}
