// A command describes itself once, in its own file. Parsing, --help, the man pages and the shell
// completions all derive from that description.
//
//     static uint64_t budget = 16666667;
//     static const struct command_option options[] = {
//         {"budget", .time = &budget, .help = "The time that one frame may take"},
//         {0},
//     };
//     COMMAND(.name = "frames", .group = GROUP_API_REPORTS, .operands = "FILE", .run = run,
//             .summary = "Frame times against a budget", .description = "...",
//             .options = options, .formats = "text|json|csv", .sort_by = {set_columns},
//             .examples = {{"holdup frames game.holdup --budget 8ms", "Aim at 120 Hz"}})
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tools/report/options.h"
#include "tools/text/message.h"
#include "tools/text/parse.h"

struct column;

struct command_option {
    const char *name; // Without its dashes. NULL ends a table.
    char letter;
    const char *help;    // One phrase that begins with a capital, without a full stop.
    const char *value;   // What help calls the value, where its kind's own word will not do.
    const char *choices; // "exact|light", for `choice` and `set`.
    bool hidden;
    bool refuses_zero; // For `time`.
    // Exactly one of these says what the value is and where it goes. It is left alone where the
    // option is not given, so its initial value is the default.
    bool *flag;
    const char **text;
    const char **path;
    uint64_t *count;
    uint64_t *size;
    uint64_t *time;
    double *percent;
    struct timespan *timespan;
    unsigned *choice;                        // The index of the choice.
    unsigned *set;                           // Choices with commas between them: bit N for index N.
    struct string_list *list;                // May be repeated.
    const char *(*parse)(const char *value); // Returns NULL, or what is wrong.
};

enum command_group {
    GROUP_RECORDING,
    GROUP_REPORTS,
    GROUP_API_REPORTS, // Of what only the API records.
    GROUP_SHARING,     // Comparing, gating and exporting.
    GROUP_HIDDEN,
};

// Common options that a report has no use for. It takes them with a warning, as it does --sort and
// --metric where it has no fields or no metric.
enum report_omission { WITHOUT_ZONE = 1, WITHOUT_TOP = 2 };

struct invocation {
    char **operands; // Ends with NULL.
    size_t operand_count;
    const struct report_options *options; // The common options, for a report.
};

struct command_example {
    const char *line, *purpose;
};

enum { COMMAND_MAX_EXAMPLES = 6, COMMAND_MAX_TABLES = 6 };

struct command {
    const char *name;
    enum command_group group;
    // "FILE", "OLD NEW", "OLD [NEW]", "PID", or NULL for none; their number is checked. With
    // "-- COMMAND [ARG...]", options end at the first operand.
    const char *operands;
    const char *summary;     // One phrase, as for an option's help.
    const char *description; // Plain paragraphs with "\n\n" between them; they are wrapped.
    struct command_example examples[COMMAND_MAX_EXAMPLES];
    const struct command_option *options, *more_options;
    const char *refused_options; // "a|b": those of more_options that help leaves out.
    // An option that is not given is read from its variable: HOLDUP_MAX_DEPTH for --max-depth.
    bool reads_environment;
    int failure_status; // For a wrong call and for message_fail; 0 means STATUS_WRONG_CALL.
    int (*run)(const struct invocation *call); // Returns the exit status.

    // A command with formats is a report, and takes the common options.
    const char *formats;                              // "text|json|csv". The first is the default.
    const struct column *sort_by[COMMAND_MAX_TABLES]; // The tables that --sort may name.
    bool takes_metric;
    bool compresses;  // An output whose name ends in .gz or .zst.
    bool shows_leaks; // Takes --suppressions and --runtime-leaks, as one with a metric does.
    unsigned omitted; // report_omission
};

#define COMMAND(...)                                                \
    __attribute__((constructor)) static void register_command(void) \
    {                                                               \
        static const struct command command = {__VA_ARGS__};        \
        command_register(&command);                                 \
    }

void command_register(const struct command *command);
// Those that are not hidden: by group, then by name. NULL past the last.
const struct command *command_shown_at(size_t index);
const struct command *command_find(const char *name);
