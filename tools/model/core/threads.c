// The core's threads. Those that have ended wait in a queue of fixed length, and are then freed.
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/core/core.h"

enum { MAX_THREAD_NAME_BYTES = 4096 };

static uint64_t key_of(const struct model_thread *thread)
{
    return map_pair_key(thread->process->id, thread->tid);
}

static bool is_named_by(const struct model_thread *thread, const char *filter)
{
    char *end;
    if (thread->name && strcmp(thread->name, filter) == 0)
        return true;
    return strtoull(filter, &end, 10) == thread->tid && end != filter && *end == '\0';
}

void thread_select(const struct model *model, struct model_thread *thread)
{
    const char *filter = model->filter.thread;
    const struct map *named = model->filter.named_threads;
    thread->selected =
        thread->process->selected && (!filter || is_named_by(thread, filter) ||
                                      (named && map_get(named, model_thread_key(thread))));
}

void thread_rename(const struct model *model, struct model_thread *thread, struct text name,
                   bool by_api)
{
    if (core_thread(thread)->named_by_api && !by_api)
        return;
    core_thread(thread)->named_by_api = by_api;
    free((char *)thread->name);
    thread->name = memory_copy_text(name.bytes, LESSER(name.length, MAX_THREAD_NAME_BYTES));
    thread_select(model, thread);
}

static void link_thread(struct model *model, struct core_thread *thread)
{
    struct core_process *process = core_process(thread->public.process);
    thread->next = process->first_thread;
    if (thread->next)
        thread->next->previous = thread;
    process->first_thread = thread;
    map_put_pointer(&model->core->threads, key_of(&thread->public), thread);
    if (!thread->public.tid || !process->public.id)
        return;
    process->public.thread_count++;
    thread->index = model->threads.count;
    *ARRAY_ADD(&model->threads) = &thread->public;
}

struct model_thread *model_find_thread(const struct model *model, uint32_t process, uint32_t tid)
{
    return map_get_pointer(&model->core->threads, map_pair_key(process, tid));
}

struct model_thread *model_thread(struct model *model, uint32_t process, uint32_t tid)
{
    struct model_thread *thread = model_find_thread(model, process, tid);
    if (thread)
        return thread;
    thread = memory_zeroed(1, sizeof(struct core_thread));
    thread->process = model_process(model, process);
    thread->tid = tid;
    thread->start_time = model->now;
    thread->in_zone = !model->filter.zone;
    thread->ended = thread->process->ended;
    thread->end_time = thread->ended ? model->now : 0;
    thread_select(model, thread);
    link_thread(model, core_thread(thread));
    return thread;
}

void thread_unlist(struct model *model, struct model_thread *thread)
{
    struct model_core *core = model->core;
    if (map_get_pointer(&core->threads, key_of(thread)) == thread)
        map_remove(&core->threads, key_of(thread));
    core->thread_cache[thread->tid % THREAD_CACHE_SIZE].thread = NULL;
}

static void forget(struct model *model, struct core_thread *thread)
{
    CALL_PARTS(model, forget_thread, &thread->public)
    thread_unlist(model, &thread->public);
    if (thread->retired && *thread->retired == thread)
        *thread->retired = NULL;
    if (thread->next)
        thread->next->previous = thread->previous;
    if (thread->previous)
        thread->previous->next = thread->next;
    else
        core_process(thread->public.process)->first_thread = thread->next;
    if (thread->public.tid && thread->public.process->id) {
        struct model_thread *last = model->threads.items[--model->threads.count];
        model->threads.items[thread->index] = last;
        core_thread(last)->index = thread->index;
    }
    free((char *)thread->public.name);
    free(thread);
}

void thread_end(struct model *model, struct model_thread *thread, uint64_t time)
{
    struct model_core *core = model->core;
    if (core_thread(thread)->retired)
        return;
    core_thread(thread)->retired = &core->retired[core->next_retired];
    thread->ended = true;
    thread->end_time = time;
    struct core_thread *oldest = core->retired[core->next_retired];
    core->retired[core->next_retired] = core_thread(thread);
    core->next_retired = (core->next_retired + 1) % MODEL_ENDED_THREADS;
    if (oldest)
        forget(model, oldest);
}

void threads_forget(struct model *model, struct core_process *process)
{
    for (struct core_thread *thread = process->first_thread, *next; thread; thread = next) {
        next = thread->next;
        forget(model, thread);
    }
}

void threads_destroy(struct model *model)
{
    ARRAY_FOR_EACH (process, &model->processes)
        threads_forget(model, core_process(*process));
    threads_forget(model, &model->core->recording);
    ARRAY_FREE(&model->threads);
    map_free(&model->core->threads);
}
