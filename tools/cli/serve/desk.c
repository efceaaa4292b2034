#include "tools/cli/serve/desk.h"

#include <unistd.h>

#include "tools/collect/clock.h"
#include "tools/report/serve/exposition.h"
#include "tools/text/message.h"

#define PATIENCE_FOR_FIGURES SECOND
#define PATIENCE_FOR_HISTORY (5 * SECOND)
#define REST_OWED_AT_MOST (20 * SECOND)
// Blocks come five times a second, so the first one after this is the nearest to a span's end.
#define HALF_A_BLOCK (100 * MILLISECOND)

enum { REST_PER_WORK = 10, MOST_SPANS = 16 };

// The body may answer the request.
#define FOR_EACH_REQUEST(desk)                                                   \
    for (struct request *request = TAILQ_FIRST(&(desk)->requests), *next = NULL; \
         request && (next = TAILQ_NEXT(request, link), true); request = next)

void desk_open(struct desk *desk, const struct served_page *page)
{
    *desk = (struct desk){.page = page, .last = NO_ANSWER};
    TAILQ_INIT(&desk->requests);
}

static void reply(struct desk *desk, struct request *request, enum http_status status,
                  const char *text)
{
    TAILQ_REMOVE(&desk->requests, request, link);
    request_answer_text(request, status, text);
}

static bool has_room_for_span(struct desk *desk)
{
    size_t spans = 0;
    FOR_EACH_REQUEST (desk)
        spans += request->span_ns > 0;
    FOR_EACH_REQUEST (desk) {
        if (spans >= MOST_SPANS && request->span_ns && request_is_abandoned(request)) {
            reply(desk, request, HTTP_TOO_MANY, "Another client has taken this one's place.\n");
            spans--;
        }
    }
    return spans < MOST_SPANS;
}

void desk_add(struct desk *desk, struct request *request)
{
    request->due_ns = clock_now();
    bool must_rest = desk->rested_ns > request->due_ns + REST_OWED_AT_MOST;
    if (must_rest && !request->span_ns && desk->last.body >= 0)
        request_answer(request, desk->last.body);
    else if (must_rest || (request->span_ns && !has_room_for_span(desk)))
        request_answer_text(request, HTTP_TOO_MANY, "This page is asked for too often.\n");
    else
        TAILQ_INSERT_TAIL(&desk->requests, request, link);
}

static void hand_out(struct desk *desk, struct answer answer)
{
    FOR_EACH_REQUEST (desk) {
        if (!request->is_taken)
            continue;
        request->is_taken = false;
        bool begins_span = request->span_ns && request->baseline < 0;
        if (answer.body < 0 || (begins_span && (request->baseline = dup(answer.readings)) < 0)) {
            reply(desk, request, HTTP_FAILED, "The answer failed; memory may be short.\n");
        } else if (!begins_span) {
            TAILQ_REMOVE(&desk->requests, request, link);
            request_answer(request, answer.body);
        }
    }
}

static void collect(struct desk *desk)
{
    uint64_t cost;
    struct answer answer = worker_collect(&desk->worker, &cost);
    desk->rested_ns = GREATER(desk->rested_ns, clock_now()) + cost * REST_PER_WORK;
    hand_out(desk, answer);
    if (desk->is_at_span || answer.body < 0) {
        answer_close(&answer);
    } else {
        answer_close(&desk->last);
        desk->last = answer;
    }
}

// Takes the first request that is ready, and all that can share its answer.
static struct request *take_ready(struct desk *desk, const struct model *model)
{
    uint64_t reached = model->info.start_monotonic_ns + model->now, now = clock_now();
    struct request *first = NULL;
    FOR_EACH_REQUEST (desk) {
        if ((reached < request->due_ns && now < request->due_ns + PATIENCE_FOR_FIGURES) ||
            (first && (first->baseline >= 0 || request->baseline >= 0)))
            continue;
        first = first ?: request;
        request->is_taken = true;
        if (request->span_ns && request->baseline < 0)
            request->due_ns = reached + request->span_ns - HALF_A_BLOCK;
    }
    return first;
}

static void start_worker(struct desk *desk, struct analysis *analysis, uint64_t feed_breaks)
{
    const struct request *first = take_ready(desk, analysis->model);
    if (!first)
        return;
    desk->is_at_span = first->baseline >= 0;
    struct answering answering = {.analysis = analysis, .feed_breaks = feed_breaks};
    if (!worker_start(&desk->worker, desk->page, answering,
                      desk->page->profile ? first->baseline : desk->last.readings))
        hand_out(desk, NO_ANSWER);
}

static void refuse_all(struct desk *desk, const char *reason)
{
    char *line = string_format("%s\n", reason);
    FOR_EACH_REQUEST (desk)
        reply(desk, request, HTTP_UNAVAILABLE, line);
    free(line);
}

static void answer_without_figures(struct desk *desk, const struct follower *follower)
{
    bool is_in_standby = !follower->feed && !follower->is_broken;
    FOR_EACH_REQUEST (desk) {
        if (is_in_standby && !desk->page->profile)
            reply(desk, request, HTTP_OK, EXPOSITION_IN_STANDBY);
        else if (is_in_standby)
            reply(desk, request, HTTP_UNAVAILABLE, "holdup is in standby; run 'holdup start'.\n");
        else if (clock_now() > request->due_ns + PATIENCE_FOR_HISTORY)
            reply(desk, request, HTTP_UNAVAILABLE, "holdup is catching up with the recording.\n");
    }
}

void desk_tick(struct desk *desk, const struct follower *follower, uint64_t feed_breaks)
{
    if (worker_is_done(&desk->worker))
        collect(desk);
    if (desk->worker.pid || TAILQ_EMPTY(&desk->requests))
        return;
    const char *why_missing = NULL;
    if (!follower->is_current)
        answer_without_figures(desk, follower);
    else if ((why_missing = served_page_why_missing(desk->page, follower->analysis)))
        refuse_all(desk, why_missing);
    else
        start_worker(desk, follower->analysis, feed_breaks);
}

void desk_reset(struct desk *desk)
{
    FOR_EACH_REQUEST (desk)
        if (request->is_taken || request->baseline >= 0)
            reply(desk, request, HTTP_UNAVAILABLE, "The recording was cut off meanwhile.\n");
    if (desk->worker.pid)
        collect(desk);
    answer_close(&desk->last);
}
