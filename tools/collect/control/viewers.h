// The collector's end of the live feeds. A viewer that is too slow is dropped, never waited for.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

#include "runtime/shared/wire/format.h"
#include "tools/collect/poller.h"
#include "tools/symbols/embedder.h"
#include "tools/trace/packer.h"

// A zeroed one is ready, once its first two members are set.
struct viewers {
    struct poller *poller;
    struct embedder *embedder;
    LIST_HEAD(, viewer) list;
    struct packer packer;
};

// Takes over a connection. Its blocks are held back until viewer_release, while a fork sends the
// history. The viewer lasts at least until then.
struct viewer *viewers_add(struct viewers *viewers, int connection);
void viewer_release(struct viewer *viewer);

bool viewers_exist(const struct viewers *viewers);
void viewers_put(struct viewers *viewers, const struct block *block);
// Sends what the sockets take. True if some is left.
bool viewers_send(struct viewers *viewers);
// Tells them that the recording is over, and drops them.
void viewers_end(struct viewers *viewers);
