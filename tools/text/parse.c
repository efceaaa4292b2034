#include "tools/text/parse.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/shared/base/memory.h"

enum { MAX_SCALE = 1000000000 };

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

// whole + fraction / scale, kept apart so that 16.6 ms is exact.
struct number {
    uint64_t whole, fraction, scale;
};

struct unit {
    const char *spellings; // Each between spaces, in lower case.
    uint64_t factor;
};

struct unit_system {
    const struct unit *units;
    const char *unknown_unit;
};

static const struct unit_system counts = {
    (const struct unit[]){{" k ", 1000}, {" m ", 1000000}, {" g ", 1000000000}, {0}},
    "expected a whole number, such as 20 or 5k",
};

static const struct unit_system sizes = {
    (const struct unit[]){{" b byte bytes ", 1},
                          {" k kb ki kib kbyte kbytes kilobyte kilobytes ", UINT64_C(1) << 10},
                          {" m mb mi mib mbyte mbytes megabyte megabytes ", UINT64_C(1) << 20},
                          {" g gb gi gib gbyte gbytes gigabyte gigabytes ", UINT64_C(1) << 30},
                          {" t tb ti tib tbyte tbytes terabyte terabytes ", UINT64_C(1) << 40},
                          {0}},
    "expected a size in B, K, M, G or T, such as 64M",
};

static const struct unit_system times = {
    (const struct unit[]){{" ns nsec nanosecond nanoseconds ", 1},
                          {" us \u00b5s \u03bcs usec microsecond microseconds ", 1000},
                          {" ms msec msecs millisecond milliseconds ", MILLISECOND},
                          {" s sec secs second seconds ", SECOND},
                          {" m min mins minute minutes ", 60 * SECOND},
                          {" h hr hrs hour hours ", 3600 * SECOND},
                          {" d day days ", 86400 * SECOND},
                          {0}},
    "expected a time in ns, us, ms, s, m, h or d, such as 16.6ms",
};

static const char too_large[] = "it is too large";

// Also the no-break spaces that come with text copied from a page or a spreadsheet.
static size_t space_length(const char *text)
{
    if (isspace((unsigned char)*text))
        return 1;
    if (strncmp(text, "\u00a0", 2) == 0)
        return 2;
    return strncmp(text, "\u202f", 3) == 0 || strncmp(text, "\u2009", 3) == 0 ? 3 : 0;
}

static const char *skip_spaces(const char *text)
{
    while (space_length(text))
        text += space_length(text);
    return text;
}

static size_t digit_count(const char *text)
{
    return strspn(text, "0123456789");
}

static bool append_digits(uint64_t *number, const char **text)
{
    for (; isdigit((unsigned char)**text); ++*text)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **text - '0', number))
            return false;
    return true;
}

// The character between groups of thousands, or 0. In "1,000" the comma may as well be a decimal
// point, which sets `ambiguous`; "1,000,000" and "1,000.5" leave no doubt.
static char grouping_of(const char *text, bool *ambiguous)
{
    size_t lead = digit_count(text);
    char mark = text[lead];
    if (lead == 0 || lead > 3 || text[0] == '0' || !mark || !strchr(",._' ", mark) ||
        digit_count(text + lead + 1) != 3)
        return 0;
    const char *after = text + lead + 4;
    bool continues = (*after == ',' || *after == '.') && digit_count(after + 1);
    *ambiguous = mark == ',' && !continues;
    if (mark == '.' && !continues)
        return 0;
    return mark;
}

// The problem is empty where no number is there, which the caller can say better.
static const char *read_number(const char **text, struct number *number)
{
    const char *next = *text + (**text == '+');
    bool ambiguous = false;
    char grouping = grouping_of(next, &ambiguous);
    *number = (struct number){.scale = 1};
    if (*next == '-' && digit_count(next + 1))
        return "it cannot be negative";
    if (ambiguous)
        return "it is ambiguous, since the comma may separate thousands or decimals; "
               "leave it out, or write a point";
    if (!digit_count(next + (*next == '.' || *next == ',')))
        return "";
    bool fits = append_digits(&number->whole, &next);
    while (fits && grouping && *next == grouping && digit_count(next + 1) == 3) {
        next++;
        fits = append_digits(&number->whole, &next);
    }
    if ((*next == '.' || *next == ',') && *next != grouping) {
        for (next++; isdigit((unsigned char)*next); next++) {
            if (number->scale == MAX_SCALE)
                continue;
            number->fraction = number->fraction * 10 + (uint64_t)(*next - '0');
            number->scale *= 10;
        }
    }
    *text = skip_spaces(next);
    return fits ? NULL : too_large;
}

