#include "tools/report/html/diff_page.h"

#include <string.h>

#include "tools/report/html/flames.h"
#include "tools/report/html/tables.h"
#include "tools/text/message.h"

enum { CHANGE_ROWS = 2000 };

struct contents {
    const struct comparison *comparison;
    struct analysis *old, *new;
    struct page_flames flames;
};

static void write_contents(struct page *page, void *context)
{
    const struct contents *contents = context;
    char *title = string_format("%s against %s", basename(contents->new->path),
                                basename(contents->old->path));
    json_string(&page->json, "title", title);
    free(title);
    page_flames_write(page, &contents->flames);
    json_begin_array(&page->json, "change_counts");
    for (int subject = 0; subject < PROFILE_SUBJECTS; subject++)
        json_number(&page->json, NULL, contents->comparison->changes[subject].count);
    json_end_array(&page->json);
    page_number_stacks(page, contents->old);
    struct report *report = page_begin_report(page, "diff", contents->new, CHANGE_ROWS);
    report_add_analysis(report, contents->old);
    comparison_print(report, contents->comparison, true);
    page_end_report(page, report);
}

int diff_page_write(const struct comparison *comparison)
{
    struct contents contents = {comparison, comparison->old->analysis,
                                .new = comparison->new->analysis};
    page_flames_build(&contents.flames, contents.new, contents.old);
    int status = page_write(contents.new->options.output, write_contents, &contents);
    page_print_warnings(contents.old);
    page_print_warnings(contents.new);
    page_flames_free(&contents.flames);
    return status;
}
