#include "tools/report/report.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/output/file.h"
#include "tools/text/escape.h"
#include "tools/text/message.h"
#include "tools/text/terminal.h"
#include "tools/text/wrap.h"

enum { JSON_SCHEMA = 1, JSON_LINE_DEPTH = 4, MAX_PROSE_WIDTH = 100, LEAST_LINE_WIDTH = 24 };

struct warning_source {
    struct analysis *analysis;
    size_t shown;
};

struct report_state {
    struct output_file file; // Has no stream in an embedded report.
    struct json json;
    ARRAY(struct warning_source) sources;
    ARRAY(char *) warnings, explanations; // For the end of JSON.
    bool has_text, after_blank_line;
};

static bool wants_color(const struct report_options *options, FILE *out)
{
    if (options->color != COLOR_AUTO)
        return options->color == COLOR_ALWAYS;
    return terminal_is_capable(out) && !*(getenv("NO_COLOR") ?: "");
}

static void show_warning(struct report *report, const char *warning)
{
    bool in_text = report->format == FORMAT_TEXT;
    if (report->state->file.stream && !(in_text && output_file_shares_stderr(report->out)))
        message_print("warning: %s", warning);
    report_paragraph(report, 0, STYLE_WARNING, "Warning: %s", warning);
}

static void show_new_warnings(struct report *report)
{
    struct report_state *state = report->state;
    ARRAY_FOR_EACH (source, &state->sources) {
        struct analysis *analysis = source->analysis;
        bool named = state->sources.count > 1;
        for (size_t count = analysis_warnings(analysis); source->shown < count; source->shown++) {
            char *warning = string_format("%s%s%s", named ? analysis->path : "", named ? ": " : "",
                                          analysis->warnings.items[source->shown]);
            *ARRAY_ADD(&state->warnings) = warning;
            show_warning(report, warning);
        }
    }
}

static struct report *report_create(struct analysis *analysis, enum report_format format, FILE *out)
{
    struct report *report = memory_zeroed(1, sizeof *report);
    *report = (struct report){.analysis = analysis,
                              .options = &analysis->options,
                              .format = format,
                              .out = out,
                              .width = terminal_width(out),
                              .state = memory_zeroed(1, sizeof *report->state)};
    report_add_analysis(report, analysis);
    return report;
}

struct report *report_begin(struct analysis *analysis)
{
    struct output_file file = output_file_open(analysis->options.output);
    struct report *report = report_create(analysis, analysis->options.format, file.stream);
    report->state->file = file;
    report->color = report->format == FORMAT_TEXT && wants_color(report->options, report->out);
    analysis_prepare_streaming(analysis);
    if (report->format == FORMAT_JSON) {
        report->state->json = (struct json){.out = report->out, .line_depth = JSON_LINE_DEPTH};
        report->json = &report->state->json;
        json_begin_object(report->json, NULL);
        json_number(report->json, "schema", JSON_SCHEMA);
    }
    return report;
}

struct report *report_begin_embedded(struct analysis *analysis, struct json *json)
{
    struct report *report = report_create(analysis, FORMAT_JSON, json->out);
    report->json = json;
    json_number(json, "schema", JSON_SCHEMA);
    return report;
}

void report_add_analysis(struct report *report, struct analysis *other)
{
    ARRAY_ADD(&report->state->sources)->analysis = other;
}

static void json_strings(struct json *json, const char *key, char **strings, size_t count)
{
    json_begin_array(json, key);
    for (size_t index = 0; index < count; index++)
        json_string(json, NULL, strings[index]);
    json_end_array(json);
}

static void end_json(struct report *report)
{
    struct report_state *state = report->state;
    bool complete = true, estimated = false;
    ARRAY_FOR_EACH (source, &state->sources) {
        complete &= source->analysis->complete;
        estimated |= source->analysis->estimated;
    }
    if (report->options->explain)
        json_strings(report->json, "explanations", state->explanations.items,
                     state->explanations.count);
    json_bool(report->json, "complete", complete);
    json_bool(report->json, "estimated", estimated);
    json_strings(report->json, "warnings", state->warnings.items, state->warnings.count);
    if (state->file.stream) {
        json_end_object(report->json);
        fputc('\n', report->out);
    }
}

