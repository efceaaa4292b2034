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
    analysis_close(watch->analysis);
    watch->analysis = NULL;
    watch->opened_ns = watch->emptied_ns = kernel_clock_ns(CLOCK_MONOTONIC);
    watch->updates = 0;
    watch->was_quiet = watch->has_events = false;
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
    analysis_close(watch->analysis);
}

static void add_block(struct watch *watch, const struct block *block)
{
    if (!watch->analysis) {
        if ((watch->analysis = analysis_begin_live(block)))
            top_attach(watch->analysis);
        return;
    }
    if (block->kind == BLOCK_EVENTS && !watch->has_events && !feed_has_history(watch->feed))
        model_mark_gap(watch->analysis->model);
    replay_block(watch->analysis->replay, block);
    watch->has_events |= block->kind == BLOCK_EVENTS;
    if (watch->has_events)
        top_figures_sample(&watch->figures, watch->analysis->model);
}

// False when there is no further block just now.
static bool take_block(struct watch *watch)
{
    struct failure failure;
    struct block block;
    enum feed_status status = feed_next(watch->feed, &block);
    if (status == FEED_BLOCK)
        add_block(watch, &block);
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
        watch->was_quiet |= is_quiet && watch->has_events;
    }
    uint64_t deadline = kernel_clock_ns(CLOCK_MONOTONIC) + READING_NS;
    while (watch->feed && take_block(watch) && kernel_clock_ns(CLOCK_MONOTONIC) < deadline)
        continue;
}

static bool update_is_due(const struct watch *watch)
{
    if (!watch->has_events)
        return false;
    const struct model *model = watch->analysis->model;
    uint64_t advance = model->now - watch->figures.now;
    if (!watch->feed)
        return advance > 0;
    if (!watch->updates)
        return advance > 0 && (watch->was_quiet ||
                               model->info.start_monotonic_ns + model->now >= watch->opened_ns);
    // Blocks come at a pace of their own, and one that is a little early should count.
    return advance > watch->interval_ns - watch->interval_ns / 10;
}

bool watch_update(struct watch *watch)
{
    if (!update_is_due(watch))
        return false;
    top_figures_update(&watch->figures, watch->analysis);
    watch->updates++;
    watch->reopenings = 0;
    return true;
}

bool watch_is_behind(const struct watch *watch)
{
    return watch->updates && kernel_clock_ns(CLOCK_MONOTONIC) - watch->emptied_ns > BEHIND_NS;
}
