// Zones and frames, on histories whose times are exact.
#include "tests/unit/api_script.h"
#include "tests/unit/unit.h"
#include "tools/model/zones/frames.h"
#include "tools/model/zones/groups.h"

enum { A = 1, B, C, LOCK = 0x5000 };

struct figures {
    struct zone_totals totals;
    uint64_t whole, p50, p99;
};

static struct figures figures_of(const struct model *model, uint32_t name)
{
    struct figures figures = {0};
    zone_group_list groups = zone_groups_collect(model_part(model, PART_ZONES), ZONES_BY_NAME);
    ARRAY_FOR_EACH (group, &groups)
        if (group->name == name)
            figures = (struct figures){group->totals, group->durations.count,
                                       zone_percentile(&group->totals, &group->durations, 50),
                                       zone_percentile(&group->totals, &group->durations, 99)};
    zone_groups_free(&groups);
    return figures;
}

static void expect_times(const struct model *model, uint32_t name, uint64_t count, uint64_t total,
                         uint64_t self)
{
    struct zone_totals totals = figures_of(model, name).totals;
    ck_assert_uint_eq(totals.count, count);
    ck_assert_uint_eq(totals.total_ns, total);
    ck_assert_uint_eq(totals.self_ns, self);
}

// A from 0 to 100, B from 10 to 90, and A again from 20 to 50, at another location.
static struct api_script recursion(void)
{
    struct api_script script = {0};
    API_ADD(&script, 0, 1, ZONE_BEGIN, A);
    API_ADD(&script, 10, 1, ZONE_BEGIN, B);
    API_ADD(&script, 20, 1, ZONE_BEGIN, A + API_NAMES);
    API_ADD(&script, 30, 1, ALLOC, 0, 64, 0x100);
    API_ADD(&script, 50, 1, ZONE_END, A + API_NAMES);
    API_ADD(&script, 90, 1, ZONE_END, B);
    API_ADD(&script, 95, 1, ALLOC, 0, 8, 0x200);
    API_ADD(&script, 100, 1, ZONE_END, A);
    return script;
}

START_TEST(recursion_is_not_counted_twice)
{
    struct api_script script = recursion();
    struct model *model = api_replay(&script, NULL);
    expect_times(model, A, 2, 100, 50);
    expect_times(model, B, 1, 80, 50);
    ck_assert_uint_eq(figures_of(model, A).totals.costs.allocated_bytes, 72);
    ck_assert_uint_eq(figures_of(model, B).totals.costs.allocations, 1);
    ck_assert_uint_eq(figures_of(model, B).totals.self_costs.allocations, 0);
    api_model_destroy(model);
}

START_TEST(an_outer_zone_that_the_filter_leaves_out_is_no_recursion)
{
    struct api_script script = recursion();
    struct model *model =
        api_replay(&script, &(struct model_filter){.to = UINT64_MAX, .zone = "B"});
    expect_times(model, A, 1, 30, 30);
    expect_times(model, B, 1, 80, 50);
    api_model_destroy(model);
}

START_TEST(a_window_cuts_zones_at_both_ends)
{
    struct api_script script = recursion();
    struct model *model = api_replay(&script, &(struct model_filter){40, .to = 92});
    expect_times(model, A, 2, 52, 12);
    expect_times(model, B, 1, 50, 40);
    struct figures outer = figures_of(model, A);
    ck_assert_uint_eq(outer.whole, 0);
    ck_assert_uint_eq(outer.totals.unfinished, 0);
    ck_assert_uint_eq(outer.totals.costs.allocations, 0);
    api_model_destroy(model);
}

START_TEST(a_window_cuts_waits_too)
{
    struct api_script script = {0};
    API_ADD(&script, 0, 2, LOCK_ACQUIRE, 0, LOCK);
    API_ADD(&script, 5, 1, ZONE_BEGIN, A);
    API_ADD(&script, 10, 1, LOCK_WAIT, 0, 2, LOCK);
    API_ADD(&script, 80, 2, LOCK_RELEASE, LOCK);
    API_ADD(&script, 90, 1, LOCK_ACQUIRE, 0, LOCK);
    API_ADD(&script, 100, 1, ZONE_END, A);
    const uint64_t cases[][3] = {
        {0, UINT64_MAX, 80}, {30, UINT64_MAX, 60}, {0, 50, 40}, {30, 50, 20}};
    struct model *model =
        api_replay(&script, &(struct model_filter){cases[_i][0], .to = cases[_i][1]});
    ck_assert_uint_eq(figures_of(model, A).totals.costs.wait_ns, cases[_i][2]);
    api_model_destroy(model);
}

START_TEST(percentiles_of_few_instances_are_interpolated_exactly)
{
    struct api_script script = {0};
    const uint64_t durations[] = {4000, 1000, 10000, 2000};
    for (size_t index = 0; index < COUNT_OF(durations); index++) {
        API_ADD(&script, script.end_time, 1, ZONE_BEGIN, A + index % 2 * API_NAMES);
        API_ADD(&script, script.end_time + durations[index], 1, ZONE_END, 0);
    }
    struct model *model = api_replay(&script, NULL);
    ck_assert_uint_eq(figures_of(model, A).p50, 3000);
    ck_assert_uint_eq(figures_of(model, A).p99, 9820);
    api_model_destroy(model);
}

