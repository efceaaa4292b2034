// holdup histogram: how durations, or the times between events, are spread.
#include "tools/cli/framework/command.h"
#include "tools/report/histogram/histogram_print.h"
#include "tools/report/repeatable.h"

static const char *mark, *message;
static bool between;
static unsigned scale = SCALE_BOTH;
static uint64_t bins = 16;

static const struct command_option options[] = {
    {"between", .flag = &between, .help = "Measure from one start of the zone to the next"},
    {"mark", .text = &mark, .value = "SET",
     .help = "Measure between the marks of a set of frames; 'default' is the unnamed one"},
    {"message", .text = &message, .value = "TEXT",
     .help = "Measure between the messages that contain this text"},
    {"scale", .choice = &scale, .choices = HISTOGRAM_SCALE_NAMES,
     .help = "How the bins are spaced"},
    {"bins", .count = &bins, .help = "The most bins on each scale (default 16)"},
    {0},
};

static enum histogram_subject subject_of_options(void)
{
    if (mark)
        return BETWEEN_MARKS;
    if (message)
        return BETWEEN_MESSAGES;
    return between ? BETWEEN_ZONES : ZONE_DURATIONS;
}

static int run(const struct invocation *call)
{
    if (mark && message)
        message_fail("give either --mark or --message");
    if (bins < 1 || bins > HISTOGRAM_MAX_BINS)
        message_fail("--bins must be from 1 to %d", HISTOGRAM_MAX_BINS);
    const char *path = call->operands[0];
    struct histogram histogram = {subject_of_options(), .name = mark ?: message ?: call->options->zone};
    struct analysis *analysis = analysis_open_repeatable(path, call->options);
    char *chosen = NULL;
    if (!histogram.name) {
        chosen = histogram_choose(analysis, &histogram.subject);
        histogram.name = chosen ?: "";
        analysis_close(analysis);
        analysis = analysis_open(path, call->options);
    }
    histogram_measure(&histogram, analysis, scale, bins);
    if (histogram.values.count) {
        analysis_close(analysis);
        analysis = analysis_open(path, call->options);
        histogram_count(&histogram, analysis);
    }

    if (call->options->match && !message && (mark || call->options->zone))
        analysis_warn(analysis, "--match has no effect where --zone or --mark names the subject.");
    struct report *report = report_begin(analysis);
    histogram_print(report, &histogram);
    int status = report_end(report);
    histogram_free(&histogram);
    free(chosen);
    analysis_close(analysis);
    return status;
}

COMMAND(.name = "histogram", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
        .summary = "The spread of a zone's durations, or of the time between events",
        .description =
            "Draws a linear and a logarithmic histogram, with the mean, the median, the least and "
            "the most. It measures the durations of the zone that --zone names, or the time "
            "between consecutive occurrences of that zone, of a frame mark or of a message.\n\n"
            "Where nothing is named, it takes the recurring zone with the most time, among those "
            "that pass --match. With --message, --match narrows the messages.",
        .options = options, .formats = "text|json|csv|svg", .omitted = WITHOUT_TOP,
        .examples = {
            {"holdup histogram app.holdup --zone request", "See how long requests take"},
            {"holdup histogram app.holdup --zone request --between", "See how they arrive"},
            {"holdup histogram game.holdup --mark default -f svg -o frames.svg",
             "Draw the frame times"}})
