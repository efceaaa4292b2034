// Writes Chrome's trace-event JSON as a stream.
//
// Readers want the slices of one tid to nest. Whatever may overlap otherwise goes into a group of
// lanes, each of which is a made-up thread. Only complete ("X") events are used for slices, since
// every reader takes those, in any order.
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "runtime/shared/base/array.h"
#include "tools/report/output/json.h"

struct chrome_place {
    uint32_t pid, tid;
};

struct chrome_lane {
    uint32_t tid;
    uint64_t end;
};

// A zeroed one has no lanes yet.
struct chrome_lanes {
    ARRAY(struct chrome_lane) lanes;
    size_t next_to_try;
};

struct chrome_writer {
    FILE *out;
    uint64_t window_start;
    uint64_t events, flows;
    uint32_t made_up_threads;
    struct json event;
    // Slices that were cut at the window's start all begin at once. They are written last and in
    // reverse, outer ones first, since Tracy's importer breaks ties by their order in the file.
    ARRAY(char *) held_back;
    char *held_text;
    size_t held_size;
};

void chrome_begin(struct chrome_writer *writer, FILE *out, uint64_t window_start);
// Leaves the outer object open for more members, which the caller writes through the result.
struct json chrome_end_events(struct chrome_writer *writer);

// Each of these begins an event, to whose object the caller may add members before chrome_close.
struct json *chrome_slice(struct chrome_writer *writer, const char *category, const char *name,
                          struct chrome_place place, uint64_t start, uint64_t end);
struct json *chrome_instant(struct chrome_writer *writer, const char *category, struct text name,
                            struct chrome_place place, uint64_t time);
struct json *chrome_counter(struct chrome_writer *writer, const char *name, uint32_t pid,
                            uint64_t time);
void chrome_close(struct chrome_writer *writer);

// An arrow between the slices that hold these two moments.
void chrome_arrow(struct chrome_writer *writer, struct chrome_place from, uint64_t from_time,
                  struct chrome_place to, uint64_t to_time);
// `kind` is "process_name" or "thread_name".
void chrome_name(struct chrome_writer *writer, const char *kind, struct chrome_place place,
                 struct text name);

uint32_t chrome_make_up_thread(struct chrome_writer *writer);
// The tid of a lane that is free from `start` on.
uint32_t chrome_take_lane(struct chrome_writer *writer, struct chrome_lanes *lanes, uint64_t start,
                          uint64_t end);
// Names the lanes, and frees them.
void chrome_finish_lanes(struct chrome_writer *writer, struct chrome_lanes *lanes, uint32_t pid,
                         const char *owner, const char *content);
