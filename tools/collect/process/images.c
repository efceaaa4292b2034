#include "tools/collect/process/images.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"
#include "tools/collect/process/forks.h"
#include "tools/collect/process/image.h"
#include "tools/model/memory/mappings.h"
#include "tools/model/ordering.h"

enum { MAX_ANCESTORS = 256, MAX_COMMAND_BYTES = 128 << 10 };

static void forget_mappings(struct images *images)
{
    model_destroy(images->spaces);
    images->spaces = model_create(NULL, drain_info(images->setting.drain), NULL);
    model_forget_old_processes(images->spaces);
    model_attach(images->spaces, &mappings_part);
}

struct images *images_create(const struct collect_setting *setting)
{
    struct images *images = memory_zeroed(1, sizeof *images);
    images->setting = *setting;
    images->diagnosis.notices = setting->notices;
    images->diagnosis.is_attached = setting->options->is_attached;
    images->spawns.diagnosis = &images->diagnosis;
    images->spawns.session = setting->session->name;
    forget_mappings(images);
    return images;
}

static struct image *image_of(const struct map_entry *entry)
{
    return (struct image *)(uintptr_t)entry->value;
}

static void free_image(struct image *image)
{
    poller_close(image->images->setting.poller, &image->pidfd);
    sources_stop(&image->watched);
    buffer_free(&image->command);
    free(image->executable);
    free(image);
}

void images_destroy(struct images *images)
{
    MAP_FOR_EACH (entry, &images->by_process)
        free_image(image_of(entry));
    map_free(&images->by_process);
    map_free(&images->by_pid);
    model_destroy(images->spaces);
    spawns_free(&images->spawns);
    diagnosis_free(&images->diagnosis);
    free(images);
}

static void describe(struct image *image, enum process_origin origin,
                     void (*visit)(void *context, const struct event *event), void *context)
{
    struct text command = {(const char *)image->command.bytes,
                           LESSER(image->command.size, MAX_COMMAND_BYTES)};
    uint32_t executable = drain_name(image->images->setting.drain, text_of(image->executable));
    visit(context, &(struct event){.type = EVENT_PROCESS_START,
                                   .detail = origin,
                                   .process = image->process,
                                   .process_start = {
                                       .pid = (uint64_t)image->pid,
                                       .parent_pid = (uint64_t)image->parent_pid,
                                       .parent = origin == ORIGIN_LATE ? 0 : image->parent,
                                       .executable = executable,
                                       .command = &command,
                                   }});
}

static void note(void *context, const struct event *event)
{
    const struct images *images = context;
    drain_note(images->setting.drain, event);
    model_apply(images->spaces, event, 1);
}

static void announce(struct image *image, enum process_origin origin)
{
    if (!image->executable) {
        image->executable = procfs_executable(image->entry);
        procfs_read(image->entry, "cmdline", &image->command);
    }
    describe(image, origin, note, image->images);
    image->watched = (struct watched){.setting = &image->images->setting,
                                      .model = model_process(image->images->spaces, image->process),
                                      .sources = &image->images->sources,
                                      .entry = image->entry,
                                      .own_pid = image->own_pid,
                                      .nested = image->nested || image->entry != image->pid};
    if (image->images->sources.are_open)
        sources_start(&image->watched);
}

static bool is_crash(struct process_end end)
{
    return end.ending == ENDING_SIGNALED && end.status != SIGTERM && end.status != SIGINT &&
           end.status != SIGHUP && end.status != SIGPIPE;
}

static void end_image(struct image *image, struct process_end end)
{
    struct images *images = image->images;
    if (map_get_pointer(&images->by_pid, (uint64_t)image->pid) == image)
        map_remove(&images->by_pid, (uint64_t)image->pid);
    map_remove(&images->by_process, image->process);
    images->tally.crashes += is_crash(end);
    sources_stop(&image->watched);
    drain_end_process(images->setting.drain, image->process, end.ending, end.status);
    model_apply(images->spaces,
                &(struct event){.type = EVENT_PROCESS_END, .process = image->process}, 1);
    free_image(image);
}

