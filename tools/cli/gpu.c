// holdup gpu: the GPU contexts and spans that a program supplied.
#include "tools/cli/framework/command.h"
#include "tools/report/annotations/gpu_tables.h"

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    const struct gpu *gpu = model_attach(analysis->model, &gpu_part);
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    gpu_tables_print(report, gpu);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "gpu", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "The GPU spans that the program supplied",
        .description =
            "Shows how busy each GPU context was and how its clock drifted, then the "
            "count, total time and percentiles of its spans by name. CSV lists the spans.\n\n"
            "--match chooses spans by name, and --zone those that were handed in from inside that "
            "zone.",
        .formats = "text|json|csv", .sort_by = {gpu_span_columns},
        .examples = {{"holdup gpu game.holdup", "See where the GPU's time went"},
                     {"holdup gpu game.holdup --sort p99_ns", "Find the passes with outliers"}})
