// What the collector learns about a process from its own events.
#include <string.h>

#include "tools/collect/process/image.h"
#include "tools/model/model.h"

static void observe_spawn(struct images *images, const struct image *image,
                          const struct event *event)
{
    if (event->detail & SPAWN_FAILED) {
        spawns_take_back(&images->spawns, event->process, event->thread);
        return;
    }
    struct spawn spawn = {.process = event->process,
                          .thread = event->thread,
                          .replaces_caller = !event->spawn.pid && !(event->detail & SPAWN_BY_PIDFD),
                          .environment_cleared = event->detail & SPAWN_UNWATCHED};
    if (spawn.replaces_caller)
        spawn.pid = image->pid;
    else if (!images->setting.options->drain.follow_forks)
        return;
    else if (event->detail & SPAWN_BY_PIDFD)
        spawn.pid = procfs_pid_of_pidfd(image->entry, (int)event->spawn.pid);
    else if (!image->nested)
        spawn.pid = (pid_t)event->spawn.pid;
    spawns_expect(&images->spawns, spawn, *event->spawn.path);
}

static void observe_allocator(struct images *images, const struct image *image,
                              enum allocator_kind kind)
{
    const struct collect_options *options = images->setting.options;
    if (kind == ALLOCATOR_UNHOOKED && options->drain.recorded & RECORD_HEAP)
        diagnose_unhooked(&images->diagnosis, image->executable);
    else if (kind != ALLOCATOR_JEMALLOC && options->jemalloc)
        notices_add(images->setting.notices,
                    "%s does not run on jemalloc, as was asked. Check that libjemalloc.so.2 is "
                    "installed, and comes right after libholdup.so in LD_PRELOAD.",
                    basename(image->executable));
}

void images_observe(struct images *images, const struct event *event)
{
    struct image *image = map_get_pointer(&images->by_process, event->process);
    if (!image)
        return;
    struct event unowned = *event;
    unowned.thread = 0;
    model_apply(images->spaces, &unowned, 1);
    sources_observe(&image->watched, event);
    if (event->type == EVENT_EXIT)
        image->stated_end = (struct process_end){ENDING_EXITED, event->exit.status & 0xff};
    else if (event->type == EVENT_SPAWN)
        observe_spawn(images, image, event);
    else if (event->type == EVENT_MODULE_MAP)
        embedder_add_mapping(images->setting.embedder, (uint32_t)event->module_map.module,
                             image->entry, event->module_map.start);
    else if (event->type == EVENT_ALLOCATOR)
        observe_allocator(images, image, event->detail);
}
