#include "tools/report/findings/merge.h"

#include <math.h>
#include <string.h>

#include "tools/model/threads/threads.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

#define ALSO " Related: "

// A finding this many times smaller than another is a detail of it, and never the main thing.
enum { MINOR_FACTOR = 4, LEAST_BLOCKS_IN_STEP = 100 };
static const double step_tolerance = 0.02;

typedef bool explains_test(struct inquiry *, const struct finding *lead,
                           const struct finding *other);

static bool is_a(const struct finding *finding, const char *kind)
{
    return strcmp(finding->kind->name, kind) == 0;
}

static bool have_one_caller(struct inquiry *inquiry, uint32_t stack, uint32_t other)
{
    return stack && other &&
           strcmp(stack_site(inquiry->analysis, stack), stack_site(inquiry->analysis, other)) == 0;
}

// A holder or a waker lacked a CPU. That is the news only if the waiting behind it compares with
// that for CPUs.
static bool shares_lack_of_cpus(struct inquiry *inquiry, const struct finding *lead,
                                const struct finding *other)
{
    const struct threads *threads = model_part(inquiry->analysis->model, PART_THREADS);
    uint64_t notable_ns = threads->all.total.time.run_queue_ns / MINOR_FACTOR;
    if (is_a(lead, "cpu_starvation"))
        return other->cause == CAUSE_PREEMPTION && other->cost_ns < notable_ns;
    return is_a(other, "cpu_starvation") && lead->cause == CAUSE_PREEMPTION &&
           lead->cost_ns >= notable_ns;
}

// The other is the very wait in which the lead's holder or waker spent the time.
static bool waits_behind(struct inquiry *inquiry, const struct finding *lead,
                         const struct finding *other)
{
    return is_a(other, "stall") && other->cost_ns / MINOR_FACTOR <= lead->cost_ns &&
           have_one_caller(inquiry, lead->meanwhile, other->stack);
}

static bool has_same_root(struct inquiry *inquiry, const struct finding *lead,
                          const struct finding *other)
{
    (void)inquiry;
    return lead->root && lead->root == other->root &&
           (lead->is_downstream == other->is_downstream ? lead->cost_ns >= other->cost_ns
                                                        : other->is_downstream);
}

// The queue that a long hold leaves behind takes a while to drain.
static bool leaves_convoy(struct inquiry *inquiry, const struct finding *lead,
                          const struct finding *other)
{
    return is_a(lead, "long_hold") && is_a(other, "hot_lock") && lead->lock == other->lock &&
           lead->cost_ns >= other->cost_ns && have_one_caller(inquiry, lead->stack, other->stack);
}

// Each entry of a table takes several blocks, such as a key, a value and a node.
static bool grows_in_step(struct inquiry *inquiry, const struct finding *lead,
                          const struct finding *other)
{
    (void)inquiry;
    double fewer = (double)LESSER(lead->blocks, other->blocks);
    if (!is_a(lead, "steady_growth") || other->kind != lead->kind || fewer < LEAST_BLOCKS_IN_STEP ||
        other->cost_bytes > lead->cost_bytes / MINOR_FACTOR)
        return false;
    double ratio = (double)GREATER(lead->blocks, other->blocks) / fewer;
    return ratio <= MINOR_FACTOR && fabs(ratio - round(ratio)) <= step_tolerance;
}

static bool is_its_growth(struct inquiry *inquiry, const struct finding *lead,
                          const struct finding *other)
{
    bool leaks =
        is_a(lead, "thread_leak") || (is_a(lead, "leak") && other->blocks / 2 <= lead->blocks);
    return leaks && is_a(other, "steady_growth") &&
           have_one_caller(inquiry, lead->stack, other->stack);
}

static bool explains(struct inquiry *inquiry, const struct finding *lead,
                     const struct finding *other)
{
    static explains_test *const tests[] = {shares_lack_of_cpus, waits_behind,  has_same_root,
                                           leaves_convoy,       grows_in_step, is_its_growth};
    for (size_t index = 0; index < COUNT_OF(tests); index++)
        if (tests[index](inquiry, lead, other))
            return true;
    return false;
}

// Leaves the other without a text.
static void absorb(struct finding *lead, struct finding *other)
{
    string_append(&lead->evidence, ALSO "%s", other->text);
    const char *quoted = strstr(other->evidence, ALSO);
    if (quoted)
        string_append(&lead->evidence, "%s", quoted);
    lead->rank = fmax(lead->rank, other->rank);
    finding_free(other);
}

void findings_merge(struct inquiry *inquiry)
{
    ARRAY_FOR_EACH (lead, &inquiry->findings.list)
        ARRAY_FOR_EACH (other, &inquiry->findings.list)
            if (other != lead && lead->text && other->text && explains(inquiry, lead, other))
                absorb(lead, other);
    struct finding *items = inquiry->findings.list.items;
    size_t kept = 0;
    ARRAY_FOR_EACH (finding, &inquiry->findings.list) {
        size_t told = 0;
        for (size_t index = 0; finding->kind->spare && index < kept; index++)
            told += items[index].kind == finding->kind;
        if (finding->text && (!finding->kind->spare || told < finding->kind->most))
            items[kept++] = *finding;
        else
            finding_free(finding);
    }
    inquiry->findings.list.count = kept;
}
