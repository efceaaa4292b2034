// Gathers the events of a capture, which come in no order, and writes them as those of a trace.
#pragma once

#include "runtime/shared/base/array.h"
#include "runtime/shared/drain/dictionary.h"
#include "runtime/shared/wire/event.h"
#include "tools/trace/writer.h"

struct capture_mark {
    uint64_t start, end;
    uint32_t process, pid;
    uint32_t group; // A name, where the group is a thread; else 0.
    uint32_t location;
    uint32_t frame_set; // A name, where the mark ends a frame; else 0.
    const struct text *message, *group_name;
    size_t number; // Set by the timeline.
};

struct numbered_event {
    struct event event;
    size_t number; // Keeps the order of events at one time.
};

// A zeroed one is empty. Times are those of the capture's clock.
struct capture_timeline {
    ARRAY(struct numbered_event) events;
    ARRAY(struct capture_mark) marks;
    ARRAY(struct text *) texts;
};

// A copy that lasts as long as the timeline.
const struct text *capture_timeline_text(struct capture_timeline *timeline, struct text text);
void capture_timeline_add(struct capture_timeline *timeline, struct event event);
// Turns the marks into zones and sorts. Returns the time of the first event that has one.
uint64_t capture_timeline_finish(struct capture_timeline *timeline);
// Writes blocks of events, and frees the timeline. An event at time 0 comes at `start`.
void capture_timeline_write(struct capture_timeline *timeline, uint64_t start,
                            struct writer *writer);