// Warnings close a text report, where a terminal leaves them in view.
int report_end(struct report *report)
{
    struct report_state *state = report->state;
    bool has_warnings = false;
    ARRAY_FOR_EACH (source, &state->sources)
        has_warnings |= analysis_warnings(source->analysis) > 0;
    if (has_warnings)
        report_blank_line(report);
    if (state->file.stream && !report->json)
        fflush(report->out);
    show_new_warnings(report);
    if (report->json)
        end_json(report);
    bool written = !state->file.stream || output_file_close(&state->file);
    ARRAY_FOR_EACH (warning, &state->warnings)
        free(*warning);
    ARRAY_FOR_EACH (explanation, &state->explanations)
        free(*explanation);
    ARRAY_FREE(&state->warnings);
    ARRAY_FREE(&state->explanations);
    ARRAY_FREE(&state->sources);
    free(state);
    free(report);
    return written ? 0 : STATUS_WRONG_CALL;
}

void report_style(struct report *report, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0",   [STYLE_BOLD] = "0;1",     [STYLE_DIM] = "0;2",
        [STYLE_GOOD] = "0;32", [STYLE_WARNING] = "0;33", [STYLE_BAD] = "0;1;31",
        [STYLE_NAME] = "0;36",
    };
    report->state->has_text = true;
    report->state->after_blank_line = false;
    if (report->color)
        fprintf(report->out, "\033[%sm", codes[style]);
}

void report_blank_line(struct report *report)
{
    if (report->format == FORMAT_TEXT && !report->state->after_blank_line)
        fputc('\n', report->out);
    report->state->after_blank_line = true;
}

static void print_text(struct report *report, unsigned indent, enum style style, bool wrapped,
                       char *text)
{
    indent = LESSER(indent, report->width - LEAST_LINE_WIDTH);
    fprintf(report->out, "%*s", (int)indent, "");
    report_style(report, style);
    if (wrapped)
        wrap_print(report->out, text, indent, indent, LESSER(report->width, MAX_PROSE_WIDTH));
    else
        escape_fitted(report->out, text_of(text), report->width - indent);
    report_style(report, STYLE_PLAIN);
    if (!wrapped)
        fputc('\n', report->out);
    free(text);
}

void report_heading(struct report *report, const char *format, ...)
{
    if (report->format != FORMAT_TEXT)
        return;
    if (report->state->has_text)
        report_blank_line(report);
    va_list arguments;
    va_start(arguments, format);
    print_text(report, 0, STYLE_BOLD, false, string_format_list(format, arguments));
    va_end(arguments);
}

void report_line(struct report *report, unsigned indent, enum style style, const char *format, ...)
{
    if (report->format != FORMAT_TEXT)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_text(report, indent, style, false, string_format_list(format, arguments));
    va_end(arguments);
}

void report_paragraph(struct report *report, unsigned indent, enum style style, const char *format,
                      ...)
{
    if (report->format != FORMAT_TEXT)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_text(report, indent, style, true, string_format_list(format, arguments));
    va_end(arguments);
}

void report_item(struct report *report, const char *label, enum style style, const char *text)
{
    if (report->format != FORMAT_TEXT)
        return;
    fputs(label, report->out);
    report_style(report, style);
    wrap_print(report->out, text, strlen(label), strlen(label),
               LESSER(report->width, MAX_PROSE_WIDTH));
    report_style(report, STYLE_PLAIN);
}

void report_explain(struct report *report, const char *explanation)
{
    if (!report->options->explain)
        return;
    if (report->format == FORMAT_TEXT)
        report_paragraph(report, 2, STYLE_DIM, "%s", explanation);
    else if (report->json)
        *ARRAY_ADD(&report->state->explanations) = string_format("%s", explanation);
    else
        message_print("%s", explanation);
}

static bool has_filters(const struct report_options *options)
{
    return options->timespan.from || options->timespan.to != UINT64_MAX || options->pid ||
           options->thread || options->zone || options->match;
}

void report_no_events(struct report *report, const char *events, const char *how)
{
    bool lacks_mark =
        report->analysis->is_capture && !report->options->frame_mark && strstr(events, "frames");
    char *line =
        lacks_mark
            ? string_format(
                  "Name the mark that ends a frame with --mark; 'holdup zones' lists the marks.")
        : has_filters(report->options)
            ? string_format("No %s lie in this timespan and pass the filters.", events)
            : string_format("This trace has no %s. A program records them with %s, from "
                            "<holdup.h>; 'holdup summary' shows what the trace does hold.",
                            events, how);
    if (report->format == FORMAT_TEXT)
        report_paragraph(report, 0, STYLE_PLAIN, "%s", line);
    else if (!report->json)
        message_print("%s", line);
    free(line);
}

bool report_matches(const struct report_options *options, const char *text)
{
    return !options->match || (text && regexec(options->match, text, 0, NULL, 0) == 0);
}

bool report_matches_text(const struct report_options *options, struct text text)
{
    if (!options->match)
        return true;
    char *string = memory_copy_text(text.bytes, text.length);
    bool matches = report_matches(options, string);
    free(string);
    return matches;
}