// 0 for a word that is no unit.
static uint64_t read_unit(const char **text, const struct unit_system *system)
{
    char word[24] = " ";
    size_t length = 1;
    for (; length < sizeof word - 2 && !space_length(*text); ++*text) {
        unsigned char byte = (unsigned char)**text;
        if (!isalpha(byte) && byte < 0x80)
            break;
        word[length++] = (char)tolower(byte);
    }
    word[length] = ' ';
    *text = skip_spaces(*text);
    for (const struct unit *unit = system->units; unit->spellings; unit++)
        if (strstr(unit->spellings, word))
            return unit->factor;
    return 0;
}

static const char *add_product(uint64_t *total, struct number number, uint64_t factor)
{
    unsigned __int128 part = (unsigned __int128)number.fraction * factor;
    unsigned __int128 sum = (unsigned __int128)number.whole * factor + *total;
    if (factor == 1 && number.fraction)
        return "it must be a whole number";
    sum += (part + number.scale / 2) / number.scale;
    if (sum > UINT64_MAX)
        return too_large;
    *total = (uint64_t)sum;
    return NULL;
}

static const char *parse_quantity(const char *text, const struct unit_system *system,
                                  uint64_t bare_unit, uint64_t *result)
{
    uint64_t total = 0, previous_factor = 0;
    text = skip_spaces(text);
    do {
        struct number number;
        const char *problem = read_number(&text, &number);
        if (problem)
            return *problem ? problem : system->unknown_unit;
        uint64_t factor = !*text && !previous_factor ? bare_unit : read_unit(&text, system);
        if (!factor || (previous_factor && (system != &times || factor >= previous_factor)))
            return system->unknown_unit;
        problem = add_product(&total, number, factor);
        if (problem)
            return problem;
        previous_factor = factor;
    } while (*text);
    *result = total;
    return NULL;
}

const char *parse_count(const char *text, uint64_t *count)
{
    return parse_quantity(text, &counts, 1, count);
}

const char *parse_size(const char *text, uint64_t *bytes)
{
    return parse_quantity(text, &sizes, 1, bytes);
}

const char *parse_time_in(const char *text, uint64_t bare_unit, uint64_t *nanoseconds)
{
    return parse_quantity(text, &times, bare_unit, nanoseconds);
}

const char *parse_time(const char *text, uint64_t *nanoseconds)
{
    return parse_time_in(text, MILLISECOND, nanoseconds);
}

const char *parse_timespan(const char *text, struct timespan *span)
{
    static const char *const dashes[] = {"-", "\u2013", ".."};
    const char *dash = NULL, *end = NULL, *problem = NULL;
    for (size_t index = 0; !dash && index < sizeof dashes / sizeof *dashes; index++) {
        dash = strstr(text, dashes[index]);
        end = dash ? dash + strlen(dashes[index]) : NULL;
    }
    if (!dash)
        return "expected A-B, A- or -B, such as 1.5s-2m";
    struct timespan parsed = {0, UINT64_MAX};
    char *start = memory_copy_text(text, (size_t)(dash - text));
    if (*skip_spaces(start))
        problem = parse_time(start, &parsed.from);
    free(start);
    if (!problem && *skip_spaces(end))
        problem = parse_time(end, &parsed.to);
    if (!problem && parsed.to < parsed.from)
        problem = "it ends before it begins (a bare number is milliseconds)";
    if (!problem)
        *span = parsed;
    return problem;
}

const char *parse_percent(const char *text, double *percent)
{
    struct number number;
    text = skip_spaces(text);
    const char *problem = read_number(&text, &number);
    if (problem && *problem)
        return problem;
    if (problem || *skip_spaces(text + (*text == '%')))
        return "expected a percentage, such as 5 or 2.5%";
    *percent = (double)number.whole + (double)number.fraction / (double)number.scale;
    return NULL;
}
