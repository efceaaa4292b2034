// The live view's panel of threads.
#include "tools/model/threads/threads.h"
#include "tools/report/labels.h"
#include "tools/report/threads/places.h"
#include "tools/report/top/figures.h"
#include "tools/text/message.h"

static void add_thread(struct top_figures *figures, struct analysis *analysis,
                       const struct model_thread *thread, struct top_baseline *next)
{
    const struct time_spent *time = &thread_activity(thread)->total.time;
    struct top_row row = {0};
    for (enum time_kind kind = 0; kind < TIME_KINDS; kind++) {
        uint64_t growth =
            top_advance(&figures->previous.thread_ns, &next->thread_ns,
                        hash_combine(model_thread_key(thread), kind), time_of(time, kind));
        row.values[kind] = top_rate((double)growth, figures->rate_span_ns);
    }
    if (thread->ended || !(row.values[TIME_CPU] + row.values[TIME_RUN_QUEUE] > 0))
        return;
    const struct thread_sleep *sleep = thread_sleep(thread);
    uint32_t stack = thread_last_stack(thread);
    char *label = thread_label(thread->name, thread->tid);
    char *place =
        place_text(analysis, sleep ? sleep->place : (struct activity_place){.stack = stack});
    row.title = string_format("%s %s in %s", label, sleep ? "sleeps" : "runs", place);
    *ARRAY_ADD(&row.stacks) = (struct top_stack){string_format("Last seen at"), stack};
    *ARRAY_ADD(&figures->panels[PANEL_THREADS]) = row;
    free(label);
    free(place);
}

void top_add_threads(struct top_figures *figures, struct analysis *analysis,
                     struct top_baseline *next)
{
    struct threads *threads = model_part(analysis->model, PART_THREADS);
    threads_catch_up(threads);
    ARRAY_FOR_EACH (thread, &analysis->model->threads)
        if (thread_activity(*thread))
            add_thread(figures, analysis, *thread, next);
    const struct time_spent *time = &threads->all.total.time;
    const struct map *previous = &figures->previous.thread_ns;
    uint64_t ran = top_advance(previous, &next->thread_ns, TIME_CPU, time->cpu_ns);
    uint64_t queued = top_advance(previous, &next->thread_ns, TIME_RUN_QUEUE, time->run_queue_ns);
    figures->running_threads = top_rate((double)ran, figures->rate_span_ns) / 1e9;
    figures->queued_threads = top_rate((double)queued, figures->rate_span_ns) / 1e9;
}
