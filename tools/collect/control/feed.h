// A live copy of a recording, for the live view and for --serve.
//
// It yields the blocks of an ordinary trace: BLOCK_INFO, the history, and then new blocks, about
// five times a second. The history is a flight recording's checkpoint and ring, or the trace file
// so far. A recording in standby runs for as long as a feed is open, and writes no file.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/shared/wire/format.h"
#include "tools/collect/control/protocol.h"
#include "tools/trace/failure.h"

enum feed_status {
    FEED_BLOCK,
    FEED_WAITING, // No whole block yet: poll feed_descriptor.
    FEED_ENDED,   // The recording was finished, or stopped.
    FEED_BROKEN,  // The collector is gone, or gave up on a reader that fell behind: open it again.
};

struct feed;

// `pid` is that of any watched process.
struct feed *feed_open(pid_t pid, enum control_kind kind, struct failure *failure);
// For a fork of the collector. Leaves a recording in standby as it is.
struct feed *feed_open_passive(const char *session, bool *is_in_standby);
void feed_close(struct feed *feed);

int feed_descriptor(const struct feed *feed);
// False where the history is lost (the output is no file, or too long to replay). A checkpoint
// then names the processes, and the caller marks a gap after it.
bool feed_has_history(const struct feed *feed);
// In the trace's time. The history reaches up to here.
uint64_t feed_opening_time(const struct feed *feed);
// Never waits. The block lasts until the next call.
enum feed_status feed_next(struct feed *feed, struct block *block);
