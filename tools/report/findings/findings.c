#include <string.h>

#include "tools/model/ordering.h"
#include "tools/model/threads/explanations.h"
#include "tools/report/findings/merge.h"

#define needs_heap heap_results_attach

static void needs_locks(struct analysis *analysis)
{
    explain_holds(analysis->model);
}

static void needs_threads(struct analysis *analysis)
{
    model_attach(analysis->model, &threads_part);
}

#define ROW(name, subject, section, attach, ...) \
    {#name, subject, section, .needs = attach, .find = find_##name, __VA_ARGS__},
static const struct finding_kind kinds[] = {FINDING_KINDS(ROW)};

void findings_attach(struct analysis *analysis)
{
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        if (kinds[index].needs)
            kinds[index].needs(analysis);
}

void finding_add(struct inquiry *inquiry, const struct finding *finding)
{
    static const double half_way_share = 0.59; // So that a small share ranks as its percentage.
    const struct heap_summary *heap = inquiry->heap;
    uint64_t peak = heap->pools.count ? heap->pools.items[0].figures.peak_bytes : 0;
    double share = share_of_run(inquiry, finding->cost_ns) +
                   (double)finding->cost_bytes / (double)(finding->of_bytes ?: GREATER(peak, 1));
    const double *ranks = inquiry->kind->ranks;
    struct finding *added = ARRAY_ADD(&inquiry->findings.list);
    *added = *finding;
    added->kind = inquiry->kind;
    if (finding->lock && strcmp(finding->lock, "GIL") == 0)
        added->remedy = "Only one thread runs Python at a time. Move this work into other "
                        "processes, or into C code that releases the GIL.";
    added->rank = ranks[0] + (ranks[1] - ranks[0]) * share / (share + half_way_share);
    inquiry->found++;
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *first = a, *second = b;
    return COMPARE(second->rank, first->rank) ?: strcmp(first->text, second->text);
}

struct findings findings_create(struct analysis *analysis, const struct lock_rows *locks)
{
    struct inquiry inquiry = {
        .analysis = analysis,
        .heap = heap_results(analysis),
        .locks = locks,
        .stalls = stall_sums_create(locks),
        .duration_ns = GREATER(analysis->to - analysis->from, 1),
    };
    for (inquiry.kind = kinds; inquiry.kind < kinds + COUNT_OF(kinds); inquiry.kind++) {
        inquiry.found = 0;
        inquiry.kind->find(&inquiry);
    }
    ARRAY_FREE(&inquiry.stalls);
    ARRAY_SORT(&inquiry.findings.list, compare_findings);
    findings_merge(&inquiry);
    ARRAY_SORT(&inquiry.findings.list, compare_findings);
    return inquiry.findings;
}

void finding_free(struct finding *finding)
{
    free(finding->text);
    free(finding->evidence);
    finding->text = finding->evidence = NULL;
}

void findings_free(struct findings *findings)
{
    ARRAY_FOR_EACH (finding, &findings->list)
        finding_free(finding);
    ARRAY_FREE(&findings->list);
}
