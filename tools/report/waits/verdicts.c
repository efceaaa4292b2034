#include "tools/report/waits/verdicts.h"

#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/stack.h"
#include "tools/report/waits/runtimes.h"
#include "tools/symbols/names/wrappers.h"

enum {
    // Unrelated threads share the few calls by which their framework starts them.
    LEAST_SHARED_CALLS = 4,
    // One call more may be only the function that takes the next piece of work.
    CLEARLY_DEEPER = 2,
    // A thread's loop, and its wait for work, lie within fewer of the program's own calls.
    DEEP_CALLS = 7,
    // In stripped C++ or Rust, most frames are the wrappers of a thread's start and of a sleep.
    NAMELESS_FRAMES_PER_CALL = 3,
    LEAST_SWITCHES = 8,
    LEAST_BRIEF_THREADS = 3,
    // Spares the search for what the waker did, where no finding could come of it.
    LEAST_EXPLAINED_NS = 20 * 1000 * 1000,
};

// The program's own frames of a stack, outermost first.
typedef ARRAY(const struct symbol_frame *) own_frames;

struct evidence {
    const struct wait_waker *waker; // The one that ended the most waiting.
    uint64_t blocked_ns, behind_idle_ns;
};

static own_frames own_frames_of(struct analysis *analysis, uint32_t id)
{
    struct symbol_stack stack = {0};
    own_frames own = {0};
    symbols_stack(analysis->symbols, id, &stack);
    for (size_t index = stack.frames.count; index-- > 0;)
        if (!stack.frames.items[index]->wrapper && !stack.frames.items[index]->folded)
            *ARRAY_ADD(&own) = stack.frames.items[index];
    ARRAY_FREE(&stack.frames);
    return own;
}

static size_t shared_calls(const own_frames *a, const own_frames *b)
{
    size_t count = 0;
    while (count < LESSER(a->count, b->count) &&
           a->items[count]->module == b->items[count]->module &&
           a->items[count]->offset == b->items[count]->offset &&
           a->items[count]->line == b->items[count]->line &&
           a->items[count]->label == b->items[count]->label)
        count++;
    return count;
}

// Programs in C++ or Rust load an unwinder, unless they are linked statically.
static bool is_all_in_c(const struct catalog *catalog)
{
    static const char *const unwinders[] = {"libgcc_s*", "libstdc++*", "libc++*"};
    static const char *const c_libraries[] = {"libc.so*", "libc-*"};
    bool is_dynamic = false;
    for (uint32_t id = 1; id <= catalog_counts(catalog).modules; id++) {
        const char *name = basename(catalog_module(catalog, id).path);
        if (matches_any_pattern(name, unwinders, COUNT_OF(unwinders)))
            return false;
        is_dynamic |= matches_any_pattern(name, c_libraries, COUNT_OF(c_libraries));
    }
    return is_dynamic;
}

// Inlined calls do not count, so that a program has one depth with and without its debug files.
static bool is_deep(struct analysis *analysis, uint32_t stack)
{
    own_frames frames = own_frames_of(analysis, stack);
    size_t calls = 0, nameless = 0;
    ARRAY_FOR_EACH (frame, &frames) {
        calls += !(*frame)->inlined && (*frame)->function;
        nameless += !(*frame)->function;
    }
    ARRAY_FREE(&frames);
    bool needs_all = calls + nameless / NAMELESS_FRAMES_PER_CALL < DEEP_CALLS;
    return calls + nameless >= DEEP_CALLS && (!needs_all || is_all_in_c(analysis->catalog)) &&
           !runtime_interprets(analysis, stack);
}

// The function that has a reason to wait or to wake, as against one that only passes that on.
static const char *deciding_function(struct analysis *analysis, uint32_t stack)
{
    static const char *const helpers[] = {"*[Nn]otify*", "*[Ss]ignal*", "*[Bb]roadcast*",
                                          "*[Ww]ake*"};
    own_frames frames = own_frames_of(analysis, stack);
    while (frames.count > 1 &&
           matches_any_pattern(frames.items[frames.count - 1]->label, helpers, COUNT_OF(helpers)))
        frames.count--;
    const char *label = frames.count ? frames.items[frames.count - 1]->label : NULL;
    ARRAY_FREE(&frames);
    return label;
}

