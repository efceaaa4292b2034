#include "tools/report/html/page.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/shared/base/memory.h"
#include "tools/report/html/tables.h"
#include "tools/report/output/file.h"
#include "tools/text/message.h"

enum { MAX_DATA_BYTES = 8 * 1000 * 1000, MAX_HALVINGS = 8, LEAST_NESTED_ROWS = 128 };

// rules.am makes these from page.css and from the files under script/.
extern const unsigned char page_style[], page_script[];

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<title>holdup</title>\n";

// The caller frees the bytes.
static char *write_data(unsigned halvings, page_content *content, void *context, size_t *size)
{
    char *bytes;
    FILE *out = open_memstream(&bytes, size);
    if (!out)
        memory_exhausted();
    struct page page = {{.out = out}, halvings, .tables = page_tables_create()};
    json_begin_object(&page.json, NULL);
    content(&page, context);
    page_tables_write(&page);
    json_end_object(&page.json);
    page_tables_destroy(page.tables);
    if (fclose(out) != 0)
        memory_exhausted();
    return bytes;
}

int page_write(const char *output, page_content *content, void *context)
{
    struct output_file file = output_file_open(output);
    size_t size = SIZE_MAX;
    char *data = NULL;
    for (unsigned halvings = 0; size > MAX_DATA_BYTES && halvings <= MAX_HALVINGS; halvings++) {
        free(data);
        data = write_data(halvings, content, context, &size);
    }
    fprintf(file.stream, "%s<style>\n%s</style>\n</head>\n<body>\n", head, page_style);
    fputs("<noscript>This report needs JavaScript.</noscript>\n", file.stream);
    fputs("<script id=\"data\" type=\"application/json\">", file.stream);
    fwrite(data, 1, size, file.stream);
    fprintf(file.stream, "</script>\n<script type=\"module\">\n%s</script>\n</body>\n</html>\n",
            page_script);
    free(data);
    return output_file_close(&file) ? 0 : STATUS_WRONG_CALL;
}

struct report *page_begin_report(struct page *page, const char *key, struct analysis *analysis,
                                 size_t usual_rows)
{
    size_t rows = page_limit(page, usual_rows);
    page->options = analysis->options;
    page->options.top = LESSER(analysis->options.top ?: rows, rows);
    page->options.has_top = true;
    page_number_stacks(page, analysis);
    json_begin_object(&page->json, key);
    struct report *report = report_begin_embedded(analysis, &page->json);
    report->options = &page->options;
    report->most_rows = GREATER(rows, LEAST_NESTED_ROWS);
    return report;
}

void page_end_report(struct page *page, struct report *report)
{
    report_end(report);
    json_end_object(&page->json);
}

void page_print_warnings(struct analysis *analysis)
{
    for (size_t index = 0; index < analysis_warnings(analysis); index++)
        message_print("warning: %s", analysis->warnings.items[index]);
}
