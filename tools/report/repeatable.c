#include "tools/report/repeatable.h"

#include <string.h>
#include <sys/stat.h>

#include "tools/text/message.h"

struct analysis *analysis_open_repeatable(const char *path, const struct report_options *options)
{
    struct stat status;
    if (stat(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &status) == 0 &&
        (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        message_fail("%s: this report reads the trace twice; save it to a file first", path);
    return analysis_open(path, options);
}