// An idle worker may wake its condition too, but not from the code that brings the work; or, where
// jobs make further jobs, not after nearly every wait.
static bool is_pool(struct analysis *analysis, const struct wait_site *site,
                    const struct wait_waker *waker)
{
    const struct wait_counts *counts = &site->counts;
    uint64_t in_vain = counts->retries + counts->timeouts + counts->unfinished;
    if (!waker || !wait_site_takes_turns(site) ||
        counts->returns + counts->returns / 4 + in_vain < counts->count)
        return false;
    const char *release = deciding_function(analysis, site->return_stack);
    return release && release == deciding_function(analysis, waker->stack) &&
           release != deciding_function(analysis, site->stack);
}

// A Python stack has only the user's own calls, so one in common is enough, if the function below
// it both waits and wakes.
static bool is_woken_by_peer(struct analysis *analysis, const struct wait_site *site,
                             const struct wait_waker *waker)
{
    if (!waker)
        return false;
    own_frames own = own_frames_of(analysis, site->stack);
    own_frames other = own_frames_of(analysis, waker->via ? waker->root : waker->stack);
    size_t shared = shared_calls(&own, &other);
    bool is_peer = shared >= LEAST_SHARED_CALLS && own.count > shared + CLEARLY_DEEPER;
    if (own.count && own.items[0]->kind == FRAME_INTERPRETED)
        is_peer = site->counts.switches >= LEAST_SWITCHES && shared &&
                  shared < LESSER(own.count, other.count) &&
                  own.items[shared]->label == other.items[shared]->label;
    ARRAY_FREE(&own);
    ARRAY_FREE(&other);
    return is_peer;
}

// A thread that only sleeps, and waits for no work elsewhere, is a timer.
static bool is_pause(const struct wait_site *site)
{
    bool sleeps =
        site->kind == WAIT_KIND_SLEEP || site->counts.timeout_ns > site->counts.wait_ns / 2;
    return (sleeps && (site->around || !site->counts.firsts)) || wait_site_is_output(site);
}

// A consumer that keeps up with a busy producer is healthy. Here the producer was held back.
static bool is_behind_pause(struct analysis *analysis, const struct waits *waits,
                            const struct wait_site *site, const struct wait_waker *waker)
{
    if (!waker || waker->credit.hold_ns < LEAST_EXPLAINED_NS || !is_deep(analysis, site->stack))
        return false;
    own_frames waking = own_frames_of(analysis, waker->stack);
    size_t least = GREATER(LESSER(waking.count, (size_t)LEAST_SHARED_CALLS + 1), (size_t)2) - 1;
    uint64_t paused_ns = 0;
    ARRAY_FOR_EACH (other, &waits->sites) {
        if (*other == site || !is_pause(*other) || !is_deep(analysis, (*other)->stack))
            continue;
        own_frames pausing = own_frames_of(analysis, (*other)->stack);
        paused_ns += shared_calls(&waking, &pausing) >= least ? (*other)->counts.wait_ns : 0;
        ARRAY_FREE(&pausing);
    }
    ARRAY_FREE(&waking);
    return paused_ns > waker->credit.hold_ns / 2;
}

static uint64_t beginnings_at(const struct wait_site *site)
{
    return site->counts.firsts - site->counts.late_firsts;
}

