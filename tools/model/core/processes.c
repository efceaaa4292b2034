// The core's processes and their modules.
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/model/core/core.h"

// No process can map more, with the kernel's default limit.
enum { MAX_MAPPED_MODULES = 1 << 14 };

struct model_process *model_process(struct model *model, uint32_t id)
{
    if (id == 0)
        return &model->core->recording.public;
    struct model_process *process = map_get_pointer(&model->core->processes, id);
    if (process)
        return process;
    process = memory_zeroed(1, sizeof(struct core_process));
    process->id = id;
    process->origin = ORIGIN_LATE;
    process->selected = model->filter.pid == 0;
    process->start_time = model->now;
    process->command = (struct text){memory_copy_text("", 0), 0};
    map_put_pointer(&model->core->processes, id, process);
    *ARRAY_ADD(&model->processes) = process;
    return process;
}

void process_free(struct model_process *process)
{
    free((char *)process->command.bytes);
    ARRAY_FREE(&core_process(process)->modules);
    free(process);
}

void processes_destroy(struct model *model)
{
    ARRAY_FOR_EACH (process, &model->processes)
        process_free(*process);
    ARRAY_FREE(&model->processes);
    ARRAY_FREE(&model->core->recording.modules);
    map_free(&model->core->processes);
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

static void on_start(void *state, struct model_thread *thread, const struct event *event)
{
    struct model *model = state;
    struct model_process *process = thread->process;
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

static void on_exit_call(void *state, struct model_thread *thread, const struct event *event)
{
    (void)state;
    core_process(thread->process)->called_exit = true;
    thread->process->status = event->exit.status & UINT8_MAX;
}

static void on_end(void *state, struct model_thread *thread, const struct event *event)
{
    struct model *model = state;
    struct model_process *process = thread->process;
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
    processes_forget_old(model);
}

// The first module that ends after the address.
static size_t module_index(const struct core_process *process, uint64_t address)
{
    size_t low = 0, high = process->modules.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (process->modules.items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Module 0 only unmaps.
void process_map_module(struct model_process *process, struct mapped_module module)
{
    struct core_process *own = core_process(process);
    size_t count = own->modules.count, first = module_index(own, module.start), last = first;
    size_t added = module.module && count < MAX_MAPPED_MODULES;
    if (module.start >= module.end)
        return;
    while (last < count && own->modules.items[last].start < module.end)
        last++;
    ARRAY_EXTEND(&own->modules, count + 1);
    memmove(&own->modules.items[first + added], &own->modules.items[last],
            (count - last) * sizeof module);
    if (added)
        own->modules.items[first] = module;
    own->modules.count = count - (last - first) + added;
}

static void on_module_map(void *state, struct model_thread *thread, const struct event *event)
{
    (void)state;
    process_map_module(thread->process, (struct mapped_module){
                                            .start = event->module_map.start,
                                            .end = event->module_map.end,
                                            .bias = event->module_map.bias,
                                            .module = (uint32_t)event->module_map.module,
                                        });
}

static void on_module_unmap(void *state, struct model_thread *thread, const struct event *event)
{
    (void)state;
    process_map_module(thread->process, (struct mapped_module){.start = event->module_unmap.start,
                                                               .end = event->module_unmap.end});
}

bool model_locate(const struct model_process *process, uint64_t address, uint32_t *module,
                  uint64_t *offset)
{
    const struct core_process *own = core_process(process);
    size_t index = module_index(own, address);
    if (index == own->modules.count || own->modules.items[index].start > address)
        return false;
    *module = own->modules.items[index].module;
    *offset = address - own->modules.items[index].bias;
    return true;
}

static void on_allocator(void *state, struct model_thread *thread, const struct event *event)
{
    (void)state;
    thread->process->allocator =
        event->detail <= ALLOCATOR_UNHOOKED ? event->detail : ALLOCATOR_OTHER;
}

void processes_subscribe(struct model *model)
{
    model_subscribe(model, EVENT_PROCESS_START, on_start, model);
    model_subscribe(model, EVENT_EXIT, on_exit_call, model);
    model_subscribe(model, EVENT_PROCESS_END, on_end, model);
    model_subscribe(model, EVENT_MODULE_MAP, on_module_map, model);
    model_subscribe(model, EVENT_MODULE_UNMAP, on_module_unmap, model);
    model_subscribe(model, EVENT_ALLOCATOR, on_allocator, model);
}
