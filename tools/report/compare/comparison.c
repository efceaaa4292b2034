#include "tools/report/compare/comparison.h"

#include <math.h>
#include <string.h>

#include "tools/model/ordering.h"
#include "tools/report/compare/measures.h"

static const char *verdict_of(const struct change *change)
{
    if (!change->significant)
        return change->change ? "noise" : "same";
    if (change->change > 0)
        return change->old ? "grew" : "new";
    return change->new ? "shrank" : "gone";
}

// One of the measures may be NULL.
static void add_change(struct comparison *comparison, const struct measure *old,
                       const struct measure *new)
{
    const struct measure *known = new ?: old;
    if (!(old && new) && !profile_would_have(old ? comparison->new : comparison->old, known))
        return;
    struct change change = {
        .subject = profile_subjects[known->subject].one,
        .name = known->name,
        .metric = known->metric,
        .old = old ? old->value : 0,
        .new = new ? new->value : 0,
        .type = known->type,
        .variance = (old ? old->variance : 0) + (new ? new->variance : 0),
        .analysis = new ? comparison->new->analysis : comparison->old->analysis,
        .stack = known->stack,
    };
    uint64_t greater = GREATER(change.old, change.new);
    uint64_t distance = LESSER(greater - LESSER(change.old, change.new), (uint64_t)INT64_MAX);
    change.change = change.new < change.old ? -(int64_t)distance : (int64_t)distance;
    change.relative = change.old ? (double)change.change / (double)change.old : NAN;
    change.noise = measure_noise(change.type, greater, change.variance);
    change.significant = distance > change.noise;
    change.verdict = verdict_of(&change);
    *ARRAY_ADD(&comparison->changes[known->subject]) = change;
}

static int compare_changes(const void *first, const void *second)
{
    const struct change *a = first, *b = second;
    return b->significant - a->significant
               ?: COMPARE(b->weight, a->weight)
               ?: strcmp(a->name, b->name) ?: strcmp(a->metric, b->metric);
}

static void weigh(change_list *changes)
{
    KEYED(double) sums = {0};
    ARRAY_FOR_EACH (change, changes)
        *KEYED_GET(&sums, (uintptr_t)change->type) += (double)GREATER(change->old, change->new);
    ARRAY_FOR_EACH (change, changes)
        change->weight =
            fabs((double)change->change) / fmax(*KEYED_GET(&sums, (uintptr_t)change->type), 1);
    KEYED_FREE(&sums);
}

struct comparison comparison_create(const struct profile *old, const struct profile *new)
{
    struct comparison comparison = {.old = old, .new = new};
    ARRAY_FOR_EACH (measure, &new->measures)
        add_change(&comparison, profile_find(old, measure->subject, measure->name, measure->metric),
                   measure);
    ARRAY_FOR_EACH (measure, &old->measures)
        if (!profile_find(new, measure->subject, measure->name, measure->metric))
            add_change(&comparison, measure, NULL);
    for (unsigned subject = 0; subject < PROFILE_SUBJECTS; subject++) {
        weigh(&comparison.changes[subject]);
        if (subject != PROFILE_TOTALS)
            ARRAY_SORT(&comparison.changes[subject], compare_changes);
    }
    return comparison;
}

void comparison_free(struct comparison *comparison)
{
    for (unsigned subject = 0; subject < PROFILE_SUBJECTS; subject++)
        ARRAY_FREE(&comparison->changes[subject]);
}
