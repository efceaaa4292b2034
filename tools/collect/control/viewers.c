#include "tools/collect/control/viewers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "runtime/shared/base/memory.h"

enum { MAX_BACKLOG_BYTES = 64 << 20, SOCKET_BYTES = 1 << 20 };

struct viewer {
    struct viewers *viewers; // NULL once it is dropped.
    struct poller_source source;
    bool held;
    struct buffer backlog;
    size_t sent;
    size_t symbols_position;
    LIST_ENTRY(viewer) link;
};

static void drop(void *context)
{
    struct viewer *viewer = context;
    LIST_REMOVE(viewer, link);
    poller_close(viewer->viewers->poller, &viewer->source);
    buffer_free(&viewer->backlog);
    viewer->viewers = NULL;
    if (!viewer->held)
        free(viewer);
}

struct viewer *viewers_add(struct viewers *viewers, int connection)
{
    int socket_bytes = SOCKET_BYTES;
    setsockopt(connection, SOL_SOCKET, SO_SNDBUF, &socket_bytes, sizeof socket_bytes);
    struct viewer *viewer = memory_zeroed(1, sizeof *viewer);
    // A viewer has nothing more to say, so its connection is readable only when it is gone.
    *viewer =
        (struct viewer){.viewers = viewers, .source = {connection, drop, viewer}, .held = true};
    LIST_INSERT_HEAD(&viewers->list, viewer, link);
    poller_add(viewers->poller, &viewer->source);
    return viewer;
}

void viewer_release(struct viewer *viewer)
{
    viewer->held = false;
    if (!viewer->viewers)
        free(viewer);
}

bool viewers_exist(const struct viewers *viewers)
{
    return !LIST_EMPTY(&viewers->list);
}

void viewers_put(struct viewers *viewers, const struct block *block)
{
    if (!viewers_exist(viewers))
        return;
    struct text packed = packer_pack(&viewers->packer, block);
    for (struct viewer *each = LIST_FIRST(&viewers->list); each; each = LIST_NEXT(each, link))
        buffer_append(&each->backlog, packed.bytes, packed.length);
}

static void put_symbols(void *context, const struct block *block)
{
    struct viewer *viewer = context;
    struct text packed = packer_pack(&viewer->viewers->packer, block);
    buffer_append(&viewer->backlog, packed.bytes, packed.length);
}

// False if the viewer is gone, or too far behind.
static bool send_backlog(struct viewer *viewer)
{
    struct buffer *backlog = &viewer->backlog;
    if (!viewer->held && viewer->sent < backlog->size) {
        ssize_t size = send(viewer->source.descriptor, backlog->bytes + viewer->sent,
                            backlog->size - viewer->sent, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size < 0 && errno != EAGAIN)
            return false;
        viewer->sent += size > 0 ? (size_t)size : 0;
    }
    if (viewer->sent > backlog->size / 2) {
        backlog->size -= viewer->sent;
        memmove(backlog->bytes, backlog->bytes + viewer->sent, backlog->size);
        viewer->sent = 0;
    }
    return backlog->size - viewer->sent <= MAX_BACKLOG_BYTES;
}

bool viewers_send(struct viewers *viewers)
{
    bool some_is_left = false;
    for (struct viewer *each = LIST_FIRST(&viewers->list), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        embedder_emit_ready(viewers->embedder, &each->symbols_position, put_symbols, each);
        if (send_backlog(each))
            some_is_left |= each->backlog.size > 0;
        else
            drop(each);
    }
    return some_is_left;
}

void viewers_end(struct viewers *viewers)
{
    viewers_put(viewers, &(struct block){.kind = BLOCK_END});
    for (struct viewer *each = LIST_FIRST(&viewers->list), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        send_backlog(each);
        drop(each);
    }
    packer_free(&viewers->packer);
}