// A thread begins by waiting for work, and does so nearer to its loop than it waits within work.
static bool is_nested(struct analysis *analysis, const struct wait_site *site)
{
    const struct wait_site *outer = site->around;
    if (!outer || outer->group == site->group || beginnings_at(outer) < beginnings_at(site) ||
        outer->kind == WAIT_KIND_SLEEP || outer->kind == WAIT_KIND_JOIN ||
        outer->kind == WAIT_KIND_BARRIER || outer->kind == WAIT_KIND_SPINLOCK ||
        site->kind == WAIT_KIND_BARRIER || wait_site_takes_turns(outer) ||
        runtime_meaning_of(analysis, outer) == MEANS_LOCK)
        return false;
    own_frames own = own_frames_of(analysis, site->stack);
    own_frames other = own_frames_of(analysis, outer->stack);
    bool begins_there = beginnings_at(outer) && !site->counts.firsts && !outer->counts.sampled_ns;
    bool is_inside = own.count >= other.count + (begins_there ? 0 : CLEARLY_DEEPER);
    ARRAY_FREE(&own);
    ARRAY_FREE(&other);
    return is_inside;
}

static enum wait_sign sign_of_work(struct analysis *analysis, const struct waits *waits,
                                   const struct wait_site *site, const struct wait_waker *waker,
                                   enum runtime_meaning meaning)
{
    const struct wait_counts *counts = &site->counts;
    bool is_woken = counts->timeout_ns <= counts->wait_ns / 2;
    bool has_stacks = meaning != MEANS_OPAQUE && is_woken;
    // A timed wait is mostly a timer, but not between two requests of a client.
    bool serves_client =
        meaning != MEANS_OPAQUE && site->around && wait_site_awaits_clients(site->around);
    if (has_stacks && is_pool(analysis, site, waker))
        return SIGN_POOL;
    if (counts->zone_ns > counts->wait_ns / 2)
        return SIGN_ZONE;
    if ((has_stacks || (is_woken && stack_is_hosted(analysis, site->stack))) &&
        is_woken_by_peer(analysis, site, waker))
        return SIGN_PEER;
    if ((has_stacks || serves_client) && is_nested(analysis, site))
        return SIGN_NESTED;
    if (has_stacks && is_behind_pause(analysis, waits, site, waker))
        return SIGN_BEHIND_PAUSE;
    return counts->holding_ns > counts->wait_ns / 2 ? SIGN_HOLDING : SIGN_NONE;
}

// Samples show no waker, which leaves only where the wait lies.
static enum wait_sign sign_of_sampled(struct analysis *analysis, const struct wait_site *site,
                                      enum runtime_meaning meaning)
{
    if (site->kind == WAIT_KIND_MUTEX)
        return SIGN_UNHOOKED_LOCK;
    if (meaning == MEANS_OPAQUE || site->kind == WAIT_KIND_JOIN)
        return SIGN_NONE;
    if (site->kind != WAIT_KIND_SLEEP && site->counts.zone_ns > site->counts.wait_ns / 2)
        return SIGN_ZONE;
    if (wait_site_awaits_clients(site))
        return SIGN_NONE;
    if (site->kind == WAIT_KIND_SLEEP && is_deep(analysis, site->stack))
        return SIGN_PAUSE;
    if (is_nested(analysis, site))
        return SIGN_NESTED;
    const struct wait_counts *counts = &site->counts;
    if (wait_site_is_output(site) && counts->wait_ns > (analysis->to - analysis->from) / 2)
        return SIGN_OUTPUT;
    bool is_once_each = counts->firsts >= LEAST_BRIEF_THREADS + counts->unfinished &&
                        counts->count <= 2 * counts->firsts;
    return counts->for_server && is_once_each ? SIGN_BACKEND : SIGN_NONE;
}

