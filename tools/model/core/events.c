// What the core's own events do to its processes and threads.
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/core/core.h"

enum { MAX_NOTICES = 64, MAX_NOTICE_BYTES = 4096 };

void core_add_notice(struct model *model, struct text text)
{
    static const char left_out[] = "Further warnings of the recorder are left out.";
    char *notice = memory_copy_text(text.bytes, LESSER(text.length, MAX_NOTICE_BYTES));
    bool wanted = model->notices.count < MAX_NOTICES;
    ARRAY_FOR_EACH (other, &model->notices)
        wanted = wanted && strcmp(*other, notice) != 0;
    if (!wanted) {
        free(notice);
        return;
    }
    *ARRAY_ADD(&model->notices) = notice;
    if (model->notices.count == MAX_NOTICES)
        *ARRAY_ADD(&model->notices) = memory_copy_text(left_out, sizeof left_out - 1);
}

void core_add_unseen(struct model *model, uint32_t program, uint64_t parts)
{
    if (parts)
        map_put(&model->unseen_programs, program,
                map_get(&model->unseen_programs, program) | parts);
}

void process_describe(struct model *model, struct model_process *process, uint32_t pid,
                      uint32_t parent, struct text command)
{
    process->started = true;
    process->pid = pid;
    // Parents have lower numbers, so no trace can make a cycle of them.
    process->parent = parent && parent < process->id ? model_process(model, parent) : NULL;
    process->selected = model->filter.pid == 0 || model->filter.pid == pid;
    // A program that has rewritten its title has its arguments after a space.
    if (model->filter.hides_arguments) {
        size_t length = strnlen(command.bytes, command.length);
        const char *space = memchr(command.bytes, ' ', length);
        command.length = space ? (size_t)(space - command.bytes) : length;
    }
    free((char *)process->command.bytes);
    process->command =
        (struct text){memory_copy_text(command.bytes, command.length), command.length};
    for (struct core_thread *each = core_process(process)->first_thread; each; each = each->next)
        thread_select(model, &each->public);
}

static void inherit(struct model_process *child)
{
    struct core_process *own = core_process(child), *parent = core_process(child->parent);
    child->allocator = child->parent->allocator;
    if (own->modules.count || !parent->modules.count)
        return;
    ARRAY_EXTEND(&own->modules, parent->modules.count);
    memcpy(own->modules.items, parent->modules.items,
           parent->modules.count * sizeof *own->modules.items);
}

static void start_process(struct model *model, struct model_process *process,
                          const struct event *event)
{
    if (process->id == 0 || process->started)
        return;
    process_describe(model, process, (uint32_t)event->process_start.pid,
                     (uint32_t)event->process_start.parent, *event->process_start.command);
    process->parent_pid = (uint32_t)event->process_start.parent_pid;
    process->executable = (uint32_t)event->process_start.executable;
    process->origin = LESSER(event->detail, ORIGIN_LATE);
    process->history_is_whole = process->origin == ORIGIN_EXEC && !process->dropped_events &&
                                !model->core->history_has_hole;
    if (process->origin == ORIGIN_FORK && process->parent)
        inherit(process);
}

static void end_process(const struct model *model, struct model_process *process,
                        const struct event *event)
{
    if (process->id == 0)
        return;
    process->ended = true;
    process->end_time = model->now;
    process->ending = event->detail <= ENDING_STILL_RUNNING ? event->detail : ENDING_UNKNOWN;
    if (process->ending == ENDING_UNKNOWN && core_process(process)->called_exit)
        process->ending = ENDING_EXITED;
    else
        process->status = (unsigned)event->process_end.status;
}

static bool release(struct model *model, struct core_process *process)
{
    if (!process->closed || process->pinned ||
        model->core->closed_processes - process->closed <= MODEL_ENDED_PROCESSES)
        return false;
    threads_forget(model, process);
    CALL_PARTS(model, forget_process, &process->public)
    for (size_t part = 0; part < PART_LIMIT; part++)
        if (process->public.parts[part])
            return false;
    return true;
}

