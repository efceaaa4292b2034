#include "tools/report/export/chrome_writer.h"

#include "runtime/shared/base/memory.h"
#include "tools/text/message.h"

// Linux gives out no tid this high.
enum { FIRST_MADE_UP_TID = 10000000, LANES_ALWAYS_TRIED = 16 };

void chrome_begin(struct chrome_writer *writer, FILE *out, uint64_t window_start)
{
    *writer = (struct chrome_writer){.out = out, .window_start = window_start};
    fputs("{\"traceEvents\":[", out);
}

static void separate(struct chrome_writer *writer)
{
    fputs(writer->events++ ? ",\n" : "\n", writer->out);
}

struct json chrome_end_events(struct chrome_writer *writer)
{
    for (size_t index = writer->held_back.count; index-- > 0;) {
        separate(writer);
        fputs(writer->held_back.items[index], writer->out);
        free(writer->held_back.items[index]);
    }
    ARRAY_FREE(&writer->held_back);
    fputs("\n]", writer->out);
    return (struct json){.out = writer->out, .depth = 1, .needs_comma = true};
}

// The format's unit is the microsecond.
static void put_time(struct json *json, const char *key, uint64_t nanoseconds)
{
    unsigned rest = (unsigned)(nanoseconds % 1000);
    json_number(json, key, nanoseconds / 1000);
    const char fraction[] = {'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10),
                             (char)('0' + rest % 10)};
    fwrite_unlocked(fraction, 1, sizeof fraction, json->out);
}

static struct json *open_event(struct chrome_writer *writer, FILE *out, const char *phase,
                               struct text name, struct chrome_place place, uint64_t time)
{
    struct json *json = &writer->event;
    if (out == writer->out)
        separate(writer);
    *json = (struct json){.out = out};
    json_begin_object(json, NULL);
    json_string(json, "ph", phase);
    json_text(json, "name", name);
    json_number(json, "pid", place.pid);
    json_number(json, "tid", place.tid);
    put_time(json, "ts", time);
    return json;
}

void chrome_close(struct chrome_writer *writer)
{
    json_end_object(&writer->event);
    if (writer->event.out == writer->out)
        return;
    if (fclose(writer->event.out) != 0)
        memory_exhausted();
    *ARRAY_ADD(&writer->held_back) = writer->held_text;
}

struct json *chrome_slice(struct chrome_writer *writer, const char *category, const char *name,
                          struct chrome_place place, uint64_t start, uint64_t end)
{
    FILE *out = writer->out;
    if (start && start == writer->window_start &&
        !(out = open_memstream(&writer->held_text, &writer->held_size)))
        memory_exhausted();
    struct json *json = open_event(writer, out, "X", text_of(name), place, start);
    put_time(json, "dur", end - start);
    json_string(json, "cat", category);
    return json;
}

struct json *chrome_instant(struct chrome_writer *writer, const char *category, struct text name,
                            struct chrome_place place, uint64_t time)
{
    struct json *json = open_event(writer, writer->out, "i", name, place, time);
    json_string(json, "cat", category);
    json_string(json, "s", "t");
    return json;
}

struct json *chrome_counter(struct chrome_writer *writer, const char *name, uint32_t pid,
                            uint64_t time)
{
    return open_event(writer, writer->out, "C", text_of(name), (struct chrome_place){pid, pid},
                      time);
}

static void put_arrow_end(struct chrome_writer *writer, const char *phase,
                          struct chrome_place place, uint64_t time)
{
    struct json *json = open_event(writer, writer->out, phase, text_of("blocks"), place, time);
    json_string(json, "cat", "blame");
    json_number(json, "id", writer->flows);
    json_string(json, "bp", "e");
    chrome_close(writer);
}

void chrome_arrow(struct chrome_writer *writer, struct chrome_place from, uint64_t from_time,
                  struct chrome_place to, uint64_t to_time)
{
    writer->flows++;
    put_arrow_end(writer, "s", from, from_time);
    put_arrow_end(writer, "f", to, to_time);
}

void chrome_name(struct chrome_writer *writer, const char *kind, struct chrome_place place,
                 struct text name)
{
    struct json *json = open_event(writer, writer->out, "M", text_of(kind), place, 0);
    json_begin_object(json, "args");
    json_text(json, "name", name);
    json_end_object(json);
    chrome_close(writer);
}

uint32_t chrome_make_up_thread(struct chrome_writer *writer)
{
    return FIRST_MADE_UP_TID + writer->made_up_threads++;
}

static struct chrome_lane *free_lane(struct chrome_lanes *lanes, uint64_t start)
{
    for (size_t index = 0; index < LESSER(lanes->lanes.count, LANES_ALWAYS_TRIED); index++)
        if (lanes->lanes.items[index].end <= start)
            return &lanes->lanes.items[index];
    // The rest take turns, so that a thread with thousands of locks costs no more than another.
    for (size_t tries = 0; lanes->lanes.count && tries < LANES_ALWAYS_TRIED; tries++) {
        struct chrome_lane *lane = &lanes->lanes.items[lanes->next_to_try++ % lanes->lanes.count];
        if (lane->end <= start)
            return lane;
    }
    return NULL;
}

uint32_t chrome_take_lane(struct chrome_writer *writer, struct chrome_lanes *lanes, uint64_t start,
                          uint64_t end)
{
    struct chrome_lane *lane = free_lane(lanes, start);
    if (!lane) {
        lane = ARRAY_ADD(&lanes->lanes);
        lane->tid = chrome_make_up_thread(writer);
    }
    lane->end = end;
    return lane->tid;
}

void chrome_finish_lanes(struct chrome_writer *writer, struct chrome_lanes *lanes, uint32_t pid,
                         const char *owner, const char *content)
{
    for (size_t index = 0; index < lanes->lanes.count; index++) {
        char *name = index ? string_format("%s: %s %zu", owner, content, index + 1)
                           : string_format("%s: %s", owner, content);
        chrome_name(writer, "thread_name",
                    (struct chrome_place){pid, lanes->lanes.items[index].tid}, text_of(name));
        free(name);
    }
    ARRAY_FREE(&lanes->lanes);
}