static void bury(struct image *image, struct process_end end)
{
    // Its last events may tell more, and a daemon takes over its parent's blocks.
    drain_await_child_of(image->images->setting.drain, image->process);
    if (spawns_settle_exec(&image->images->spawns, image->process, end.ending == ENDING_SIGNALED))
        end = (struct process_end){ENDING_EXEC, 0};
    end_image(image, end.ending == ENDING_UNKNOWN ? image->stated_end : end);
}

static void handle_death(void *context)
{
    struct image *image = context;
    struct process_end end = {ENDING_UNKNOWN, 0};
    if (image->found)
        end = procfs_end(image->pid, image->entry, image->pidfd.descriptor);
    bury(image, end);
}

static bool is_alive(const struct image *image)
{
    struct pollfd death = {.fd = image->pidfd.descriptor, .events = POLLIN};
    return death.fd >= 0 ? poll(&death, 1, 0) == 0 : image->found && procfs_is_alive(image->pid);
}

// `pid` is 0 for a process that cannot be found.
static struct image *add_image(struct images *images, uint32_t process, pid_t pid)
{
    struct image *image = memory_zeroed(1, sizeof *image);
    *image = (struct image){.images = images,
                            .process = process,
                            .pid = pid,
                            .found = pid != 0,
                            .pidfd = {-1, handle_death, image}};
    map_put_pointer(&images->by_process, process, image);
    if (!pid)
        return image;
    map_put_pointer(&images->by_pid, (uint64_t)pid, image);
    image->pidfd.descriptor = procfs_open_pidfd(pid);
    if (image->pidfd.descriptor >= 0)
        poller_add(images->setting.poller, &image->pidfd);

    struct procfs_status status, parent;
    image->entry = procfs_entry(pid);
    procfs_status(image->entry, &status);
    image->nested = status.nested;
    image->own_pid = status.own_pid;
    image->parent_pid = status.parent_entry;
    if (image->entry != pid)
        image->parent_pid = procfs_status(status.parent_entry, &parent) ? parent.pid : 0;
    return image;
}

void images_set_first(struct images *images, pid_t pid, const char *path)
{
    images->first_pid = pid;
    if (path)
        spawns_expect(&images->spawns, (struct spawn){.pid = pid}, text_of(path));
}

bool images_is_family(struct images *images, pid_t pid)
{
    struct procfs_status status;
    if (pid <= 0 || !procfs_status(procfs_entry(pid), &status))
        return false;
    for (int i = 0; i < MAX_ANCESTORS && status.pid; i++) {
        const struct image *image = map_get_pointer(&images->by_pid, (uint64_t)status.pid);
        if (image || spawns_expects(&images->spawns, status.pid) ||
            (status.pid == images->first_pid && !images->first_has_greeted))
            return true;
        if (!procfs_status(status.parent_entry, &status))
            return false;
    }
    return false;
}

// The image that this pid has just replaced, unless the pid itself has been reused.
static struct image *find_replaced(struct images *images, pid_t pid)
{
    struct image *earlier = map_get_pointer(&images->by_pid, (uint64_t)pid);
    if (!earlier || is_alive(earlier) || !procfs_is_alive(pid))
        return earlier;
    handle_death(earlier);
    return NULL;
}

uint32_t images_greet(struct images *images, pid_t pid)
{
    const struct collect_setting *setting = &images->setting;
    if (pid <= 0 || (!setting->options->drain.follow_forks && pid != images->first_pid))
        return 0;
    // Its fork and its exec may still be in the region.
    drain_sweep(setting->drain);
    spawns_greeted(&images->spawns, pid);
    images->first_has_greeted |= pid == images->first_pid;

    struct image *earlier = find_replaced(images, pid);
    uint32_t parent = earlier ? earlier->process : 0;
    pid_t parent_pid = earlier ? earlier->parent_pid : 0;
    if (earlier)
        end_image(earlier, (struct process_end){ENDING_EXEC, 0});

    struct image *image = add_image(images, drain_reserve_process(setting->drain), pid);
    const struct image *spawner = map_get_pointer(&images->by_pid, (uint64_t)image->parent_pid);
    image->parent = parent || !spawner ? parent : spawner->process;
    image->parent_pid = parent ? parent_pid : image->parent_pid;
    announce(image, ORIGIN_EXEC);
    return image->process;
}

