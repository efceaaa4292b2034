#include "tools/model/heap/growth.h"

#include <math.h>
#include <string.h>

enum { PARTS = 8, LEAST_STEPS = 4, LEAST_BLOCKS_OF_LIFE = 20, LEAST_LIFE_NS = 100000000 };

// The last few allocations belong to the shutdown, which may free even what was growing.
static const double SHARE_BEFORE_SHUTDOWN = 0.97;
static const double LEAST_SHARE_OF_RUN = 0.25;
static const double TOLERATED_FALL = 0.05; // Of the whole rise.
static const double STEADY_RATIO = 0.7;    // Of the late slope to the early one.
static const double TOLERATED_SLOWING = 1.25;
static const double LEAST_DEVIATIONS = 3;
static const double LEAST_STEP_RATIO = 1.3;

struct floors {
    double bytes[PARTS];
    unsigned at[PARTS];
    unsigned end; // The first sample after the parts.
};

// `axis` never falls. Where a part has no sample of its own, it takes the next one.
static struct floors find_floors(const uint64_t *live, const double *axis, unsigned first,
                                 unsigned last)
{
    struct floors floors;
    double part_length = (axis[last] - axis[first]) * SHARE_BEFORE_SHUTDOWN / PARTS;
    unsigned next = first;
    for (unsigned part = 0; part < PARTS; part++) {
        unsigned lowest = next;
        for (; next < last && axis[next] < axis[first] + part_length * (part + 1); next++)
            if (live[next] < live[lowest])
                lowest = next;
        floors.bytes[part] = (double)live[lowest];
        floors.at[part] = lowest;
    }
    floors.end = next;
    return floors;
}

// The first part is left out, since it holds the warm-up.
static bool keeps_rising(const struct floors *floors)
{
    double slack = (floors->bytes[PARTS - 1] - floors->bytes[1]) * TOLERATED_FALL;
    for (unsigned part = 2; part < PARTS; part++)
        if (floors->bytes[part] < floors->bytes[part - 1] - slack)
            return false;
    for (unsigned part = 3; part < PARTS; part += 2)
        if (floors->bytes[part] <= floors->bytes[part - 2])
            return false;
    return true;
}

// A cache that churns wanders, and may rise for a while by chance. Its falls show by how much.
static bool exceeds_noise(const struct floors *floors, const uint64_t *live)
{
    double variance = 0;
    for (unsigned i = floors->at[PARTS - 3]; i < floors->at[PARTS - 1]; i++) {
        double fall = fmax((double)live[i] - (double)live[i + 1], 0);
        variance += 2 * fall * fall;
    }
    return floors->bytes[PARTS - 1] - floors->bytes[PARTS - 3] > LEAST_DEVIATIONS * sqrt(variance);
}

static double slope(const struct floors *floors, const double *axis, unsigned from, unsigned to)
{
    double distance = axis[floors->at[to]] - axis[floors->at[from]];
    return distance > 0 ? (floors->bytes[to] - floors->bytes[from]) / distance : 0;
}

static struct growth measure_along(const struct timeline *timeline, const uint64_t *live,
                                   const double *axis, unsigned first, unsigned last)
{
    struct floors floors = find_floors(live, axis, first, last);
    if (!keeps_rising(&floors) || !exceeds_noise(&floors, live) ||
        floors.end - first < (last - first) * LEAST_SHARE_OF_RUN)
        return (struct growth){0};
    double whole = slope(&floors, axis, 1, PARTS - 1), early = slope(&floors, axis, 1, 3);
    double late = slope(&floors, axis, PARTS - 3, PARTS - 1);
    unsigned from = floors.at[1], to = floors.at[PARTS - 1];
    double seconds = (double)timeline->step * (to - from) / 1e9;
    return (struct growth){
        .bytes_per_s = fmin(whole, late * TOLERATED_SLOWING) * (axis[to] - axis[from]) / seconds,
        .span_ns = timeline->step * (floors.end - first),
        .end_time = timeline_time(timeline, floors.end - 1),
        .end_bytes = live[floors.end - 1],
        .is_steady = late >= early * STEADY_RATIO,
    };
}

// As keeps_rising demands, and few sites do.
static bool rises_three_times(const struct series *series)
{
    uint64_t first = series->initial ?: UINT64_MAX, second = UINT64_MAX;
    for (struct series_reader each = series_read(series); series_next(&each);) {
        uint64_t value = each.point.value;
        if (value > second)
            return true;
        second = value > first ? value : second;
        first = value && value < first ? value : first;
    }
    return false;
}

static struct growth measure_in_time(const struct timeline *timeline, const uint64_t *live,
                                     unsigned first, unsigned last)
{
    double axis[TIMELINE_SAMPLES] = {0};
    for (unsigned i = first; i <= last; i++)
        axis[i] = i;
    return measure_along(timeline, live, axis, first, last);
}

