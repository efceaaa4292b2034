#include "tools/collect/launch/headline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "tools/text/message.h"
#include "tools/text/units.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%="

static char *quote_for_shell(const char *word)
{
    if (!word[strspn(word, PLAIN_CHARACTERS)])
        return string_format("%s%s", word[0] == '-' ? "./" : "", word);
    struct buffer quoted = {0};
    buffer_append(&quoted, "'", 1);
    for (; *word; word++)
        buffer_append(&quoted, *word == '\'' ? "'\"'\"'" : word, *word == '\'' ? 5 : 1);
    buffer_append(&quoted, "'", 2);
    return (char *)quoted.bytes;
}

void headline_print_next(const char *path)
{
    char *quoted = quote_for_shell(path);
    message_print("next: holdup summary %s", quoted);
    free(quoted);
}

void headline_print_control(const struct collect_options *options, pid_t pid)
{
    if (options->quiet)
        return;
    if (options->drain.standby)
        message_print("in standby; to record, run: holdup start %d", (int)pid);
    else if (options->flight_bytes)
        message_print("keeping the last %s of events; to see them, run: holdup snapshot %d",
                      human_bytes(options->flight_bytes).text, (int)pid);
}

static void print_heap(const struct drain_totals *totals, bool is_light)
{
    if (is_light)
        message_print("  heap   %s sampled allocation%s", human_count(totals->allocations).text,
                      plural(totals->allocations));
    else
        message_print("  heap   %s allocation%s (%s), %s free%s",
                      human_count(totals->allocations).text, plural(totals->allocations),
                      human_bytes(totals->allocated_bytes).text, human_count(totals->frees).text,
                      plural(totals->frees));
}

static void print_locks(const struct drain_totals *totals, bool is_light)
{
    char *acquisitions = string_format("%s acquisition%s, ", human_count(totals->acquisitions).text,
                                       plural(totals->acquisitions));
    char *duration = string_format(" (%s)", human_time(totals->wait_ns).text);
    message_print("  locks  %s%s wait%s%s", is_light ? "" : acquisitions,
                  human_count(totals->waits).text, plural(totals->waits),
                  totals->waits ? duration : "");
    free(duration);
    free(acquisitions);
}

static void print_totals(const struct collector_result *result, const struct drain_settings *drain)
{
    const struct drain_totals *totals = &result->totals;
    message_print("recorded %s event%s in %s to %s (%s)", human_count(totals->events).text,
                  plural(totals->events), human_time(result->duration).text, result->path,
                  human_bytes(result->size).text);
    if (drain->recorded & RECORD_HEAP)
        print_heap(totals, drain->mode == MODE_LIGHT);
    if (drain->recorded & RECORD_LOCKS)
        print_locks(totals, drain->mode == MODE_LIGHT);
    if (totals->zones)
        message_print("  zones  %s", human_count(totals->zones).text);
}

static const char *const loss_hints[] = {
    [LOSS_POOL_FULL] = "a larger --buffer may help",
    [LOSS_NO_MEMORY] = "the recorder could not map memory in the program",
    [LOSS_CORRUPT_REGION] = "the program overwrote the recorder's buffer",
};

void headline_print(const struct collector_result *result, const struct collect_options *options,
                    int wait_status)
{
    if (!result->whole)
        message_print("%s. The trace is incomplete.", result->failure.text);
    if (result->totals.dropped)
        message_print("%s events were dropped; %s", human_count(result->totals.dropped).text,
                      loss_hints[result->totals.last_loss]);
    if (options->quiet)
        return;
    if (WIFSIGNALED(wait_status))
        message_print("the program was killed by signal %d (%s)", WTERMSIG(wait_status),
                      strsignal(WTERMSIG(wait_status)));
    if (!result->path)
        message_print("the %s ended in standby, so nothing more is written",
                      options->is_attached ? "attachment" : "program");
    if (!result->path || !result->whole)
        return;
    print_totals(result, &options->drain);
    if (result->is_file)
        headline_print_next(result->path);
}
