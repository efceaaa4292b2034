#include "tools/report/frames/breakdown.h"

#include "runtime/shared/base/memory.h"
#include "tools/model/locks/locks.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/zones.h"

struct zone_time {
    uint32_t name;
    bool other_threads;
    uint64_t self_ns, wait_ns;
};

struct open_frame {
    uint32_t set, tid;
    KEYED(struct zone_time) times;
};

struct process_frames {
    ARRAY(struct open_frame) frames;
};

struct breakdown {
    struct zones *zones;
    uint64_t budget_ns;
    KEYED(struct process_frames) processes;
    KEYED(struct set_breakdown) sets;
};

static struct open_frame *find_frame(struct process_frames *process, uint32_t set)
{
    ARRAY_FOR_EACH (frame, &process->frames)
        if (frame->set == set)
            return frame;
    return NULL;
}

static void on_slice(void *context, const struct zone_slice *slice)
{
    struct breakdown *breakdown = context;
    struct process_frames *process = KEYED_FIND(&breakdown->processes, slice->thread->process->id);
    if (!process)
        return;
    ARRAY_FOR_EACH (frame, &process->frames) {
        bool other_threads = frame->tid != slice->thread->tid;
        struct zone_time *time = KEYED_GET(&frame->times, map_pair_key(other_threads, slice->name));
        time->name = slice->name;
        time->other_threads = other_threads;
        time->self_ns += slice->end - slice->start;
        time->wait_ns += slice->wait_ns;
    }
}

static void on_began(void *context, const struct model_thread *thread, uint32_t set)
{
    struct breakdown *breakdown = context;
    zones_cut_slices(breakdown->zones, thread->process);
    struct process_frames *process = KEYED_GET(&breakdown->processes, thread->process->id);
    struct open_frame *frame = find_frame(process, set);
    if (!frame && process->frames.count == BREAKDOWN_MAX_SETS)
        return;
    frame = frame ?: ARRAY_ADD(&process->frames);
    KEYED_FREE(&frame->times);
    frame->set = set;
    frame->tid = thread->tid;
}

static void keep_if_slowest(struct set_breakdown *set, struct slow_frame frame)
{
    size_t place = set->slowest.count;
    ARRAY_EXTEND(&set->slowest, place + 1);
    for (; place && set->slowest.items[place - 1].duration < frame.duration; place--)
        set->slowest.items[place] = set->slowest.items[place - 1];
    set->slowest.items[place] = frame;
    set->slowest.count = LESSER(set->slowest.count, BREAKDOWN_SLOWEST);
}

static void add_time(struct frame_share *share, const struct zone_time *time, bool is_slow)
{
    share->name = time->name;
    share->other_threads = time->other_threads;
    *(is_slow ? &share->slow_ns : &share->usual_ns) += time->self_ns;
    share->slow_wait_ns += is_slow ? time->wait_ns : 0;
}

static void on_ended(void *context, const struct frame_instance *ended)
{
    struct breakdown *breakdown = context;
    const struct model_process *process = ended->thread->process;
    zones_cut_slices(breakdown->zones, process);
    struct open_frame *frame =
        find_frame(KEYED_GET(&breakdown->processes, process->id), ended->set);
    if (!frame)
        return;
    struct set_breakdown *set = KEYED_GET(&breakdown->sets, ended->set);
    struct slow_frame summary = {process->pid, ended->number, ended->start,
                                 .duration = ended->end - ended->start};
    struct zone_time outside = {.self_ns = summary.duration};
    bool is_slow = summary.duration > breakdown->budget_ns;
    ++*(is_slow ? &set->slow_frames : &set->usual_frames);
    ARRAY_FOR_EACH (time, &frame->times) {
        add_time(KEYED_GET(&set->shares, map_pair_key(time->other_threads, time->name)), time,
                 is_slow);
        if (time->other_threads)
            continue;
        outside.self_ns -= LESSER(time->self_ns, outside.self_ns);
        summary.wait_ns += time->wait_ns;
        if (time->self_ns > summary.zone_ns) {
            summary.zone_name = time->name;
            summary.zone_ns = time->self_ns;
        }
    }
    add_time(&set->outside_zones, &outside, is_slow);
    keep_if_slowest(set, summary);
}

struct breakdown *breakdown_create(struct model *model, uint64_t budget_ns)
{
    struct breakdown *breakdown = memory_zeroed(1, sizeof *breakdown);
    model_attach(model, &locks_part);
    breakdown->zones = model_attach(model, &zones_part);
    breakdown->budget_ns = budget_ns;
    zones_observe(breakdown->zones, &(struct zone_observer){breakdown, .slice = on_slice});
    struct frames *frames = model_attach(model, &frames_part);
    frames_set_budget(frames, budget_ns);
    frames_observe(frames, &(struct frame_observer){breakdown, on_ended, on_began});
    return breakdown;
}

const struct set_breakdown *breakdown_of(const struct breakdown *breakdown, uint32_t set)
{
    return KEYED_FIND(&breakdown->sets, set);
}

void breakdown_destroy(struct breakdown *breakdown)
{
    ARRAY_FOR_EACH (process, &breakdown->processes) {
        ARRAY_FOR_EACH (frame, &process->frames)
            KEYED_FREE(&frame->times);
        ARRAY_FREE(&process->frames);
    }
    ARRAY_FOR_EACH (set, &breakdown->sets) {
        KEYED_FREE(&set->shares);
        ARRAY_FREE(&set->slowest);
    }
    KEYED_FREE(&breakdown->processes);
    KEYED_FREE(&breakdown->sets);
    free(breakdown);
}
