#include "tools/model/heap/growth.h"

#include <math.h>

enum { PARTS = 8 };

// The last few allocations belong to the shutdown, which may free even what was growing.
static const double SHARE_BEFORE_SHUTDOWN = 0.97;
static const double LEAST_SHARE_OF_RUN = 0.25;
static const double TOLERATED_FALL = 0.05; // Of the whole rise.
static const double STEADY_RATIO = 0.7;    // Of the late slope to the early one.
static const double TOLERATED_SLOWING = 1.25;
static const double LEAST_DEVIATIONS = 3;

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

struct growth growth_measure(const struct timeline *timeline, const struct series *bytes,
                             const uint64_t *activity)
{
    if (!rises_three_times(bytes))
        return (struct growth){0};
    uint64_t live[TIMELINE_SAMPLES];
    series_sample(bytes, timeline, live);
    unsigned first = 0, last = timeline->count - 1;
    bool knows_activity = activity[last] > activity[0];
    while (first < last && !live[first])
        first++;
    while (knows_activity && last > first && activity[last - 1] == activity[last])
        last--;
    if (last - first < PARTS ||
        (last - first < last * LEAST_SHARE_OF_RUN &&
         (double)(activity[last] - activity[first]) <= (double)activity[last] * LEAST_SHARE_OF_RUN))
        return (struct growth){0};

    double axis[TIMELINE_SAMPLES] = {0};
    for (unsigned i = first; i <= last; i++)
        axis[i] = (double)activity[i];
    struct growth growth = measure_along(timeline, live, axis, first, last);
    if (growth.bytes_per_s > 0)
        return growth;
    for (unsigned i = first; i <= last; i++)
        axis[i] = i;
    return measure_along(timeline, live, axis, first, last);
}