static struct growth measure_throughout(const struct timeline *timeline, const uint64_t *live,
                                        const uint64_t *activity, unsigned last)
{
    unsigned first = 0;
    while (first < last && !live[first])
        first++;
    if (last - first < PARTS ||
        (last - first < last * LEAST_SHARE_OF_RUN &&
         (double)(activity[last] - activity[first]) <= (double)activity[last] * LEAST_SHARE_OF_RUN))
        return (struct growth){0};
    double axis[TIMELINE_SAMPLES] = {0};
    for (unsigned i = first; i <= last; i++)
        axis[i] = (double)activity[i];
    struct growth growth = measure_along(timeline, live, axis, first, last);
    return growth.bytes_per_s > 0 ? growth : measure_in_time(timeline, live, first, last);
}

// It has to pass all that the site held before, or the last tooth of a saw would count.
static struct growth measure_late(const struct timeline *timeline, const uint64_t *live,
                                  unsigned last)
{
    for (unsigned length = last / 2; length >= PARTS && length >= last / 8; length /= 2) {
        struct growth growth = measure_in_time(timeline, live, last - length, last);
        uint64_t earlier = 0;
        for (unsigned i = 0; i <= last - length; i++)
            earlier = GREATER(earlier, live[i]);
        growth.shape = GROWTH_LATE;
        if (growth.is_steady && (double)growth.end_bytes - (double)earlier >=
                                    growth.bytes_per_s * (double)growth.span_ns / 2e9)
            return growth;
    }
    return (struct growth){0};
}

// The last rises that stayed, up to the most that the site held; latest first. Returns until when
// it held that.
static uint64_t find_stairs(const struct series *series, struct timeline timeline, uint64_t now,
                            struct series_point stairs[LEAST_STEPS + 1])
{
    uint64_t live[TIMELINE_SAMPLES], end = now;
    // A vector that has not yet filled its last room allocates nothing, and still grows.
    timeline_advance(&timeline, now);
    series_sample(series, &timeline, live);
    memset(stairs, 0, (LEAST_STEPS + 1) * sizeof *stairs);
    for (unsigned i = 0; i < timeline.count; i++) {
        if (live[i] > stairs[0].value) {
            memmove(stairs + 1, stairs, LEAST_STEPS * sizeof *stairs);
            stairs[0].time = timeline_time(&timeline, i);
        }
        // A sample may have caught the old block beside the new one.
        if (live[i] > stairs[1].value)
            stairs[0].value = live[i];
        end = live[i] == stairs[0].value ? now : LESSER(end, timeline_time(&timeline, i));
    }
    return end;
}

// The room that one step adds is used up by the next, which gives the rate. Growth goes on for as
// long as the last step's room could last.
static struct growth measure_doubling(const struct timeline *timeline, const struct series *series,
                                      uint64_t now)
{
    struct series_point stairs[LEAST_STEPS + 1];
    uint64_t end = find_stairs(series, *timeline, now, stairs),
             first = stairs[LEAST_STEPS - 1].time;
    // The records of a full cache that wavers can also rise by ever more, but add little.
    if ((double)stairs[0].value < (double)stairs[LEAST_STEPS].value * LEAST_STEP_RATIO)
        return (struct growth){0};
    double room[LEAST_STEPS];
    for (unsigned i = 0; i < LEAST_STEPS; i++) {
        room[i] = (double)stairs[i].value - (double)stairs[i + 1].value;
        if (!(room[i] > 0) || (i && (room[i - 1] < room[i] * LEAST_STEP_RATIO ||
                                     stairs[i - 1].time <= stairs[i].time)))
            return (struct growth){0};
    }
    double late = room[1] / (double)(stairs[0].time - stairs[1].time);
    double early = (room[2] + room[3]) / (double)(stairs[1].time - first + timeline->step);
    if (late < early * STEADY_RATIO ||
        (double)(end - stairs[0].time) * late > room[0] * TOLERATED_SLOWING)
        return (struct growth){0};
    return (struct growth){
        .bytes_per_s = late * 1e9,
        .span_ns = end - first,
        .end_time = end,
        .end_bytes = stairs[0].value,
        .shape = GROWTH_DOUBLING,
        .is_steady = true,
    };
}

struct growth growth_measure(const struct timeline *timeline, const struct series *bytes,
                             const uint64_t *activity, uint64_t now)
{
    if (!rises_three_times(bytes))
        return (struct growth){0};
    uint64_t live[TIMELINE_SAMPLES];
    series_sample(bytes, timeline, live);
    unsigned last = timeline->count - 1;
    bool knows_activity = activity[last] > activity[0];
    while (knows_activity && last > 0 && activity[last - 1] == activity[last])
        last--;
    struct growth growth = measure_doubling(timeline, bytes, now);
    if (!growth.is_steady)
        growth = measure_throughout(timeline, live, activity, last);
    struct growth late = growth.is_steady ? growth : measure_late(timeline, live, last);
    return late.is_steady ? late : growth;
}

bool growth_fills_life(const struct remains *remains, uint64_t life_ns)
{
    double life = (double)life_ns, span = remains->oldest_age_ns - remains->newest_age_ns;
    double middle = (remains->mean_age_ns - remains->newest_age_ns) / span;
    return life_ns >= LEAST_LIFE_NS && remains->blocks >= LEAST_BLOCKS_OF_LIFE &&
           span >= life * 0.6 && remains->newest_age_ns <= life * 0.15 &&
           fabs(middle - 0.5) <= 0.15 && remains->mean_lifetime_ns <= span / 10;
}
