// Recording without a collector, and the state of any recording. Part of <holdup.h>.
//
// holdup_start and the flight recorder need libholdup.so in the process: link with the flags of
// `pkg-config --libs holdup`. They return 0 or a negative errno value (-ENOSYS without the
// library), and are not for signal handlers.
#ifndef HOLDUP_RECORDING_H
#define HOLDUP_RECORDING_H

#include <errno.h>

#include "lookup.h"
#include "options.h"

// Whether events are being recorded just now, by a collector or by holdup_start.
HOLDUP_INLINE_ int holdup_is_recording(void)
{
    const struct holdup_table *table = holdup_find_();
    return table && table->is_recording();
}

// Asks the collector of `holdup record --flight` to write a snapshot. `reason` may be NULL.
HOLDUP_INLINE_ void holdup_request_snapshot(const char *reason)
{
    HOLDUP_CALL_(text(HOLDUP_TEXT_SNAPSHOT_REASON, reason, HOLDUP_TERMINATED, 0, 0));
}

// Records this process, but not its children, until holdup_stop or exit. Starts one thread.
// -EBUSY: it is being recorded already, or has a collector. -EINVAL: the options are wrong.
HOLDUP_INLINE_ int holdup_start(const struct holdup_options *options)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->start(options) : -ENOSYS;
}

// Finishes the trace. Returns the error that ended the recording early, if one did, or -ESRCH
// where this process has no recording from holdup_start.
HOLDUP_INLINE_ int holdup_stop(void)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->stop() : -ENOSYS;
}

// Makes an empty flight recorder for holdup_start. It lives wholly in the two buffers: to be rid
// of it, stop the recording and free them.
HOLDUP_INLINE_ int holdup_flight_create(struct holdup_flight **flight,
                                        const struct holdup_flight_options *options)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->flight_create(flight, options) : -ENOSYS;
}

// Writes what a stopped recorder holds as an ordinary trace, and keeps it. `output` and `counts`
// may each be NULL. -EBUSY: it is still recording.
HOLDUP_INLINE_ int holdup_flight_snapshot(struct holdup_flight *flight,
                                          const struct holdup_output *output,
                                          struct holdup_flight_counts *counts)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->flight_snapshot(flight, output, counts) : -ENOSYS;
}

// Empties a stopped recorder and zeroes its counts. holdup_start refuses one that holds a
// recording, with -ENOTEMPTY.
HOLDUP_INLINE_ int holdup_flight_reset(struct holdup_flight *flight)
{
    const struct holdup_table *table = holdup_find_();
    return table ? table->flight_reset(flight) : -ENOSYS;
}

#endif
