#include "tools/text/progress.h"

#include <stdio.h>
#include <time.h>

#include "runtime/shared/base/compiler.h"
#include "tools/text/terminal.h"
#include "tools/text/units.h"

enum { FIRST_DRAW_MS = 250, REDRAW_MS = 100, BAR_CELLS = 20 };

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

struct progress progress_begin(const char *activity)
{
    return (struct progress){activity, terminal_is_capable(stderr), false,
                             now_ms() + FIRST_DRAW_MS};
}

void progress_update(struct progress *progress, uint64_t done_bytes, uint64_t total_bytes)
{
    if (!progress->enabled || now_ms() < progress->next_draw_ms)
        return;
    progress->next_draw_ms = now_ms() + REDRAW_MS;
    progress->visible = true;
    if (!total_bytes) {
        fprintf(stderr, "\r%s: %s\033[K", progress->activity, human_bytes(done_bytes).text);
        return;
    }
    int percent = (int)(100 * (double)LESSER(done_bytes, total_bytes) / (double)total_bytes);
    fprintf(stderr, "\r%s [%-*.*s] %3d%%\033[K", progress->activity, BAR_CELLS,
            percent * BAR_CELLS / 100, "####################", percent);
}

void progress_end(struct progress *progress)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
    progress->visible = false;
}
