#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli/framework/command.h"
#include "tools/cli/live/screen.h"
#include "tools/cli/recording_options.h"
#include "tools/collect/attach/attach.h"
#include "tools/collect/clock.h"
#include "tools/report/metrics/metrics.h"
#include "tools/report/top/page.h"
#include "tools/text/escape.h"
#include "tools/text/terminal.h"

#define PATIENCE_FOR_HISTORY (700 * MILLISECOND)

enum { PRINTED_LINES = 48, MIN_INTERVAL_NS = 200000000 };

static uint64_t interval_ns = 1000000000;
static bool once, whole;
static const struct metric *metric;

static const char *set_metric(const char *name)
{
    metric = metric_named(name);
    return metric ? NULL : "no such metric; 'holdup flame --help' lists them";
}

static void attach_parts(struct analysis *analysis)
{
    top_attach(analysis);
    analysis->options.metric = metric;
    if (metric)
        metric_attach(metric, analysis);
}

static const struct command_option options[] = {
    {"interval", .letter = 'd', .time = &interval_ns,
     .help = "The time between two screens, over which rates are taken"},
    {"metric", .value = "NAME", .parse = set_metric,
     .help = "Show the stacks with the most of this metric, in place of the heap's growth"},
    {"once", .flag = &once, .help = "Print one screen, as without a terminal"},
    {"whole", .flag = &whole, .help = "Show nothing until the past of a long recording is read"},
    {0},
};

// Rates need two readings, so this takes one interval.
static bool is_ready_to_print(const struct watch *watch)
{
    return watch->shown.updates >= 2 && (!watch_stands_in(watch, &(unsigned){0}) ||
                                         clock_now() >= watch->opened_ns + PATIENCE_FOR_HISTORY);
}

static void print_one_screen(struct watch *watch, bool unicode)
{
    struct watch_source *shown = &watch->shown;
    while (shown->follower.feed && !is_ready_to_print(watch)) {
        watch_read(watch, -1);
        watch_update(watch);
    }
    if (!shown->updates)
        message_fail("the recording of process %d ended before there was anything to show",
                     watch->pid);
    top_page page = {0};
    struct top_view view = {terminal_width(stdout), PRINTED_LINES, .unicode = unicode};
    view.stands_in = watch_stands_in(watch, &view.percent_read);
    top_page_overview(&page, shown->follower.analysis, &shown->figures, &view);
    ARRAY_FOR_EACH (line, &page) {
        escape_terminal(stdout, text_of(line->text));
        putchar('\n');
    }
    top_page_free(&page);
    if (!shown->follower.feed)
        message_print("%s", shown->follower.is_broken
                                ? "the collector is gone; these are its last figures"
                                : "the recording has ended");
    else if (view.stands_in)
        message_print("this screen lacks the recording's past; --whole waits for it");
}

static int run(const struct invocation *call)
{
    pid_t pid = recording_options_pid(call->operands[0]);
    if (interval_ns < MIN_INTERVAL_NS)
        message_fail("--interval must be at least 200ms, the pace at which figures arrive");
    setlocale(LC_CTYPE, "");
    bool unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    bool interactive = !once && isatty(STDIN_FILENO) && terminal_is_capable(stdout);
    struct watch watch = {pid, interval_ns, attach_parts, .may_stand_in = !whole};
    struct collect_options outside = recording_options_get(MODE_LIGHT);
    attach_for_viewer(&outside, pid);
    watch_open(&watch);
    if (!interactive || !screen_run(&watch, unicode))
        print_one_screen(&watch, unicode);
    watch_close(&watch);
    return 0;
}

COMMAND(.name = "top", .group = GROUP_RECORDING, .operands = "PID", .run = run, .options = options,
        .summary = "Watch the memory, the waits and the threads of a running process",
        .description =
            "Shows the resident size, the heap's top and fastest-growing sites, the contended "
            "locks with their holders, the threads, and who waits for whom just now. A process in "
            "standby is recorded for as long as the view is open. One that holdup is not recording "
            "is watched from outside, without its heap. Without a terminal it prints one "
            "screen.\n\n"
            "The arrows select a row and Tab a panel. Enter opens the row's stacks, s sorts by the "
            "next column, p pauses, w writes a snapshot and q quits.",
        .examples = {{"holdup top $(pidof redis-server)", "Watch a service"},
                     {"holdup top 1234 --interval 10s > top.txt",
                      "Save one screen, with rates over ten seconds"}})
