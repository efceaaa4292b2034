#include <stdlib.h>
#include <string.h>

#include "tests/unit/unit.h"
#include "tools/text/escape.h"
#include "tools/text/parse.h"
#include "tools/text/units.h"
#include "tools/text/wrap.h"

struct reading {
    const char *(*parse)(const char *, uint64_t *);
    const char *text;
    uint64_t value;
};

static const struct reading readings[] = {
    {parse_size, "64M", 64 << 20},
    {parse_size, "64MiB", 64 << 20},
    {parse_size, " 64 mb ", 64 << 20},
    {parse_size, "64\u00a0MB", 64 << 20},
    {parse_size, "1,5k", 1536},
    {parse_size, ".5G", 512 << 20},
    {parse_size, "4096", 4096},
    {parse_size, "1,048,576", 1 << 20},
    {parse_size, "1.048.576 bytes", 1 << 20},
    {parse_size, "1 048 576", 1 << 20},
    {parse_size, "18446744073709551615", UINT64_MAX},
    {parse_time, "16.6ms", 16600000},
    {parse_time, "16,6 ms", 16600000},
    {parse_time, "16.667ms", 16667000},
    {parse_time, "0,125s", 125000000},
    {parse_time, "1,000.5 us", 1000500},
    {parse_time, "250", 250000000},
    {parse_time, "5\u00b5s", 5000},
    {parse_time, "2m", 120000000000},
    {parse_time, "1m30s", 90000000000},
    {parse_time, "2 Hours", 7200000000000},
    {parse_count, "5k", 5000},
    {parse_count, "0", 0},
};

START_TEST(reads_what_people_type)
{
    uint64_t value = 1;
    ck_assert_pstr_eq(readings[_i].parse(readings[_i].text, &value), NULL);
    ck_assert_uint_eq(value, readings[_i].value);
}
END_TEST

static const struct {
    const char *(*parse)(const char *, uint64_t *);
    const char *text, *reason;
} refusals[] = {
    {parse_time, "1,000ms", "ambiguous"},   {parse_size, "1,024", "ambiguous"},
    {parse_time, "-5ms", "negative"},       {parse_time, "", "expected a time"},
    {parse_time, "5MB", "expected a time"}, {parse_time, "1s2", "expected a time"},
    {parse_time, "1.2.3s", "expected"},     {parse_size, "5ms", "expected a size"},
    {parse_size, "1M1K", "expected"},       {parse_size, "1.5", "whole number"},
    {parse_size, "99999999999T", "large"},  {parse_count, "18446744073709551616", "large"},
    {parse_count, "1e9", "expected"},       {parse_size, "M", "expected"},
};

START_TEST(refuses_with_the_reason)
{
    uint64_t value = 7;
    const char *problem = refusals[_i].parse(refusals[_i].text, &value);
    ck_assert_ptr_nonnull(problem);
    ck_assert_ptr_nonnull(strstr(problem, refusals[_i].reason));
    ck_assert_uint_eq(value, 7);
}
END_TEST

START_TEST(a_timespan_may_lack_either_side)
{
    struct timespan span;
    ck_assert(!parse_timespan("1.5s-2m", &span));
    ck_assert(span.from == 1500000000 && span.to == 120000000000);
    ck_assert(!parse_timespan("-500", &span) && span.from == 0 && span.to == 500000000);
    ck_assert(!parse_timespan("10 s - ", &span) && span.to == UINT64_MAX);
    ck_assert_ptr_nonnull(strstr(parse_timespan("2s-5", &span), "ends before"));
    ck_assert_ptr_nonnull(strstr(parse_timespan("0-1,000", &span), "ambiguous"));
    ck_assert_ptr_nonnull(parse_timespan("5s", &span));
}
END_TEST

START_TEST(a_percentage_may_have_its_sign)
{
    double percent;
    ck_assert(!parse_percent("2,5 %", &percent) && percent == 2.5);
    ck_assert(!parse_percent("10", &percent) && percent == 10);
    ck_assert_ptr_nonnull(parse_percent("10 ms", &percent));
}
END_TEST

