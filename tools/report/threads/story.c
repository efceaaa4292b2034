#include "tools/report/threads/story.h"

#include "tools/model/ordering.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

// Less than this many periods would be a guess.
enum { LEAST_PERIODS = 2 };

struct chapter {
    enum time_kind kind;
    uint64_t time_ns;
    struct leading_place leader;
};

const struct activity *account_of(const struct analysis *analysis, enum account_kind kind,
                                  uint64_t id)
{
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    return threads ? threads_explanation(threads, account_key(kind, id)) : NULL;
}

static enum time_cause cause_of_sleep(enum sleep_kind kind)
{
    static const enum time_cause causes[SLEEP_LAST + 1] = {[SLEEP_FUTEX] = CAUSE_OTHER_THREAD,
                                                           [SLEEP_LOCK] = CAUSE_OTHER_THREAD,
                                                           [SLEEP_SEMAPHORE] = CAUSE_OTHER_THREAD,
                                                           [SLEEP_FILE_LOCK] = CAUSE_OTHER_THREAD,
                                                           [SLEEP_CHILD] = CAUSE_OTHER_THREAD,
                                                           [SLEEP_READ] = CAUSE_IO,
                                                           [SLEEP_IO] = CAUSE_IO,
                                                           [SLEEP_POLL] = CAUSE_IO,
                                                           [SLEEP_TIMER] = CAUSE_TIMER,
                                                           [SLEEP_RECORDER] = CAUSE_RECORDER};
    return causes[kind];
}

static int compare_chapters(const void *a, const void *b)
{
    const struct chapter *first = a, *second = b;
    return COMPARE(second->time_ns, first->time_ns) ?: COMPARE(first->kind, second->kind);
}

static char *tell(const struct chapter *chapter, uint64_t total, uint64_t length_ns)
{
    static const char *const states[] = {"on a CPU", "preempted or waiting for a CPU", "asleep"};
    double share = (double)chapter->time_ns / (double)total;
    struct human amount =
        length_ns ? human_time((uint64_t)(share * (double)length_ns)) : human_percent(share);
    const char *link = !chapter->leader.text                                 ? ""
                       : chapter->leader.time_ns >= chapter->time_ns / 4 * 3 ? " in "
                                                                             : ", above all in ";
    return string_format("%s %s%s%s", amount.text, states[chapter->kind], link,
                         chapter->leader.text ?: "");
}

struct story story_of(struct analysis *analysis, const struct activity *account, uint64_t length_ns)
{
    const struct threads *threads = model_part(analysis->model, PART_THREADS);
    uint64_t total = account ? time_spent_sum(&account->total.time) : 0;
    struct story story = {0};
    if (!total || total < LEAST_PERIODS * threads->period_ns)
        return story;
    struct chapter chapters[TIME_KINDS];
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++)
        chapters[kind] = (struct chapter){kind, time_of(&account->total.time, kind),
                                          activity_leader(analysis, account, kind)};
    qsort(chapters, TIME_KINDS, sizeof *chapters, compare_chapters);
    if (chapters->time_ns > total / 2)
        story.cause = chapters->kind == TIME_CPU ? CAUSE_COMPUTING
                      : chapters->kind == TIME_RUN_QUEUE
                          ? CAUSE_PREEMPTION
                          : cause_of_sleep(chapters->leader.place.kind);
    if (chapters->kind == TIME_OFF_CPU && chapters->leader.time_ns > total / 2)
        story.sleep_stack = chapters->leader.place.stack;
    for (struct chapter *chapter = chapters; chapter < chapters + TIME_KINDS; chapter++) {
        if (chapter->time_ns >= total / 20) {
            char *part = tell(chapter, total, length_ns), *before = story.text;
            story.text = string_format("%s%s%s", before ?: "", before ? "; " : "", part);
            free(before);
            free(part);
        }
        free(chapter->leader.text);
    }
    return story;
}
