#include <stdlib.h>

#include "runtime/shared/base/hash.h"
#include "tests/unit/unit.h"
#include "tools/model/distribution.h"

enum { MANY = 20001 };

static int compare_values(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

// Spread over many powers of two, as durations are.
static uint64_t value_at(uint64_t index)
{
    return (hash_word(index) >> 20) >> (index % 30);
}

START_TEST(few_values_give_exact_interpolated_percentiles)
{
    struct distribution distribution = {0};
    ck_assert_uint_eq(distribution_percentile(&distribution, 50), 0);
    const uint64_t values[] = {4000, 1000, 3000, 2000};
    for (size_t index = 0; index < COUNT_OF(values); index++)
        distribution_add(&distribution, values[index]);
    ck_assert_uint_eq(distribution_percentile(&distribution, 0), 1000);
    ck_assert_uint_eq(distribution_percentile(&distribution, 50), 2500);
    ck_assert_uint_eq(distribution_percentile(&distribution, 99), 3970);
    ck_assert_uint_eq(distribution_percentile(&distribution, 100), 4000);
    ck_assert_uint_eq(distribution_count_below(&distribution, 3000), 2);
    distribution_free(&distribution);
}
END_TEST

START_TEST(many_values_stay_within_a_bucket_of_the_truth)
{
    static uint64_t values[MANY];
    struct distribution distribution = {0};
    uint64_t small = 0;
    for (size_t index = 0; index < MANY; index++) {
        distribution_add(&distribution, values[index] = value_at(index));
        small += values[index] < 1 << 24;
    }
    qsort(values, MANY, sizeof *values, compare_values);
    for (size_t percent = 0; percent <= 100; percent++) {
        size_t rank = percent * (MANY / 100);
        double truth = (double)values[rank];
        ck_assert_double_eq_tol((double)distribution_percentile(&distribution, (double)percent),
                                truth, truth / 32 + 1);
    }
    ck_assert_uint_eq(distribution_count_below(&distribution, 1 << 24), small);
    distribution_free(&distribution);
}
END_TEST

START_TEST(equal_values_are_their_own_percentile)
{
    struct distribution distribution = {0};
    distribution_add_weighted(&distribution, _i ? UINT64_MAX : 16666667, 1000);
    ck_assert_uint_eq(distribution_percentile(&distribution, 37), distribution.most);
    distribution_free(&distribution);
}
END_TEST

START_TEST(saved_parts_merge_into_the_whole)
{
    static const uint64_t cuts[] = {0, 5, DISTRIBUTION_EXACT_LIMIT, 900, 995};
    struct distribution whole = {0}, head = {0}, tail = {0};
    for (uint64_t index = 0; index < 1000; index++) {
        distribution_add(&whole, value_at(index));
        distribution_add(index < cuts[_i] ? &head : &tail, value_at(index));
    }
    struct buffer saved = {0};
    distribution_save(&tail, &saved);
    struct cursor cut_off = cursor_over(saved.bytes, saved.size - 1);
    distribution_load(&head, &cut_off);
    ck_assert(cut_off.failed && head.count == cuts[_i]);
    struct cursor cursor = cursor_over(saved.bytes, saved.size);
    distribution_load(&head, &cursor);
    ck_assert(!cursor.failed && head.count == whole.count && head.sum == whole.sum);
    for (int percent = 0; percent <= 100; percent++)
        ck_assert_uint_eq(distribution_percentile(&head, percent),
                          distribution_percentile(&whole, percent));
    buffer_free(&saved);
    distribution_free(&whole);
    distribution_free(&head);
    distribution_free(&tail);
}
END_TEST

UNIT_SUITE(distribution)
{
    tcase_add_test(tests, few_values_give_exact_interpolated_percentiles);
    tcase_add_test(tests, many_values_stay_within_a_bucket_of_the_truth);
    tcase_add_loop_test(tests, equal_values_are_their_own_percentile, 0, 2);
    tcase_add_loop_test(tests, saved_parts_merge_into_the_whole, 0, 5);
}
