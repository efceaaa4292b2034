#include "tools/cli/top/watch.h"

#include <poll.h>

#include "runtime/shared/wire/clock.h"
#include "tools/text/message.h"

enum { POLL_MS = 150, READING_NS = 50000000, MAX_REOPENINGS = 3 };

static const uint64_t BEHIND_NS = 5000000000;

static bool open_feed(struct watch *watch, struct failure *failure)
{
    watch->feed = feed_open(watch->pid, failure);
    if (!watch->feed)
        return false;
    top_figures_free(&watch->figures);
    live_free(&watch->live);
    watch->live.lacks_history = !feed_has_history(watch->feed);
    watch->opened_ns = watch->emptied_ns = kernel_clock_ns(CLOCK_MONOTONIC);
    watch->updates = 0;
    watch->was_quiet = false;
    return true;
}

static void close_feed(struct watch *watch)
{
    if (watch->feed)
        feed_close(watch->feed);
    watch->feed = NULL;
}

void watch_open(struct watch *watch, pid_t pid, uint64_t interval_ns)
{
    struct failure failure;
    *watch = (struct watch){.pid = pid, .interval_ns = interval_ns};
    if (!open_feed(watch, &failure))
        message_fail("%s", failure.text);
}

void watch_close(struct watch *watch)
{
    close_feed(watch);
    top_figures_free(&watch->figures);
    live_free(&watch->live);
}

// False when there is no further block just now.
static bool take_block(struct watch *watch)
{
    struct failure failure;
    struct block block;
    enum feed_status status = feed_next(watch->feed, &block);
    if (status == FEED_BLOCK)
        live_add_block(&watch->live, &block);
    if (status == FEED_WAITING)
        watch->emptied_ns = kernel_clock_ns(CLOCK_MONOTONIC);
    if (status == FEED_ENDED || status == FEED_BROKEN)
        close_feed(watch);
    if (status == FEED_BROKEN)
        watch->lost_collector =
            watch->reopenings++ == MAX_REOPENINGS || !open_feed(watch, &failure);
    return status == FEED_BLOCK;
}

void watch_read(struct watch *watch, int other)
{
    if (!watch->feed || !take_block(watch)) {
        struct pollfd sources[] = {{watch->feed ? feed_descriptor(watch->feed) : -1, POLLIN, 0},
                                   {other, POLLIN, 0}};
        bool is_quiet = poll(sources, COUNT_OF(sources), POLL_MS) == 0;
        watch->was_quiet |= is_quiet && watch->live.has_events;
    }
    uint64_t deadline = kernel_clock_ns(CLOCK_MONOTONIC) + READING_NS;
    while (watch->feed && take_block(watch) && kernel_clock_ns(CLOCK_MONOTONIC) < deadline)
        continue;
}

static bool update_is_due(const struct watch *watch)
{
    if (!watch->live.has_events)
        return false;
    uint64_t advance = watch->live.analysis.model->now - watch->figures.now;
    if (!watch->feed)
        return advance > 0;
    if (!watch->updates)
        return advance > 0 &&
               (watch->was_quiet || live_has_reached(&watch->live, watch->opened_ns));
    // Blocks come at a pace of their own, and one that is a little early should count.
    return advance > watch->interval_ns - watch->interval_ns / 10;
}

bool watch_update(struct watch *watch)
{
    if (!update_is_due(watch))
        return false;
    top_figures_update(&watch->figures, &watch->live);
    watch->updates++;
    watch->reopenings = 0;
    return true;
}

bool watch_is_behind(const struct watch *watch)
{
    return watch->updates && kernel_clock_ns(CLOCK_MONOTONIC) - watch->emptied_ns > BEHIND_NS;
}
