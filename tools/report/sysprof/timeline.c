#include "tools/report/sysprof/timeline.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/encoder.h"
#include "tools/model/ordering.h"

// Made-up threads have ids that the kernel never gives.
enum { FIRST_MADE_UP_TID = 1 << 23, BLOCK_TARGET_BYTES = 1 << 20 };

// Marks name no thread, and zones must nest. So each mark goes to the first track where it does.
struct track {
    uint32_t tid;
    ARRAY(const struct capture_mark *) open;
};

typedef ARRAY(struct track) track_list;

const struct text *capture_timeline_text(struct capture_timeline *timeline, struct text text)
{
    struct text *copy = memory_zeroed(1, sizeof *copy + text.length);
    *copy = (struct text){memcpy(copy + 1, text.bytes, text.length), text.length};
    return *ARRAY_ADD(&timeline->texts) = copy;
}

void capture_timeline_add(struct capture_timeline *timeline, struct event event)
{
    size_t number = timeline->events.count;
    *ARRAY_ADD(&timeline->events) = (struct numbered_event){event, number};
}

// A mark is written when it ends, so of two that are equally long, the later is the outer.
static int compare_marks(const void *first, const void *second)
{
    const struct capture_mark *a = first, *b = second;
    return COMPARE(a->process, b->process) ?: COMPARE(a->group, b->group) ?: COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: COMPARE(b->number, a->number);
}

static int compare_events(const void *first, const void *second)
{
    const struct numbered_event *a = first, *b = second;
    return COMPARE(a->event.time, b->event.time) ?: COMPARE(a->number, b->number);
}

static void end_zones(struct capture_timeline *timeline, struct track *track, uint64_t until)
{
    for (; track->open.count && track->open.items[track->open.count - 1]->end <= until;
         track->open.count--) {
        const struct capture_mark *mark = track->open.items[track->open.count - 1];
        capture_timeline_add(timeline,
                             (struct event){mark->end, mark->process, track->tid, EVENT_ZONE_END,
                                            .zone_end = {mark->location}});
        if (mark->frame_set)
            capture_timeline_add(timeline, (struct event){mark->end, mark->process, track->tid,
                                                          EVENT_FRAME, .frame = {mark->frame_set}});
    }
}

static struct track *find_track(struct capture_timeline *timeline, track_list *tracks,
                                const struct capture_mark *mark, uint32_t *made_up)
{
    ARRAY_FOR_EACH (track, tracks) {
        end_zones(timeline, track, mark->start);
        if (!track->open.count || track->open.items[track->open.count - 1]->end >= mark->end)
            return track;
    }
    struct track *track = ARRAY_ADD(tracks);
    bool is_main = tracks->count == 1 && !mark->group && mark->pid;
    track->tid = is_main ? mark->pid : FIRST_MADE_UP_TID + (*made_up)++;
    const struct text *name =
        mark->group ? mark->group_name
                    : capture_timeline_text(
                          timeline, text_of(tracks->count == 1 ? "marks" : "overlapping marks"));
    if (!is_main)
        capture_timeline_add(timeline, (struct event){mark->start, mark->process, track->tid,
                                                      EVENT_THREAD_NAME, NAME_FROM_API,
                                                      .thread_name = {track->tid, name}});
    return track;
}

static void end_tracks(struct capture_timeline *timeline, track_list *tracks)
{
    ARRAY_FOR_EACH (track, tracks) {
        end_zones(timeline, track, UINT64_MAX);
        ARRAY_FREE(&track->open);
    }
    ARRAY_FREE(tracks);
}

static void add_zones(struct capture_timeline *timeline)
{
    track_list tracks = {0};
    uint32_t made_up = 0;
    ARRAY_FOR_EACH (mark, &timeline->marks)
        mark->number = (size_t)(mark - timeline->marks.items);
    ARRAY_SORT(&timeline->marks, compare_marks);
    ARRAY_FOR_EACH (mark, &timeline->marks) {
        if (tracks.count && (mark->process != mark[-1].process || mark->group != mark[-1].group))
            end_tracks(timeline, &tracks);
        struct track *track = find_track(timeline, &tracks, mark, &made_up);
        *ARRAY_ADD(&track->open) = mark;
        capture_timeline_add(timeline,
                             (struct event){mark->start, mark->process, track->tid,
                                            EVENT_ZONE_BEGIN, .zone_begin = {mark->location}});
        if (mark->message)
            capture_timeline_add(timeline,
                                 (struct event){mark->start, mark->process, track->tid,
                                                EVENT_ZONE_TEXT, .zone_text = {mark->message}});
    }
    end_tracks(timeline, &tracks);
    ARRAY_FREE(&timeline->marks);
}

uint64_t capture_timeline_finish(struct capture_timeline *timeline)
{
    add_zones(timeline);
    ARRAY_SORT(&timeline->events, compare_events);
    ARRAY_FOR_EACH (each, &timeline->events)
        if (each->event.type != EVENT_PROCESS_START)
            return each->event.time;
    return UINT64_MAX;
}

void capture_timeline_write(struct capture_timeline *timeline, uint64_t start,
                            struct writer *writer)
{
    struct encoder encoder = {0};
    struct lane *lane = encoder_add_lane(&encoder);
    ARRAY_FOR_EACH (each, &timeline->events) {
        each->event.time -= LESSER(each->event.time, start);
        encoder_put(&encoder, lane, &each->event);
        if (encoder.size > BLOCK_TARGET_BYTES ||
            each->number == timeline->events.items[timeline->events.count - 1].number) {
            struct block block = encoder_finish(&encoder, each->event.time);
            writer_put(writer, &block);
        }
    }
    encoder_free(&encoder);
    ARRAY_FREE(&timeline->events);
    ARRAY_FOR_EACH (text, &timeline->texts)
        free(*text);
    ARRAY_FREE(&timeline->texts);
}
