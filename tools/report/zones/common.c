#include "tools/report/zones/common.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/base/memory.h"
#include "tools/text/message.h"

static bool has_filters(const struct report_options *options)
{
    return options->timespan.from || options->timespan.to != UINT64_MAX || options->pid ||
           options->thread || options->zone;
}

void report_no_events(struct report *report, const char *events, const char *how)
{
    char *line = has_filters(report->options)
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

char *thread_label(const char *name, uint32_t tid)
{
    return name && *name ? string_format("%s (%u)", name, tid) : string_format("thread %u", tid);
}

char *name_copy(const char *name)
{
    return name ? memory_copy_text(name, strlen(name)) : NULL;
}

const char *name_or_null(const struct catalog *catalog, uint64_t name)
{
    const char *text = catalog_name(catalog, name);
    return *text ? text : NULL;
}

struct color_text color_text(uint32_t color)
{
    struct color_text result = {""};
    if (color)
        snprintf(result.text, sizeof result.text, "#%06x", color & 0xffffff);
    return result;
}

bool locale_has_blocks(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t index = 0; index < COUNT_OF(variables); index++) {
        const char *locale = getenv(variables[index]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct analysis *analysis_open_repeatable(const char *path, const struct report_options *options)
{
    struct stat status;
    if (stat(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &status) == 0 &&
        (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        message_fail("%s: this report reads the trace twice; save it to a file first", path);
    return analysis_open(path, options);
}
