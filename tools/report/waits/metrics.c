// The sources of stall_ns and waker_ns.
#include "tools/report/metrics/weights.h"
#include "tools/report/waits/rows.h"

static void weigh(struct weights *weights)
{
    struct lock_rows *locks = lock_rows_create(weights->analysis);
    wait_rows rows = wait_rows_create(locks, false);
    ARRAY_FOR_EACH (row, &rows) {
        struct weighted_stack weighted = {row->stack, {row->object, row->kind}, .matches = true};
        if (row->idle)
            continue;
        if (weights->metric->source == &stalls_source) {
            weights_add(weights, row, weighted);
            continue;
        }
        ARRAY_FOR_EACH (waker, &row->wakers) {
            weighted.stack = waker->stack;
            weights_add(weights, waker, weighted);
        }
    }
    wait_rows_free(&rows);
    lock_rows_destroy(locks);
}

static const char *why_missing(struct analysis *analysis)
{
    return analysis->model->info.recorded & RECORD_WAITS ? NULL
                                                         : "Waits were not recorded; see --only.";
}

const struct metric_source stalls_source = {
    &locks_part, NULL, weigh, why_missing, {"object", "wait_kind"}, .hue = 200};
const struct metric_source wakers_source = {
    &locks_part, NULL, weigh, why_missing, {"object", "wait_kind"}, .hue = 200};
