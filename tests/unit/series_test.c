// Series against plain arrays of every change.
#include "tests/unit/heap_script.h"
#include "tests/unit/unit.h"
#include "tools/model/series.h"

enum { CHANGES = 3000, START_NS = 12345 };

static uint64_t value_before(const struct series_point *changes, uint64_t time)
{
    uint64_t value = 0;
    for (size_t i = 0; i < CHANGES && changes[i].time < time; i++)
        value = changes[i].value;
    return value;
}

START_TEST(sums_and_saved_copies_are_exact_at_every_sample_in_bounded_room)
{
    static struct series_point changes[2][CHANGES];
    struct series sides[2] = {0}, sum = {0}, loaded = {0};
    struct timeline timeline = timeline_from(START_NS);
    uint64_t random = (uint64_t)_i + 1, now = START_NS;
    for (size_t i = 0; i < (size_t)2 * CHANGES; i++) {
        now += heap_script_random(&random, UINT64_C(1) << (12 + 4 * _i));
        uint64_t value = heap_script_random(&random, 3) << heap_script_random(&random, 62);
        changes[i % 2][i / 2] = (struct series_point){now, value};
        timeline_advance(&timeline, now);
        series_set(&sides[i % 2], &timeline, now, value);
        ck_assert_uint_le(sides[i % 2].count, (size_t)2 * TIMELINE_SAMPLES);
    }
    series_add(&sum, &sides[0], &timeline);
    series_add(&sum, &sides[1], &timeline);
    struct buffer saved = {0};
    series_save(&sum, &saved);
    struct cursor in = cursor_over(saved.bytes, saved.size);
    series_load(&loaded, &in);
    ck_assert(!in.failed && in.next == in.end);

    uint64_t values[TIMELINE_SAMPLES];
    series_sample(&loaded, &timeline, values);
    for (uint32_t i = 0; i < timeline.count; i++) {
        uint64_t time = timeline_time(&timeline, i);
        ck_assert_uint_eq(values[i],
                          value_before(changes[0], time) + value_before(changes[1], time));
    }
    buffer_free(&saved);
    series_free(&sides[0]);
    series_free(&sides[1]);
    series_free(&sum);
    series_free(&loaded);
}

UNIT_SUITE(series)
{
    tcase_add_loop_test(tests, sums_and_saved_copies_are_exact_at_every_sample_in_bounded_room, 0,
                        8);
}
