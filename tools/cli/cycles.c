// holdup cycles: each frame as a bar in the terminal.
#include "tools/cli/frame_budget.h"
#include "tools/cli/framework/command.h"
#include "tools/report/frames/cycles_print.h"
#include "tools/report/repeatable.h"

static struct cycle_settings settings = {.count = 20, .budget_ns = FRAMES_DEFAULT_BUDGET_NS};

static const struct command_option options[] = {
    {"set", .text = &settings.set, .value = "NAME", .help = "Show this set of frames"},
    FRAME_BUDGET_OPTION(&settings.budget_ns),
    {"count", 'n', .count = &settings.count,
     .help = "How many frames to show, as with --top (default 20; 0 for all)"},
    {"order", .choice = &settings.order, .choices = CYCLE_ORDER_NAMES,
     .help = "Show the slowest frames, or the first"},
    {"min-duration", .time = &settings.least_ns, .help = "Leave out frames that are shorter"},
    {"resolution", .time = &settings.resolution_ns,
     .help = "The time of one cell (default: what fits the terminal)"},
    {"max-cells", .count = &settings.max_cells,
     .help = "Cut a bar after this many cells (default: what fits the terminal)"},
    {0},
};

static int run(const struct invocation *call)
{
    if (settings.max_cells > CYCLES_MAX_CELLS)
        message_fail("--max-cells must be at most %d", CYCLES_MAX_CELLS);
    if (call->options->has_top)
        settings.count = call->options->top;
    struct cycles cycles = {.settings = settings};
    struct analysis *analysis = analysis_open_repeatable(call->operands[0], call->options);
    cycles_choose(&cycles, analysis);
    analysis_close(analysis);

    analysis = analysis_open(call->operands[0], call->options);
    struct report *report = report_begin(analysis);
    cycles_scale(&cycles, cycles_bar_columns(report, &cycles));
    cycles_fill(&cycles, analysis);
    cycles_print(report, &cycles);
    int status = report_end(report);
    cycles_free(&cycles);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "cycles", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "Each frame as a bar, coloured by its zones",
        .description =
            "Draws frames as bars, with a cell for each slice of time. A cell has the colour of "
            "the innermost zone, or a letter where there is no colour; lock waits stand apart as "
            "'#'. A line marks each multiple of the budget, a second lane counts the other "
            "threads that were busy, and a legend gives the mean time of each zone.\n\n"
            "--zone keeps the frames in which that zone ran, and draws only it and those nested in "
            "it. --match chooses among the sets.",
        .options = options, .formats = "text|json|csv",
        .examples = {{"holdup cycles game.holdup --min-duration 17ms", "Show the dropped frames"},
                     {"holdup cycles game.holdup --order first -t 5s- --resolution 200us",
                      "Look closely at the frames after five seconds"}})