void images_attach(struct images *images, uint32_t process, pid_t pid)
{
    struct image *image = add_image(images, process, pid);
    struct buffer *command = &image->command;
    image->executable = procfs_executable(image->entry);
    procfs_read(image->entry, "cmdline", command);
    // A server that has given itself a title has padded it.
    while (command->size > 1 && !command->bytes[command->size - 1] &&
           (!command->bytes[command->size - 2] || command->bytes[command->size - 2] == ' '))
        command->bytes[--command->size - 1] = '\0';
    announce(image, ORIGIN_LATE);
}

bool images_has(const struct images *images, pid_t pid)
{
    return map_get(&images->by_pid, (uint64_t)pid);
}

void images_missed(struct images *images, pid_t pid)
{
    // The spawn of one that has ended is still expected, and will be told of.
    if (!procfs_is_alive(pid))
        return;
    drain_sweep(images->setting.drain);
    spawns_greeted(&images->spawns, pid);
    struct image *earlier = map_get_pointer(&images->by_pid, (uint64_t)pid);
    if (earlier && is_alive(earlier))
        end_image(earlier, (struct process_end){ENDING_EXEC, 0});
    notices_add_unseen(images->setting.notices, UNSEEN_ALL, "A program",
                       "started while the collector was stalled, and is not recorded.");
}

void images_inspect(struct images *images, uint32_t process)
{
    const struct image *image = map_get_pointer(&images->by_process, process);
    if (image && images->setting.options->drain.recorded & RECORD_HEAP)
        diagnose_watched(&images->diagnosis, image->entry, image->executable);
}

void images_forked(struct images *images, uint32_t process, uint32_t parent, uint32_t own_pid)
{
    if (map_get(&images->by_process, process))
        return;
    const struct image *forker = map_get_pointer(&images->by_process, parent);
    pid_t pid = forks_find(&(struct fork_search){.own_pid = (pid_t)own_pid,
                                                 .parent_entry = forker ? forker->entry : 0,
                                                 .parent_is_nested = forker && forker->nested,
                                                 .session = images->setting.session->name,
                                                 .taken = &images->by_pid});
    struct image *image = add_image(images, process, pid);
    image->pid = pid ? pid : (pid_t)own_pid;
    image->parent = parent;
    if (forker) {
        image->parent_pid = forker->pid;
        image->executable = memory_copy_text(forker->executable, strlen(forker->executable));
        buffer_append(&image->command, forker->command.bytes, forker->command.size);
    }
    announce(image, ORIGIN_FORK);
}

// The trace should name the program and its end, even though it holds nothing else.
static struct image *add_unwatched_first(struct images *images, pid_t pid, char *const *command)
{
    if (diagnose_unwatched(&images->diagnosis, 0, command[0], false) != VERDICT_EXPLAINED)
        notices_add_unseen(images->setting.notices, UNSEEN_ALL, command[0],
                           "ended before it had loaded holdup, so nothing of it is recorded.");
    spawns_greeted(&images->spawns, pid);
    struct image *image = add_image(images, drain_reserve_process(images->setting.drain), 0);
    image->pid = pid;
    image->parent_pid = getpid();
    image->executable = memory_copy_text(command[0], strlen(command[0]));
    for (; *command; command++)
        buffer_append(&image->command, *command, strlen(*command) + 1);
    announce(image, ORIGIN_EXEC);
    return image;
}

static int compare_youth(const void *first, const void *second)
{
    const struct image *a = *(struct image *const *)first, *b = *(struct image *const *)second;
    return COMPARE(b->process, a->process);
}

