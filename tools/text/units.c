#include "tools/text/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/compiler.h"

PRINTF_LIKE(1, 2) static struct human human_format(const char *format, ...)
{
    struct human human;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(human.text, sizeof human.text, format, arguments);
    va_end(arguments);
    return human;
}

// Three digits, in the first of the units that needs no more. The list ends with NULL.
static struct human scaled(double value, double step, const char *const *units)
{
    for (; fabs(value) >= 999.5 && units[1]; units++)
        value /= step;
    int decimals = (fabs(value) < 99.95) + (fabs(value) < 9.995);
    return human_format("%.*f%s", decimals, value, *units);
}

static const char *const count_units[] = {"", "k", "M", "G", "T", "P", "E", NULL};

struct human human_exact(uint64_t count)
{
    struct human digits = human_format("%" PRIu64, count), grouped = {{0}};
    size_t length = strlen(digits.text), used = 0;
    for (size_t index = 0; index < length; index++) {
        if (index && (length - index) % 3 == 0)
            grouped.text[used++] = ',';
        grouped.text[used++] = digits.text[index];
    }
    return grouped;
}

struct human human_count(uint64_t count)
{
    return count < 1000000 ? human_exact(count) : scaled((double)count, 1000, count_units);
}

struct human human_bytes(uint64_t bytes)
{
    static const char *const units[] = {" KiB", " MiB", " GiB", " TiB", " PiB", " EiB", NULL};
    if (bytes < 1024)
        return human_format("%" PRIu64 " B", bytes);
    return scaled((double)bytes / 1024, 1024, units);
}

struct human human_time(uint64_t nanoseconds)
{
    static const char *const units[] = {" ns", " us", " ms", " s", NULL};
    uint64_t seconds = (nanoseconds / 500000000 + 1) / 2, minutes = seconds / 60;
    if (nanoseconds < 1000)
        return human_format("%" PRIu64 " ns", nanoseconds);
    if (seconds < 100)
        return scaled((double)nanoseconds, 1000, units);
    if (minutes < 60)
        return human_format("%" PRIu64 "m%02" PRIu64 "s", minutes, seconds % 60);
    uint64_t hours = minutes / 60;
    if (hours < 48)
        return human_format("%" PRIu64 "h%02" PRIu64 "m", hours, minutes % 60);
    return human_format("%" PRIu64 "d%02" PRIu64 "h", hours / 24, hours % 24);
}

struct human human_percent(double share)
{
    double percent = share * 100;
    if (!isfinite(percent))
        return human_format("-");
    if (percent > 0 && percent < 0.05)
        return human_format("<0.1%%");
    if (fabs(percent) >= 1e6)
        return human_format("%.3g%%", percent);
    return human_format("%.*f%%", fabs(percent) < 99.95, percent);
}

struct human human_real(double value)
{
    double size = fabs(value);
    if (isnan(value))
        return human_format("-");
    if (size >= 1e21 || size < 1)
        return human_format("%.3g", value);
    if (size >= 999.5 && size < 999999.5)
        return human_format("%s%s", value < 0 ? "-" : "", human_exact((uint64_t)round(size)).text);
    if (size < 1000 && value == round(value))
        return human_format("%.0f", value);
    return scaled(value, 1000, count_units);
}

struct human human_byte_rate(double bytes_per_second)
{
    static const char *const units[] = {" B/s", " KiB/s", " MiB/s", " GiB/s", " TiB/s", NULL};
    if (!(fabs(bytes_per_second) < 1e20))
        return human_format("-");
    return bytes_per_second == 0 ? human_format("0 B/s") : scaled(bytes_per_second, 1024, units);
}

struct human human_round_trip(double value)
{
    struct human shorter = human_format("%.15g", value);
    return strtod(shorter.text, NULL) == value ? shorter : human_format("%.17g", value);
}

struct human human_change(int64_t change, struct human (*unit)(uint64_t))
{
    if (change < 0)
        return human_format("-%s", unit(-(uint64_t)change).text);
    return human_format("%s%s", change ? "+" : "", unit((uint64_t)change).text);
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
