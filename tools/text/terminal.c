#include "tools/text/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "runtime/shared/base/compiler.h"
#include "tools/text/parse.h"

enum { LEAST_WIDTH = 40, DEFAULT_WIDTH = 100, MOST_WIDTH = 1 << 20 };

unsigned terminal_width(FILE *stream)
{
    uint64_t width = 0;
    struct winsize window;
    if (parse_count(getenv("COLUMNS") ?: "", &width) || !width)
        width = ioctl(fileno(stream), TIOCGWINSZ, &window) == 0 ? window.ws_col : 0;
    return width ? (unsigned)LESSER(GREATER(width, LEAST_WIDTH), MOST_WIDTH) : DEFAULT_WIDTH;
}

bool terminal_is_capable(FILE *stream)
{
    return isatty(fileno(stream)) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
}

bool terminal_has_blocks(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t index = 0; index < COUNT_OF(variables); index++) {
        const char *locale = getenv(variables[index]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}