START_TEST(units_round_into_the_next_one)
{
    ck_assert_str_eq(human_count(999999).text, "999,999");
    ck_assert_str_eq(human_count(999999999).text, "1.00G");
    ck_assert_str_eq(human_bytes(1023).text, "1023 B");
    ck_assert_str_eq(human_bytes((1 << 20) - 1).text, "1.00 MiB");
    ck_assert_str_eq(human_bytes(UINT64_MAX).text, "16.0 EiB");
    ck_assert_str_eq(human_time(999999).text, "1.00 ms");
    ck_assert_str_eq(human_time(16600000).text, "16.6 ms");
    ck_assert_str_eq(human_time(119600000000).text, "2m00s");
    ck_assert_str_eq(human_percent(0.0001).text, "<0.1%");
    ck_assert_str_eq(human_change(INT64_MIN, human_bytes).text, "-8.00 EiB");
    ck_assert_str_eq(human_round_trip(0.1).text, "0.1");
}
END_TEST

static char *written;
static size_t written_size;

static FILE *capture(void)
{
    free(written);
    return open_memstream(&written, &written_size);
}

static const char *escaped(void (*escape)(FILE *, struct text), const char *text)
{
    FILE *out = capture();
    escape(out, text_of(text));
    fclose(out);
    return written;
}

START_TEST(program_text_stays_text)
{
    ck_assert_str_eq(escaped(escape_terminal, "a\n\033[2J\xff\xc2\x9b\u00e9"),
                     "a\\n\\x1b[2J\\xff\\u009b\u00e9");
    ck_assert_str_eq(escaped(escape_terminal, "\xc0\xaf\xed\xa0\x80\xe2\x82"),
                     "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82");
    ck_assert_str_eq(escaped(escape_json, "</\"\\\n\xff"), "\"\\u003c/\\\"\\\\\\u000a\\\\xff\"");
    ck_assert_str_eq(escaped(escape_markup, "<&\"\x01"), "&lt;&amp;&quot;\\x01");
    ck_assert_str_eq(escaped(escape_csv, "a\"b\n"), "\"a\"\"b\n\"");
    ck_assert_str_eq(escaped(escape_csv, " =1+1"), "\"' =1+1\"");
}
END_TEST

START_TEST(fitted_text_never_passes_its_width)
{
    struct text text = text_of("name::\u65e5\u672c\u8a9e\033\xff::function (file.c:12)");
    ck_assert_uint_eq(escape_width(text), 42);
    for (size_t width = 0; width <= 42; width++) {
        FILE *out = capture();
        size_t used = escape_fitted(out, text, width);
        fclose(out);
        ck_assert_uint_le(used, width);
        ck_assert_uint_eq(escape_width(text_of(written)), used);
        ck_assert(width < 24 || strstr(written, "(file.c:12)"));
    }
}
END_TEST

START_TEST(paragraphs_break_at_spaces_where_they_can)
{
    FILE *out = capture();
    wrap_print(out, "one two three four five 0123456789012345678901", 0, 2, 20);
    fclose(out);
    ck_assert_str_eq(written, "one two three four\n  five\n  012345678901234567\n  8901\n");
}
END_TEST

UNIT_SUITE(text)
{
    tcase_add_loop_test(tests, reads_what_people_type, 0, COUNT_OF(readings));
    tcase_add_loop_test(tests, refuses_with_the_reason, 0, COUNT_OF(refusals));
    tcase_add_test(tests, a_timespan_may_lack_either_side);
    tcase_add_test(tests, a_percentage_may_have_its_sign);
    tcase_add_test(tests, units_round_into_the_next_one);
    tcase_add_test(tests, program_text_stays_text);
    tcase_add_test(tests, fitted_text_never_passes_its_width);
    tcase_add_test(tests, paragraphs_break_at_spaces_where_they_can);
}
