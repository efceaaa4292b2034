#include "tools/cli/live/follower.h"

#include "tools/collect/clock.h"

void follower_start(struct follower *follower, struct feed *feed,
                    void (*attach)(struct analysis *analysis))
{
    follower_stop(follower);
    *follower = (struct follower){.feed = feed, .attach = attach, .emptied_ns = clock_now()};
}

void follower_stop(struct follower *follower)
{
    if (follower->feed)
        feed_close(follower->feed);
    analysis_close(follower->analysis);
    *follower = (struct follower){0};
}

static void add_block(struct follower *follower, const struct block *block)
{
    if (!follower->analysis) {
        if ((follower->analysis = analysis_begin_live(block)))
            follower->attach(follower->analysis);
        return;
    }
    struct model *model = follower->analysis->model;
    if (block->kind == BLOCK_EVENTS && !follower->has_events && !feed_has_history(follower->feed))
        model_mark_gap(model);
    replay_block(follower->analysis->replay, block);
    follower->has_events |= block->kind == BLOCK_EVENTS;
    follower->is_current = follower->has_events && model->now >= feed_opening_time(follower->feed);
}

bool follower_take_block(struct follower *follower)
{
    if (!follower->feed)
        return false;
    struct block block;
    enum feed_status status = feed_next(follower->feed, &block);
    if (status == FEED_BLOCK) {
        add_block(follower, &block);
    } else if (status == FEED_WAITING) {
        follower->emptied_ns = clock_now();
    } else {
        feed_close(follower->feed);
        follower->feed = NULL;
        follower->is_broken = status == FEED_BROKEN;
    }
    return status == FEED_BLOCK;
}

int follower_descriptor(const struct follower *follower)
{
    return follower->feed ? feed_descriptor(follower->feed) : -1;
}
