#include "runtime/shared/drain/timebase.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "runtime/shared/wire/clock.h"

enum { READING_ATTEMPTS = 3 };

static bool kernel_uses_counter(void)
{
    char source[8] = "";
    int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                    O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_counter = read(file, source, sizeof source - 1) > 0 && strcmp(source, "tsc\n") == 0;
    close(file);
#if !defined(__x86_64__)
    is_counter = false; // Under emulation the kernel's clock is not this program's.
#endif
    return is_counter;
}

// Keeps the tightest of a few attempts, since any one may be interrupted between the two clocks.
static struct clock_reading read_clocks(bool use_counter)
{
    struct clock_reading best = {0};
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < READING_ATTEMPTS; attempt++) {
        uint64_t before = clock_ticks_fenced(use_counter), ns = kernel_clock_ns(CLOCK_MONOTONIC);
        uint64_t spread = clock_ticks_fenced(use_counter) - before;
        if (spread <= least) {
            least = spread;
            best = (struct clock_reading){use_counter ? before + spread / 2 : ns, ns};
        }
    }
    return best;
}

void timebase_start(struct timebase *timebase, bool allow_counter)
{
    *timebase = (struct timebase){.use_counter = allow_counter && kernel_uses_counter()};
    timebase->from = timebase->to = read_clocks(timebase->use_counter);
    timebase->origin_ns = timebase->to.ns;
}

void timebase_advance(struct timebase *timebase)
{
    timebase->from = timebase->to;
    timebase->to = read_clocks(timebase->use_counter);
    // The counter starts again after a suspend, and may after a migration.
    if (timebase->to.ticks <= timebase->from.ticks)
        timebase->from.ticks = timebase->to.ticks - 1;
    unsigned __int128 span = (unsigned __int128)(timebase->to.ns - timebase->from.ns) << 32;
    timebase->units_per_tick =
        (uint64_t)(span / ENCODER_TIME_UNIT / (timebase->to.ticks - timebase->from.ticks));
    timebase->from_units = (timebase->from.ns - timebase->origin_ns) / ENCODER_TIME_UNIT;
}
