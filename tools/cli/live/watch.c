#include "tools/cli/live/watch.h"

#include <poll.h>

#include "tools/collect/clock.h"
#include "tools/text/message.h"

#define READING_TURN (40 * MILLISECOND)
#define STAND_IN_DELAY (100 * MILLISECOND)
#define BEHIND (5 * SECOND)

enum { POLL_MS = 100, MAX_REOPENINGS = 3 };

static void close_source(struct watch_source *source)
{
    follower_stop(&source->follower);
    top_figures_free(&source->figures);
    source->updates = 0;
}

static bool open_feed(struct watch *watch, struct failure *failure)
{
    struct feed *feed = feed_open(watch->pid, CONTROL_FEED, failure);
    if (!feed)
        return false;
    watch_close(watch);
    follower_start(&watch->shown.follower, feed, watch->attach);
    watch->opened_ns = clock_now();
    return true;
}

void watch_open(struct watch *watch)
{
    struct failure failure;
    if (!open_feed(watch, &failure))
        message_fail("%s", failure.text);
}

void watch_close(struct watch *watch)
{
    close_source(&watch->shown);
    close_source(&watch->history);
}

static void stand_in_if_slow(struct watch *watch)
{
    const struct follower *follower = &watch->shown.follower;
    if (!watch->may_stand_in || !follower->feed || follower->is_current ||
        !feed_has_history(follower->feed) || clock_now() < watch->opened_ns + STAND_IN_DELAY)
        return;
    struct feed *feed = feed_open(watch->pid, CONTROL_FEED_FROM_NOW, &(struct failure){0});
    watch->may_stand_in = feed;
    if (!feed)
        return;
    watch->history = watch->shown;
    watch->shown = (struct watch_source){0};
    follower_start(&watch->shown.follower, feed, watch->attach);
}

static void read_for_a_turn(struct watch_source *source)
{
    uint64_t deadline = clock_now() + READING_TURN;
    while (clock_now() < deadline && follower_take_block(&source->follower))
        if (source->follower.has_events)
            top_figures_sample(&source->figures, source->follower.analysis->model);
}

void watch_read(struct watch *watch, int other)
{
    struct follower *shown = &watch->shown.follower, *history = &watch->history.follower;
    struct pollfd sources[] = {{follower_descriptor(shown), POLLIN, 0},
                               {follower_descriptor(history), POLLIN, 0},
                               {other, POLLIN, 0}};
    poll(sources, COUNT_OF(sources), POLL_MS);
    bool was_open = shown->feed;
    read_for_a_turn(&watch->shown);
    read_for_a_turn(&watch->history);
    if (history->is_broken)
        close_source(&watch->history);
    if (was_open && shown->is_broken && watch->reopenings++ < MAX_REOPENINGS)
        open_feed(watch, &(struct failure){0});
    stand_in_if_slow(watch);
}

static bool update_is_due(const struct watch *watch)
{
    const struct watch_source *shown = &watch->shown;
    if (!shown->follower.has_events)
        return false;
    uint64_t advance = shown->follower.analysis->model->now - shown->figures.now;
    if (!shown->follower.feed)
        return advance > 0;
    if (!shown->updates)
        return advance > 0 && shown->follower.is_current;
    // Blocks come at a pace of their own, and one that is a little early should count.
    return advance > watch->interval_ns - watch->interval_ns / 10;
}

// The screen's time must not run backward.
static bool history_has_caught_up(const struct watch *watch)
{
    const struct follower *history = &watch->history.follower;
    return history->is_current && history->analysis->model->now >= watch->shown.figures.now;
}

bool watch_update(struct watch *watch)
{
    struct watch_source *shown = &watch->shown;
    if (history_has_caught_up(watch)) {
        close_source(shown);
        *shown = watch->history;
        watch->history = (struct watch_source){0};
    }
    if (!update_is_due(watch))
        return false;
    const struct feed *feed = shown->follower.feed;
    if (!shown->updates && feed && !feed_has_history(feed))
        shown->figures.previous.time = feed_opening_time(feed);
    top_figures_update(&shown->figures, shown->follower.analysis);
    shown->updates++;
    watch->reopenings = 0;
    return true;
}

bool watch_is_behind(const struct watch *watch)
{
    return watch->shown.updates && clock_now() - watch->shown.follower.emptied_ns > BEHIND;
}

bool watch_stands_in(const struct watch *watch, unsigned *percent)
{
    const struct follower *history = &watch->history.follower;
    uint64_t read = history->analysis ? history->analysis->model->now : 0;
    *percent = (unsigned)(100 * read / (GREATER(watch->shown.figures.now, read) + 1));
    return history->feed;
}
