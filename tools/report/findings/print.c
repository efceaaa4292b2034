#include <string.h>

#include "tools/report/findings/findings.h"
#include "tools/report/stack.h"

enum { TEXT_FINDINGS = 5, DETAIL_INDENT = 5, STACK_DEPTH = 2, SEVERE_RANK = 60 };

static void print_json(struct report *report, const struct finding *finding)
{
    struct json *json = report->json;
    json_begin_object(json, NULL);
    json_string(json, "kind", finding->kind->name);
    json_string(json, "text", finding->text);
    json_string(json, "evidence", finding->evidence);
    json_string(json, "location",
                finding->stack ? stack_site(report->analysis, finding->stack) : NULL);
    json_string(json, "remedy", finding->remedy);
    json_real(json, "rank", finding->rank);
    json_string(json, "subject", finding->kind->subject);
    json_string(json, "section", finding->kind->section);
    json_string(json, "lock", finding->lock);
    stack_json(json, "stack", report->analysis, finding->stack);
    json_end_object(json);
}

static void print_text(struct report *report, const struct finding *finding, size_t number)
{
    char label[24];
    snprintf(label, sizeof label, "%3zu. ", number);
    report_item(report, label, finding->rank >= SEVERE_RANK ? STYLE_BAD : STYLE_WARNING,
                finding->text);
    if (finding->evidence)
        report_item(report, "     Evidence  ", STYLE_PLAIN, finding->evidence);
    if (finding->stack) {
        report_line(report, DETAIL_INDENT, STYLE_PLAIN, "Where     %s",
                    stack_site(report->analysis, finding->stack));
        stack_print_callers(report, finding->stack, DETAIL_INDENT + 10, STACK_DEPTH);
        const char *named = stack_named_caller(report->analysis, finding->stack);
        if (named)
            report_line(report, DETAIL_INDENT + 10, STYLE_DIM, "under %s", named);
    }
    if (finding->remedy)
        report_item(report, "     Remedy    ", STYLE_PLAIN, finding->remedy);
}

static bool is_warned_of(const struct analysis *analysis, const char *module)
{
    const char *warning;
    for (size_t index = 0; (warning = symbols_warning(analysis->symbols, index)); index++)
        if (strncmp(warning, module, strlen(module)) == 0)
            return true;
    return false;
}

static void suggest_debug_files(struct report *report, const struct finding *shown, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        const struct symbol_frame *caller =
            symbols_caller(report->analysis->symbols, shown[index].stack);
        if (!caller || caller->function || !caller->module ||
            is_warned_of(report->analysis, caller->module))
            continue;
        report_paragraph(report, 2, STYLE_DIM,
                         "%s is stripped. For names, install its debug package, or give "
                         "--debug-dir, and run this report again.",
                         basename(caller->module));
        return;
    }
}

void findings_print(struct report *report, const struct findings *findings)
{
    size_t count = findings->list.count;
    if (report->json) {
        json_begin_array(report->json, "findings");
        for (size_t index = 0; index < count; index++)
            print_json(report, &findings->list.items[index]);
        json_end_array(report->json);
        return;
    }
    size_t limit = report_top(report->options, TEXT_FINDINGS);
    for (size_t index = 0; index < LESSER(count, limit); index++)
        print_text(report, &findings->list.items[index], index + 1);
    if (count > limit)
        report_line(report, 2, STYLE_DIM, "... and %zu more (--top 0 lists all)", count - limit);
    suggest_debug_files(report, findings->list.items, LESSER(count, limit));
}
