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

const char *model_process_title(const struct model_process *process)
{
    const char *title = process->command.bytes;
    const char *slash = memrchr(title, '/', strcspn(title, " "));
    return slash ? slash + 1 : title;
}
