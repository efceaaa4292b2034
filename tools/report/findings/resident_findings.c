#include "tools/report/findings/resident_findings.h"

#include <stdlib.h>

#include "runtime/shared/base/memory.h"

void resident_judge_each(struct inquiry *inquiry, resident_judge *judge)
{
    const struct model *model = inquiry->analysis->model;
    struct resident_history *history = memory_zeroed(1, sizeof *history);
    ARRAY_FOR_EACH (process, &model->processes)
        if (finding_has_room(inquiry) && resident_explain(model, inquiry->heap, *process, history))
            judge(inquiry, *process, history);
    free(history);
}
