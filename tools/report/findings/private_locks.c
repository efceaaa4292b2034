#include "tools/report/findings/private_locks.h"

#include <fnmatch.h>

#include "tools/model/threads/threads.h"
#include "tools/report/findings/lock_holders.h"
#include "tools/report/threads/places.h"
#include "tools/text/message.h"
#include "tools/text/units.h"

enum { LEAST_SIGHTINGS = 10 };

// A lock is known by any of the C library's functions around the wait. The last row takes the rest.
static const struct private_lock {
    const char *functions, *name, *remedy;
} private_locks[] = {
    {"*@(tz_convert|tzset|localtime|gmtime|mktime|ctime|strftime)*", "the time zone",
     "Convert each second once and keep the result for each thread, or work in UTC with plain "
     "arithmetic."},
    {"*@(malloc|calloc|realloc|free|memalign|arena_get|reused_arena)*", "a malloc arena",
     "Allow more arenas (MALLOC_ARENA_MAX), free blocks on the thread that allocated them, or use "
     "an allocator with larger caches for each thread."},
    {"*@(_IO_|printf|fwrite|puts|putc|getc|fread|fflush|flockfile)*", "a stdio stream",
     "Format into a buffer of the thread's own and write it whole, or leave the stream to one "
     "thread."},
    {"*@(_dl_|dl_iterate_phdr|dlopen|dlsym|dladdr|dlclose)*", "the loader",
     "Look symbols up once, and keep dlopen, backtraces and exceptions off the hot path."},
    {"*rand*", "rand and random", "Give each thread a generator of its own, as with random_r."},
    {"*syslog*", "syslog", "Log less, or leave logging to one thread."},
    {"*", "one of its functions",
     "Call it less often, keep its result, or use a variant that shares no state."},
};

struct contention {
    struct activity_counts total;
    const struct activity_site *heaviest;
};

static bool has_function(const struct symbol_stack *stack, const char *pattern)
{
    for (size_t i = 0, own = stack_first_own(stack); i < own; i++)
        if (fnmatch(pattern, stack->frames.items[i]->label, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

// The loader's are ordinary mutexes, which it takes without passing the hooks.
static const struct private_lock *lock_at(const struct symbol_stack *stack)
{
    bool is_private = has_function(stack, "*lll_lock_wa@(it|ke)_private") ||
                      (has_function(stack, "*lll_lock_wa@(it|ke)") && has_function(stack, "*dl*"));
    const struct private_lock *lock = private_locks;
    while (is_private && !has_function(stack, lock->functions))
        lock++;
    return is_private ? lock : NULL;
}

// A waiter that finds the lock free again in the kernel never sleeps, so the cost is often CPU.
static uint64_t cost_of(const struct activity_counts *counts)
{
    return counts->time.cpu_ns + counts->time.off_cpu_ns;
}

static void judge(struct inquiry *inquiry, const struct private_lock *lock,
                  const struct contention *contention)
{
    const struct activity_counts *total = &contention->total;
    if (total->samples + total->sleeps < LEAST_SIGHTINGS || cost_of(total) < LEAST_WAIT_NS ||
        share_of_run(inquiry, cost_of(total)) < least_hot_share)
        return;
    char *place = place_text(inquiry->analysis, contention->heaviest->place);
    finding_add(
        inquiry,
        &(struct finding){
            .text =
                string_format("Threads queue on the C library's own lock of %s, in %s, and lost "
                              "about %s to it in a run of %s.",
                              lock->name, place, human_time(cost_of(total)).text,
                              human_time(inquiry->duration_ns).text),
            .evidence = string_format("%s samples found a thread waiting for this lock or waking a "
                                      "waiter: %s asleep, and %s on a CPU.",
                                      human_count(total->samples + total->sleeps).text,
                                      human_time(total->time.off_cpu_ns).text,
                                      human_time(total->time.cpu_ns).text),
            .remedy = lock->remedy,
            .stack = contention->heaviest->place.stack,
            .cost_ns = cost_of(total),
        });
    free(place);
}

void find_hot_private_locks(struct inquiry *inquiry)
{
    const struct threads *threads = model_part(inquiry->analysis->model, PART_THREADS);
    struct contention contentions[COUNT_OF(private_locks)] = {0};
    ARRAY_FOR_EACH (site, &threads->all.sites) {
        const struct private_lock *lock =
            lock_at(stack_resolve(inquiry->analysis, site->place.stack));
        if (!lock || !finding_passes_match(inquiry, site->place.stack))
            continue;
        struct contention *contention = &contentions[lock - private_locks];
        activity_counts_add(&contention->total, &site->counts);
        if (!contention->heaviest ||
            cost_of(&site->counts) > cost_of(&contention->heaviest->counts))
            contention->heaviest = site;
    }
    for (size_t i = 0; i < COUNT_OF(private_locks); i++)
        judge(inquiry, &private_locks[i], &contentions[i]);
}

bool private_lock_is_hot(struct inquiry *inquiry, uint32_t stack)
{
    const struct private_lock *lock = lock_at(stack_resolve(inquiry->analysis, stack));
    ARRAY_FOR_EACH (finding, &inquiry->findings.list)
        if (lock && finding->remedy == lock->remedy)
            return true;
    return false;
}
