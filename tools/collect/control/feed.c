#include "tools/collect/control/feed.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/trace/packer.h"

struct feed {
    int connection;
    bool has_history, has_header;
    uint64_t opening_time;
    bool is_over;
    enum feed_status ending;
    struct buffer input; // The part of one block that has come.
    struct packer packer;
};

static struct feed *adopt(int connection, const struct control_reply *reply)
{
    if (connection < 0)
        return NULL;
    struct feed *feed = memory_zeroed(1, sizeof *feed);
    feed->connection = connection;
    feed->has_history = reply->outcome == CONTROL_GRANTED;
    feed->opening_time = strtoull(reply->text, NULL, 10);
    return feed;
}

struct feed *feed_open(pid_t pid, enum control_kind kind, struct failure *failure)
{
    struct control_reply reply;
    return adopt(control_ask(pid, kind, NULL, &reply, failure), &reply);
}

struct feed *feed_open_passive(const char *session, bool *is_in_standby)
{
    struct control_reply reply;
    int connection = control_ask_own(session, CONTROL_FEED_PASSIVE, &reply);
    *is_in_standby = connection >= 0 && reply.outcome == CONTROL_IN_STANDBY;
    if (!*is_in_standby)
        return adopt(connection, &reply);
    close(connection);
    return NULL;
}

void feed_close(struct feed *feed)
{
    close(feed->connection);
    buffer_free(&feed->input);
    packer_free(&feed->packer);
    free(feed);
}

int feed_descriptor(const struct feed *feed)
{
    return feed->connection;
}

bool feed_has_history(const struct feed *feed)
{
    return feed->has_history;
}

uint64_t feed_opening_time(const struct feed *feed)
{
    return feed->opening_time;
}

static bool end_with(struct feed *feed, enum feed_status ending)
{
    feed->is_over = true;
    feed->ending = ending;
    return false;
}

// Never reads ahead, so the descriptor stays readable for as long as a block is left.
static bool fill(struct feed *feed, size_t wanted)
{
    while (feed->input.size < wanted) {
        size_t missing = wanted - feed->input.size;
        ssize_t size =
            recv(feed->connection, buffer_reserve(&feed->input, missing), missing, MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return false;
        if (size <= 0)
            return end_with(feed, FEED_BROKEN);
        feed->input.size += (size_t)size;
    }
    return true;
}

static bool read_block(struct feed *feed, struct block *block)
{
    struct block_header header;
    if (!feed->has_header) {
        if (!fill(feed, sizeof(struct file_header)))
            return false;
        feed->has_header = true;
        feed->input.size = 0;
    }
    if (!fill(feed, sizeof header))
        return false;
    memcpy(&header, feed->input.bytes, sizeof header);
    if (!format_block_header_is_valid(&header))
        return end_with(feed, FEED_BROKEN);
    if (!fill(feed, sizeof header + header.stored_size))
        return false;
    struct text packed = {(const char *)feed->input.bytes, feed->input.size};
    feed->input.size = 0;
    if (!packer_unpack(&feed->packer, packed, block))
        return end_with(feed, FEED_BROKEN);
    return block->kind != BLOCK_END || end_with(feed, FEED_ENDED);
}

enum feed_status feed_next(struct feed *feed, struct block *block)
{
    if (!feed->is_over && read_block(feed, block))
        return FEED_BLOCK;
    return feed->is_over ? feed->ending : FEED_WAITING;
}
