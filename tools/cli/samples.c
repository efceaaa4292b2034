// holdup samples: the stack samples and hardware samples that a program supplied.
#include "tools/cli/framework/command.h"
#include "tools/report/annotations/sample_tables.h"

static const char *only_kind;

static int run(const struct invocation *call)
{
    struct analysis *analysis = analysis_open(call->operands[0], call->options);
    const sample_kind_list *kinds = samples_kinds(model_attach(analysis->model, &samples_part));
    analysis_run(analysis);
    struct report *report = report_begin(analysis);
    sample_tables_print(report, kinds, only_kind);
    int status = report_end(report);
    analysis_close(analysis);
    return status;
}

static const struct command_option options[] = {
    {"kind", .text = &only_kind, .value = "NAME",
     .help = "Show one kind of sample, or one counter"},
    {0},
};

COMMAND(.name = "samples", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "The stack samples that the program supplied",
        .description = "Sums up the stack samples and hardware samples that the program handed to "
                       "holdup, for each kind apart: by function, with self and total weight, and "
                       "by whole stack. CSV lists the functions.",
        .options = options, .formats = "text|json|csv", .sort_by = {sample_function_columns},
        .examples = {{"holdup samples app.holdup", "See where each kind of sample was taken"},
                     {"holdup samples app.holdup --kind cpu --sort total_weight",
                      "Rank functions with what they call"}})
