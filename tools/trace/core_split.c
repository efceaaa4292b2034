#include "tools/trace/core_split.h"

#include "runtime/shared/wire/clock.h"

enum { TOLERATED_LOSS_NS = 10 * 1000 * 1000 };

static int64_t idle_ns(void)
{
    return (int64_t)clock_ns(CLOCK_MONOTONIC) - (int64_t)clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

bool core_split_prepare(struct core_split *split)
{
    return sched_getaffinity(0, sizeof split->cores, &split->cores) == 0 &&
           CPU_COUNT(&split->cores) > 1;
}

void core_split_begin(struct core_split *split, pthread_t other)
{
    cpu_set_t halves[2] = {0};
    for (size_t core = 0, taken = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &split->cores))
            CPU_SET(core, &halves[taken++ % 2]);
    size_t own = CPU_ISSET((size_t)sched_getcpu(), &halves[1]);
    pthread_setaffinity_np(other, sizeof *halves, &halves[!own]);
    sched_setaffinity(0, sizeof *halves, &halves[own]);
    split->idle_ns = idle_ns();
}

bool core_split_pays(const struct core_split *split)
{
    return idle_ns() - split->idle_ns < TOLERATED_LOSS_NS;
}

void core_split_end(const struct core_split *split)
{
    sched_setaffinity(0, sizeof split->cores, &split->cores);
}