static enum wait_sign sign_of(struct analysis *analysis, const struct waits *waits,
                              const struct wait_site *site, const struct wait_waker *waker)
{
    if (!lock_group_is_of_objects(site->group) || site->kind == WAIT_KIND_SPINLOCK)
        return SIGN_LOCK;
    enum runtime_meaning meaning = runtime_meaning_of(analysis, site);
    bool is_sampled = site->counts.sampled_ns > site->counts.wait_ns / 2;
    if (meaning == MEANS_LOCK && is_sampled)
        return SIGN_UNHOOKED_LOCK;
    if (meaning == MEANS_LOCK || meaning == MEANS_STALL)
        return meaning == MEANS_LOCK ? SIGN_LOCK : SIGN_RUNTIME;
    if (meaning == MEANS_POOL)
        return SIGN_POOL;
    if (meaning == MEANS_REPLY)
        return site->counts.switches >= LEAST_SWITCHES ? SIGN_REPLY : SIGN_NONE;
    if (meaning == MEANS_IDLE)
        return SIGN_NONE;
    if (is_sampled)
        return sign_of_sampled(analysis, site, meaning);
    bool may_be_lock = site->kind == WAIT_KIND_SEMAPHORE ||
                       (site->kind == WAIT_KIND_FUTEX && meaning != MEANS_CONDITION);
    if (may_be_lock && wait_site_takes_turns(site))
        return SIGN_LOCK;
    return sign_of_work(analysis, waits, site, waker, meaning);
}

static bool is_lock(void *signs, const struct wait_site *site)
{
    return ((const enum wait_sign *)signs)[site->id] == SIGN_LOCK;
}

// Workers that take turns at waiting for work queue for a lock, and are idle all the same.
static void excuse_followers(const struct waits *waits, struct evidence *evidence,
                             enum wait_sign *signs)
{
    ARRAY_FOR_EACH (waker, &waits->wakers) {
        const struct wait_site *via = waker->via;
        bool was_idle = via && !signs[via->id] && !via->counts.sampled_ns &&
                        via->counts.timeout_ns <= via->counts.wait_ns / 2 &&
                        via->kind != WAIT_KIND_JOIN;
        evidence[waker->site->id].blocked_ns += waker->credit.blocked_ns;
        evidence[waker->site->id].behind_idle_ns += was_idle ? waker->credit.blocked_ns : 0;
    }
    ARRAY_FOR_EACH (entry, &waits->sites) {
        const struct wait_site *site = *entry;
        if (evidence[site->id].behind_idle_ns > evidence[site->id].blocked_ns / 2 &&
            signs[site->id] == SIGN_LOCK && site->around)
            signs[site->id] = SIGN_NONE;
    }
}

enum wait_sign *wait_signs_create(struct analysis *analysis, struct locks *locks)
{
    const struct waits *waits = &locks->waits;
    enum wait_sign *signs = memory_zeroed(waits->sites.count + 1, sizeof *signs);
    struct evidence *evidence = memory_zeroed(waits->sites.count + 1, sizeof *evidence);
    ARRAY_FOR_EACH (waker, &waits->wakers) {
        const struct wait_waker **most = &evidence[waker->site->id].waker;
        if (waker->credit.wait_ns > (*most ? (*most)->credit.wait_ns : 0))
            *most = waker;
    }
    ARRAY_FOR_EACH (site, &waits->sites)
        signs[(*site)->id] = sign_of(analysis, waits, *site, evidence[(*site)->id].waker);
    excuse_followers(waits, evidence, signs);
    waits_count_as_locks(locks, is_lock, signs);
    free(evidence);
    return signs;
}

const char *wait_sign_text(enum wait_sign sign)
{
    static const char *const texts[] = {
        [SIGN_LOCK] = "it is a lock",
        [SIGN_RUNTIME] = "that code is known to wait for another's work",
        [SIGN_POOL] = "the waiters take something, and give it back as their waker does",
        [SIGN_REPLY] = "several threads wait for work that they handed over",
        [SIGN_ZONE] = "the waits lie in a zone",
        [SIGN_PEER] = "the waker was deep in the same kind of work",
        [SIGN_NESTED] = "these threads wait for their next piece of work elsewhere",
        [SIGN_UNHOOKED_LOCK] = "it is a lock, though no hook sees its holder",
        [SIGN_PAUSE] = "the sleep lies deep within the thread's work",
        [SIGN_BEHIND_PAUSE] =
            "the wait lies deep within work, and its waker was held back in its own",
        [SIGN_OUTPUT] = "writing takes most of the run",
        [SIGN_BACKEND] =
            "threads that were started for this work wait for a server that they called",
        [SIGN_HOLDING] = "the waiters held a lock that others wanted",
    };
    return texts[sign];
}
