#include "tools/cli/serve/server.h"

#include <poll.h>

#include "tools/cli/serve/desk.h"
#include "tools/collect/clock.h"

#define READING_TURN (20 * MILLISECOND)
#define BETWEEN_ATTEMPTS (200 * MILLISECOND)

enum { POLL_MS = 500, FIXED_SOURCES = 3 };

struct server {
    const char *session;
    struct follower follower;
    struct desk desks[SERVED_PAGES];
    uint64_t feed_breaks;
    uint64_t next_attempt;
};

static void take_request(void *context, struct request *request)
{
    struct server *server = context;
    desk_add(&server->desks[request->page - served_pages], request);
}

// A collector that is merely busy must not pass for one in standby.
static void open_feed(struct server *server)
{
    struct follower *follower = &server->follower;
    if (follower->feed || clock_now() < server->next_attempt)
        return;
    bool is_in_standby;
    struct feed *feed = feed_open_passive(server->session, &is_in_standby);
    server->next_attempt = clock_now() + BETWEEN_ATTEMPTS;
    if (feed)
        follower_start(follower, feed, served_pages_attach);
    else
        follower->is_broken = !is_in_standby;
}

static void read_feed(struct server *server)
{
    struct follower *follower = &server->follower;
    uint64_t deadline = clock_now() + READING_TURN;
    if (!follower->feed)
        return;
    while (follower_take_block(follower) && clock_now() < deadline)
        continue;
    if (follower->feed)
        return;
    server->feed_breaks += follower->is_broken;
    server->next_attempt = 0;
    follower_stop(follower);
    for (size_t index = 0; index < SERVED_PAGES; index++)
        desk_reset(&server->desks[index]);
}

// False once the collector is gone.
static bool await_work(const struct server *server, const struct http *http, int lifeline,
                       int milliseconds)
{
    struct pollfd sources[FIXED_SOURCES + SERVED_PAGES] = {
        {lifeline, POLLIN, 0},
        {http_descriptor(http), POLLIN, 0},
        {follower_descriptor(&server->follower), POLLIN, 0}};
    nfds_t count = FIXED_SOURCES;
    for (size_t index = 0; index < SERVED_PAGES; index++)
        if (server->desks[index].worker.pid)
            sources[count++] = (struct pollfd){server->desks[index].worker.pipe, POLLIN, 0};
    poll(sources, count, milliseconds);
    return !sources[0].revents;
}

void server_run(int listener, int lifeline, const char *session)
{
    static struct server server;
    server.session = session;
    for (size_t index = 0; index < SERVED_PAGES; index++)
        desk_open(&server.desks[index], &served_pages[index]);
    struct http *http = http_start(listener, take_request, &server);
    for (int pause = 0; http && await_work(&server, http, lifeline, pause);) {
        read_feed(&server);
        open_feed(&server);
        http_run(http, 0);
        for (size_t index = 0; index < SERVED_PAGES; index++)
            desk_tick(&server.desks[index], &server.follower, server.feed_breaks);
        pause = http_run(http, POLL_MS);
    }
    for (size_t index = 0; index < SERVED_PAGES; index++)
        desk_reset(&server.desks[index]);
}
