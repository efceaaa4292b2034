#include "tools/collect/attach/habits.h"

#include <string.h>
#include <unistd.h>

#include "tools/collect/attach/interruption.h"
#include "tools/collect/attach/safe_point.h"
#include "tools/collect/process/procfs.h"

#if defined(__x86_64__)
enum { NOT_WATCHED, NO_WRITER, WRITER };

void habits_free(struct habits *habits)
{
    map_free(&habits->writers);
    map_free(&habits->forkers);
}

bool habits_allow_stop(struct habits *habits, pid_t entry)
{
    uint64_t habit = map_get(&habits->writers, (uint64_t)entry);
    for (unsigned watched = 0;; watched += DIVISIBLE_POLL_US, usleep(DIVISIBLE_POLL_US)) {
        struct task_sleep sleep;
        enum task_state state = task_look(entry, &sleep);
        if (interruption_divides(entry, &sleep)) {
            map_put(&habits->writers, (uint64_t)entry, WRITER);
            return false;
        }
        if (state != TASK_AWAKE)
            return state == TASK_ASLEEP && safe_point_may_sleep_in(sleep.number);
        if (habit != NOT_WATCHED)
            return habit == NO_WRITER;
        if (watched >= DIVISIBLE_WATCH_US)
            map_put(&habits->writers, (uint64_t)entry, habit = NO_WRITER);
    }
}

struct search {
    struct habits *habits;
    char *program;
    pid_t thread;
};

// A child that has ended has no program, and may have had any.
static void note_child(void *context, pid_t entry)
{
    struct search *search = context;
    char *program = procfs_executable(entry);
    if (!*program || strcmp(program, search->program) == 0)
        map_put(&search->habits->forkers, (uint64_t)search->thread, true);
    free(program);
}

static void search_thread(void *context, pid_t entry)
{
    struct search *search = context;
    search->thread = entry;
    if (!map_get(&search->habits->forkers, (uint64_t)entry))
        procfs_list_children(entry, note_child, search);
}

void habits_find_forkers(struct habits *habits, pid_t process_entry)
{
    struct search search = {.habits = habits, .program = procfs_executable(process_entry)};
    procfs_list(process_entry, search_thread, &search);
    free(search.program);
}

bool habits_allow_loading(const struct habits *habits, pid_t entry)
{
    return !habits->forkers.count || map_get(&habits->forkers, (uint64_t)entry);
}
#endif