// Ending an image sweeps, which may change the map, so the dead are listed first. Children go
// first, or each would seem a daemon that has outlived its parent.
static void bury_those_without_pidfd(struct images *images, const struct image *spared)
{
    ARRAY(struct image *) dead = {0};
    MAP_FOR_EACH (entry, &images->by_process)
        if (image_of(entry) != spared && image_of(entry)->pidfd.descriptor < 0 &&
            !is_alive(image_of(entry)))
            *ARRAY_ADD(&dead) = image_of(entry);
    ARRAY_SORT(&dead, compare_youth);
    ARRAY_FOR_EACH (image, &dead)
        handle_death(*image);
    ARRAY_FREE(&dead);
}

void images_reaped(struct images *images, pid_t pid, int wait_status, char *const *command)
{
    struct image *image = map_get_pointer(&images->by_pid, (uint64_t)pid);
    if (pid == images->first_pid && !images->first_has_greeted && command)
        image = add_unwatched_first(images, pid, command);
    if (pid == images->first_pid)
        images->first_pid = 0;
    if (image && image->found && image->pidfd.descriptor < 0) {
        drain_sweep(images->setting.drain);
        bury_those_without_pidfd(images, image);
    }
    if (image)
        bury(image, process_end_of(wait_status));
}

void images_tick(struct images *images, uint64_t now, bool recording)
{
    for (uint32_t replaced; (replaced = spawns_tick(&images->spawns, now));) {
        struct image *image = map_get_pointer(&images->by_process, replaced);
        if (image)
            end_image(image, (struct process_end){ENDING_EXEC, 0});
    }
    bury_those_without_pidfd(images, NULL);
    if (!recording)
        return;
    MAP_FOR_EACH (entry, &images->by_process) {
        sources_poll(&image_of(entry)->watched, now);
        resident_tree_add(&images->tree, &image_of(entry)->watched, now);
    }
    resident_tree_note(&images->tree, images->setting.drain, now);
}

uint32_t images_init(const struct images *images)
{
    const struct image *init = map_get_pointer(&images->by_pid, 1);
    return init ? init->process : 0;
}

uint32_t images_sole(const struct images *images)
{
    bool is_sole = images->by_process.count == 1 && !images->spawns.pending.count;
    return is_sole ? (uint32_t)map_next(&images->by_process, NULL)->key : 0;
}

bool images_end_if_exiting(struct images *images, uint32_t process)
{
    struct image *image = map_get_pointer(&images->by_process, process);
    bool is_exiting = image && image->stated_end.ending == ENDING_EXITED;
    if (is_exiting)
        bury(image, image->stated_end);
    return is_exiting;
}

pid_t images_own_child(const struct images *images)
{
    const struct image *oldest = NULL;
    MAP_FOR_EACH (entry, &images->by_pid) {
        const struct image *image = image_of(entry);
        if ((!oldest || image->process < oldest->process) &&
            waitid(P_PID, (id_t)image->pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0)
            oldest = image;
    }
    return oldest ? oldest->pid : 0;
}

bool images_are_left(const struct images *images)
{
    return images->by_process.count || images->spawns.pending.count;
}

struct images_tally images_tally(const struct images *images)
{
    struct images_tally tally = images->tally;
    tally.alive = images->by_process.count;
    return tally;
}

pid_t images_entry(const struct images *images, uint32_t process)
{
    const struct image *image = map_get_pointer(&images->by_process, process);
    return image ? image->entry : 0;
}

pid_t images_some_pid(const struct images *images)
{
    const struct map_entry *entry = map_next(&images->by_pid, NULL);
    return entry ? image_of(entry)->pid : 0;
}

void images_describe(struct images *images, void (*visit)(void *context, const struct event *event),
                     void *context)
{
    MAP_FOR_EACH (entry, &images->by_process)
        describe(image_of(entry), ORIGIN_LATE, visit, context);
}

uint64_t images_sample(struct images *images, uint64_t now)
{
    return sources_poll_all(&images->sources, now);
}

void images_pause(struct images *images)
{
    MAP_FOR_EACH (entry, &images->by_process)
        sources_stop(&image_of(entry)->watched);
    sources_close(&images->sources);
}

void images_resume(struct images *images)
{
    sources_open(&images->sources, &images->setting);
    forget_mappings(images);
    MAP_FOR_EACH (entry, &images->by_process)
        announce(image_of(entry), ORIGIN_LATE);
}
