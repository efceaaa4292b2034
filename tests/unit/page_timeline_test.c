#include "tests/unit/unit.h"
#include "tools/report/html/timeline/longest.h"
#include "tools/report/html/timeline/strip.h"

START_TEST(the_longest_spans_are_kept_in_any_order)
{
    enum { SPANS = 10007, LIMIT = 50 };
    const uint64_t strides[] = {1, SPANS - 1, 4001};
    struct longest longest = {.limit = LIMIT};
    for (uint64_t index = 0; index < SPANS; index++) {
        uint64_t length = index * strides[_i] % SPANS;
        if (longest_wants(&longest, length))
            longest_add(&longest, length);
    }
    ck_assert_uint_le(longest.spans.count, 2 * (size_t)LIMIT);
    longest_trim(&longest);
    ck_assert_uint_eq(longest.seen, SPANS);
    ck_assert_uint_eq(longest.spans.count, LIMIT);
    for (size_t index = 0; index < LIMIT; index++)
        ck_assert_uint_eq(longest.spans.items[index].importance, SPANS - 1 - index);
    ARRAY_FREE(&longest.spans);
}
END_TEST

START_TEST(coverage_loses_no_time_as_it_widens)
{
    struct coverage coverage = {0};
    uint64_t expected = 0, found = 0;
    for (uint64_t start = 1; start < UINT64_MAX / 3; start *= 3) {
        coverage_add(&coverage, start, 2 * start);
        expected += start;
    }
    for (size_t bin = 0; bin < STRIP_BINS; bin++) {
        ck_assert_uint_le(coverage.bins[bin], (uint64_t)1 << coverage.shift);
        found += coverage.bins[bin];
    }
    ck_assert_uint_eq(found, expected);
    coverage_free(&coverage);
}
END_TEST

START_TEST(a_curve_keeps_a_brief_spike)
{
    static struct curve curve;
    curve_set(&curve, 0, 5);
    curve_set(&curve, 1, 900);
    curve_set(&curve, 2, 7);
    curve_set(&curve, 1 << 30, 8);
    ck_assert(curve.bins[0].least == 5 && curve.bins[0].most == 900 && curve.bins[0].last == 7);
    ck_assert(curve.bins[(1 << 30) >> curve.shift].last == 8);
}
END_TEST

UNIT_SUITE(page_timeline)
{
    tcase_add_loop_test(tests, the_longest_spans_are_kept_in_any_order, 0, 3);
    tcase_add_test(tests, coverage_loses_no_time_as_it_widens);
    tcase_add_test(tests, a_curve_keeps_a_brief_spike);
}
