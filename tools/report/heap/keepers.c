#include "tools/report/heap/keepers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/report/heap/results.h"
#include "tools/report/output/json.h"
#include "tools/report/stack.h"
#include "tools/text/message.h"

static const struct keeper *keeper_of(struct analysis *analysis, uint32_t stack)
{
    const struct leak_site *site = stack ? leaks_find(heap_leaks(analysis), stack) : NULL;
    return site && site->keeper.bytes ? &site->keeper : NULL;
}

static char *describe_global(struct analysis *analysis, const struct keeper *keeper)
{
    uint64_t within;
    const char *name = symbols_variable(analysis->symbols, keeper->module, keeper->place, &within);
    const char *path = catalog_module(analysis->catalog, keeper->module).path;
    return name ? string_format("the global %s", name)
                : string_format("a global at %s+0x%" PRIx64, basename(path ?: "?"), keeper->place);
}

static char *describe_root(struct analysis *analysis, const struct keeper *keeper)
{
    if (keeper->kind == ROOT_GLOBAL)
        return describe_global(analysis, keeper);
    if (keeper->kind == ROOT_MAPPING)
        return string_format("a mapping from %s", stack_site(analysis, keeper->origin));
    if (keeper->kind == ROOT_REGISTER)
        return string_format("a register of thread %" PRIu64, keeper->place);
    if (keeper->kind == ROOT_STACK && keeper->place)
        return string_format("the stack or thread-local storage of thread %" PRIu64, keeper->place);
    return string_format(keeper->kind == ROOT_STACK
                             ? "what is left of an ended thread"
                             : "thread-local storage, or other memory whose origin was not seen");
}

char *keepers_sentence(struct analysis *analysis, uint32_t stack)
{
    const struct keeper *keeper = keeper_of(analysis, stack);
    char *sentence = keeper ? describe_root(analysis, keeper) : NULL;
    for (uint32_t step = 0; keeper && step < keeper->step_count; step++) {
        char *longer = string_format("%s, %s %s", sentence, step ? "then" : "through blocks from",
                                     stack_site(analysis, keeper->steps[step]));
        free(sentence);
        sentence = longer;
    }
    return sentence;
}

static void add_text(struct json *json, char *text)
{
    json_string(json, NULL, text);
    free(text);
}

void keepers_print(struct report *report, uint32_t stack)
{
    struct analysis *analysis = report->analysis;
    const struct keeper *keeper = keeper_of(analysis, stack);
    if (report->json && heap_leaks(analysis)->totals.checks) {
        json_begin_array(report->json, "kept_by");
        if (keeper)
            add_text(report->json, describe_root(analysis, keeper));
        for (uint32_t step = 0; keeper && step < keeper->step_count; step++)
            add_text(report->json,
                     string_format("blocks from %s", stack_site(analysis, keeper->steps[step])));
        json_end_array(report->json);
    } else if (keeper) {
        char *sentence = keepers_sentence(analysis, stack);
        report_paragraph(report, 4, STYLE_DIM, "kept by %s", sentence);
        free(sentence);
    }
}