// For a model that runs for as long as a forking server does.
static void forget_old_processes(struct model *model)
{
    struct model_core *core = model->core;
    if (!core->forgets_processes || core->closed_processes % MODEL_ENDED_PROCESSES != 0)
        return;
    ARRAY_FOR_EACH (process, &model->processes)
        if (release(model, core_process(*process)))
            map_remove(&core->processes, (*process)->id);
    ARRAY_FOR_EACH (process, &model->processes)
        if ((*process)->parent && !map_get(&core->processes, (*process)->parent->id))
            (*process)->parent = NULL;
    size_t kept = 0;
    ARRAY_FOR_EACH (process, &model->processes) {
        if (map_get(&core->processes, (*process)->id))
            model->processes.items[kept++] = *process;
        else
            process_free(*process);
    }
    if (kept < model->processes.count)
        core_add_notice(model, text_of("Processes that ended long ago are in the totals, but are "
                                       "no longer listed."));
    model->processes.count = kept;
}

void process_close(struct model *model, struct model_process *process)
{
    struct core_process *own = core_process(process);
    if (!process->ended || own->closed)
        return;
    own->closed = ++model->core->closed_processes;
    CALL_PARTS(model, end_process, process)
    // Ending one thread may free another, so the list is not walked while they are being ended.
    ARRAY(struct model_thread *) running = {0};
    for (struct core_thread *each = own->first_thread; each; each = each->next)
        if (!each->retired)
            *ARRAY_ADD(&running) = &each->public;
    ARRAY_FOR_EACH (thread, &running)
        thread_end(model, *thread, process->end_time);
    ARRAY_FREE(&running);
    forget_old_processes(model);
}

static void count_loss(struct model *model, struct model_process *process, uint64_t count)
{
    model->dropped_events += count;
    process->dropped_events += count;
    process->history_is_whole = false;
    if (process->id != 0 || model->core->history_has_hole)
        return;
    model->core->history_has_hole = true;
    ARRAY_FOR_EACH (each, &model->processes)
        (*each)->history_is_whole &= (*each)->ended;
}

void core_apply(void *state, struct model_thread *thread, const struct event *event)
{
    struct model *model = state;
    struct model_process *process = thread->process;
    if (event->type == EVENT_PROCESS_START) {
        start_process(model, process, event);
    } else if (event->type == EVENT_EXIT) {
        core_process(process)->called_exit = true;
        process->status = event->exit.status & UINT8_MAX;
    } else if (event->type == EVENT_PROCESS_END) {
        end_process(model, process, event);
    } else if (event->type == EVENT_MODULE_MAP) {
        process_map_module(process,
                           (struct mapped_module){event->module_map.start, event->module_map.end,
                                                  event->module_map.bias,
                                                  (uint32_t)event->module_map.module});
    } else if (event->type == EVENT_MODULE_UNMAP) {
        process_map_module(process, (struct mapped_module){.start = event->module_unmap.start,
                                                           .end = event->module_unmap.end});
    } else if (event->type == EVENT_ALLOCATOR) {
        process->allocator = event->detail <= ALLOCATOR_UNHOOKED ? event->detail : ALLOCATOR_OTHER;
    } else if (event->type == EVENT_THREAD_END && thread->tid) {
        thread_end(model, thread, model->now);
    } else if (event->type == EVENT_THREAD_NAME) {
        uint32_t tid = (uint32_t)event->thread_name.tid;
        struct model_thread *named = tid ? model_thread(model, event->process, tid) : thread;
        thread_rename(model, named, *event->thread_name.name, event->detail == NAME_FROM_API);
    } else if (event->type == EVENT_NOTICE) {
        core_add_notice(model, *event->notice.text);
    } else if (event->type == EVENT_UNSEEN) {
        core_add_unseen(model, (uint32_t)event->unseen.program,
                        1U << (event->detail == UNSEEN_HEAP ? UNSEEN_HEAP : UNSEEN_ALL));
    } else if (event->type == EVENT_LOST) {
        count_loss(model, process, event->lost.count);
    }
}