START_TEST(a_zone_follows_its_fiber_to_another_thread)
{
    struct api_script script = {0};
    API_ADD(&script, 0, 1, ZONE_BEGIN, B);
    API_ADD(&script, 10, 1, FIBER_ENTER, 7);
    API_ADD(&script, 10, 1, ZONE_BEGIN, A);
    API_ADD(&script, 15, 1, ALLOC, 0, 1, 0x100);
    API_ADD(&script, 20, 1, FIBER_LEAVE, 0);
    API_ADD(&script, 25, 1, ALLOC, 0, 10, 0x200);
    API_ADD(&script, 30, 2, ALLOC, 0, 100, 0x300);
    API_ADD(&script, 50, 2, FIBER_ENTER, 7);
    API_ADD(&script, 55, 2, ALLOC, 0, 1000, 0x400);
    API_ADD(&script, 60, 2, ZONE_END, A);
    API_ADD(&script, 70, 1, ZONE_END, B);
    struct model *model = api_replay(&script, NULL);
    expect_times(model, A, 1, 50, 50);
    ck_assert_uint_eq(figures_of(model, A).totals.costs.allocated_bytes, 1001);
    ck_assert_uint_eq(figures_of(model, A).totals.costs.suspended_ns, 30);
    ck_assert_uint_eq(figures_of(model, B).totals.costs.allocated_bytes, 10);
    ck_assert_uint_eq(zones_stray_ends(model_part(model, PART_ZONES))->count, 0);
    api_model_destroy(model);
}

START_TEST(unbalanced_zones_are_told_apart_and_spoil_no_others)
{
    struct api_script script = {0};
    API_ADD(&script, 0, 1, ZONE_END, C);
    API_ADD(&script, 10, 1, ZONE_BEGIN, A);
    API_ADD(&script, 20, 1, ZONE_BEGIN, B);
    API_ADD(&script, 30, 1, ZONE_END, A);
    API_ADD(&script, 40, 1, ZONE_BEGIN, C);
    API_ADD(&script, 45, 1, THREAD_END, 0);
    script.end_time = 1000;
    struct model *model = api_replay(&script, NULL);
    ck_assert_uint_eq(figures_of(model, A).p50, 20);
    ck_assert_uint_eq(figures_of(model, B).totals.abandoned, 1);
    ck_assert_uint_eq(figures_of(model, C).totals.unfinished, 1);
    expect_times(model, C, 1, 5, 5);
    ck_assert_uint_eq(map_get(zones_stray_ends(model_part(model, PART_ZONES)), C), 1);
    api_model_destroy(model);
}

START_TEST(zones_past_the_deepest_level_are_counted_and_stay_balanced)
{
    struct api_script script = {0};
    const uint64_t depth = ZONE_MAX_DEPTH + 10;
    for (uint64_t time = 0; time < depth; time++)
        API_ADD(&script, time, 1, ZONE_BEGIN, A);
    for (uint64_t time = depth; time < 2 * depth; time++)
        API_ADD(&script, time, 1, ZONE_END, A);
    struct model *model = api_replay(&script, NULL);
    expect_times(model, A, ZONE_MAX_DEPTH, 2 * depth - 1, 2 * depth - 1);
    ck_assert_uint_eq(zones_too_deep(model_part(model, PART_ZONES)), 10);
    ck_assert_uint_eq(zones_stray_ends(model_part(model, PART_ZONES))->count, 0);
    api_model_destroy(model);
}

START_TEST(frames_lie_between_marks_or_from_a_start_to_its_end)
{
    struct api_script script = {0};
    API_ADD(&script, 0, 1, FRAME, A)->detail = FRAME_END;
    API_ADD(&script, 10, 1, FRAME, 0);
    API_ADD(&script, 20, 1, FRAME, 0);
    API_ADD(&script, 21, 1, FRAME, A)->detail = FRAME_START;
    API_ADD(&script, 22, 1, FRAME, A)->detail = FRAME_START;
    API_ADD(&script, 25, 2, FRAME, A)->detail = FRAME_END;
    API_ADD(&script, 31, 1, FRAME, 0);
    struct model *model = api_model_create(NULL);
    frames_set_budget(model_part(model, PART_FRAMES), 10);
    api_model_run(model, &script, 0);
    const frame_set_list *sets = frames_sets(model_part(model, PART_FRAMES));
    const struct frame_set *paired = &sets->items[0], *marked = &sets->items[1];
    ck_assert_uint_eq(marked->durations.count, 2);
    ck_assert_uint_eq(marked->over_budget, 1);
    ck_assert_uint_eq(paired->durations.sum, 3);
    ck_assert_uint_eq(paired->unbalanced, 2);
    ARRAY_FREE(&script.events);
    api_model_destroy(model);
}

UNIT_SUITE(zones)
{
    tcase_add_test(tests, recursion_is_not_counted_twice);
    tcase_add_test(tests, an_outer_zone_that_the_filter_leaves_out_is_no_recursion);
    tcase_add_test(tests, a_window_cuts_zones_at_both_ends);
    tcase_add_loop_test(tests, a_window_cuts_waits_too, 0, 4);
    tcase_add_test(tests, percentiles_of_few_instances_are_interpolated_exactly);
    tcase_add_test(tests, a_zone_follows_its_fiber_to_another_thread);
    tcase_add_test(tests, unbalanced_zones_are_told_apart_and_spoil_no_others);
    tcase_add_test(tests, zones_past_the_deepest_level_are_counted_and_stay_balanced);
    tcase_add_test(tests, frames_lie_between_marks_or_from_a_start_to_its_end);
}
