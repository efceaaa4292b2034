#include "tools/report/annotations/message_list.h"

#include <inttypes.h>

#include "tools/model/annotations/messages.h"
#include "tools/model/zones/zones.h"
#include "tools/report/labels.h"
#include "tools/report/output/table.h"
#include "tools/report/stack.h"
#include "tools/text/escape.h"
#include "tools/text/units.h"

enum { THREAD_COLUMNS = 16, TEXT_INDENT = 14 + THREAD_COLUMNS + 2, STACK_DEPTH = 3 };

struct message_row {
    uint64_t time_ns;
    uint32_t pid, tid;
    const char *thread, *zone, *color;
    struct text text;
    uint32_t stack;
};

#define MESSAGE(member, ...) COLUMN(struct message_row, member, __VA_ARGS__)
static const struct column message_columns[] = {
    MESSAGE(time_ns, COLUMN_TIME),  MESSAGE(pid, COLUMN_ID),      MESSAGE(tid, COLUMN_ID),
    MESSAGE(thread, COLUMN_STRING), MESSAGE(zone, COLUMN_STRING), MESSAGE(color, COLUMN_STRING),
    MESSAGE(text, COLUMN_TEXT),     MESSAGE(stack, COLUMN_STACK), {0},
};

struct listing {
    struct report *report;
    const struct zones *zones;
    uint64_t matching, limit;
};

// A message is never shortened: the terminal wraps it.
static void print_line(struct report *report, const struct message_row *row, uint32_t color)
{
    FILE *out = report->out;
    struct human tid;
    snprintf(tid.text, sizeof tid.text, "%u", row->tid);
    report_style(report, STYLE_DIM);
    fprintf(out, "%5" PRIu64 ".%06" PRIu64 "  ", row->time_ns / 1000000000,
            row->time_ns % 1000000000 / 1000);
    report_style(report, STYLE_NAME);
    size_t used = escape_fitted(out, text_of(row->thread ?: tid.text), THREAD_COLUMNS);
    fprintf(out, "%*s", (int)(THREAD_COLUMNS + 2 - used), "");
    if (row->zone) {
        report_style(report, STYLE_DIM);
        fputc('[', out);
        escape_fitted(out, text_of(row->zone), 2 * (size_t)THREAD_COLUMNS);
        fputs("] ", out);
    }
    report_style(report, STYLE_PLAIN);
    if (color && report->color)
        fprintf(out, "\033[38;2;%u;%u;%um", color >> 16 & 255, color >> 8 & 255, color & 255);
    escape_terminal(out, row->text);
    report_style(report, STYLE_PLAIN);
    fputc('\n', out);
    if (row->stack)
        stack_print(report, row->stack, TEXT_INDENT + 2, STACK_DEPTH);
}

static void print_row(struct listing *listing, const struct message_row *row, uint32_t color)
{
    struct report *report = listing->report;
    if (report->json) {
        json_begin_object(report->json, NULL);
        table_print_record(report, NULL, message_columns, row);
        json_end_object(report->json);
        return;
    }
    if (report->format == FORMAT_CSV) {
        table_csv_row(report, message_columns, row);
        return;
    }
    if (listing->matching == 1)
        report_line(report, 0, STYLE_DIM, "%12s  %-*s  message", "seconds", THREAD_COLUMNS,
                    "thread");
    print_line(report, row, color);
}

static void on_message(void *context, struct model_thread *thread, const struct event *event)
{
    struct listing *listing = context;
    const struct analysis *analysis = listing->report->analysis;
    struct text text = event->message.text->length ? *event->message.text : text_of("");
    if (!model_counts(analysis->model, thread) || !report_matches_text(&analysis->options, text) ||
        ++listing->matching > listing->limit)
        return;
    uint32_t node = zones_current_node(thread), color = (uint32_t)event->message.color;
    struct color_text hex = color_text(color);
    struct message_row row = {
        .time_ns = event->time,
        .pid = thread->process->pid,
        .tid = thread->tid,
        .thread = thread->name,
        .zone = node ? zones_name_text(analysis->catalog, zones_node(listing->zones, node)->name)
                     : NULL,
        .color = color ? hex.text : NULL,
        .text = text,
        .stack = (uint32_t)event->message.stack,
    };
    print_row(listing, &row, color);
}

static void print_counts(const struct listing *listing, const struct messages *messages)
{
    struct report *report = listing->report;
    if (report->json) {
        json_number(report->json, "count", listing->matching);
        json_number(report->json, "overwritten", messages->overwritten);
    }
    if (!messages->count)
        report_no_events(report, "messages", "holdup_message(\"text\")");
    else if (!listing->matching && report->options->match)
        report_line(report, 0, STYLE_DIM, "Nothing passes --match.");
    if (listing->matching > listing->limit)
        report_line(report, 0, STYLE_DIM, "... and %s more (--top 0 lists all)",
                    human_exact(listing->matching - listing->limit).text);
    if (messages->overwritten)
        analysis_warn(report->analysis, "The flight ring has overwritten %s earlier message%s.",
                      human_exact(messages->overwritten).text, plural(messages->overwritten));
    report_explain(report, "Each message has its time from the start of the trace, its thread, "
                           "and in brackets the innermost zone that was open. Application info is "
                           "shown whatever the timespan.");
}

static void print_app_info(struct report *report, const struct messages *messages)
{
    struct info_row {
        uint32_t pid;
        struct text text;
    };
    static const struct column columns[] = {
        COLUMN(struct info_row, pid, COLUMN_ID, "pid"),
        COLUMN(struct info_row, text, COLUMN_TEXT, "text"),
        {0},
    };
    ARRAY(struct info_row) rows = {0};
    ARRAY_FOR_EACH (line, &messages->app_info)
        *ARRAY_ADD(&rows) = (struct info_row){line->process->pid, line->text};
    if (rows.count)
        report_heading(report, "Application info");
    table_print(report, &(struct table){"app_info", columns, TABLE_ROWS(&rows), .top = SIZE_MAX});
    if (messages->app_info_left_out)
        analysis_warn(report->analysis, "Only the first %d lines of application info are kept.",
                      APP_INFO_MAX_LINES);
    ARRAY_FREE(&rows);
}

void message_list_print(struct report *report)
{
    struct analysis *analysis = report->analysis;
    const struct messages *messages = model_attach(analysis->model, &messages_part);
    struct listing listing = {report, model_attach(analysis->model, &zones_part),
                              .limit = report->options->top ?: UINT64_MAX};
    model_subscribe(analysis->model, EVENT_MESSAGE, on_message, &listing);
    if (report->format == FORMAT_CSV)
        table_csv_header(report, message_columns);
    if (report->json)
        json_begin_array(report->json, "messages");
    analysis_run(analysis);
    if (report->json)
        json_end_array(report->json);
    print_counts(&listing, messages);
    print_app_info(report, messages);
}
