#include "tools/report/serve/prometheus.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "runtime/shared/base/hash.h"
#include "tools/model/ordering.h"
#include "tools/text/escape.h"
#include "tools/text/message.h"

enum { LABEL_WIDTH = 160, LABEL_BYTES = 4 * LABEL_WIDTH, NS_PER_SECOND = 1000000000 };

static uint64_t limit_of(unsigned bucket)
{
    return UINT64_C(1) << (FIRST_BUCKET_BITS + bucket * BUCKET_STEP_BITS);
}

void buckets_add(struct buckets *buckets, const struct distribution *durations)
{
    for (unsigned bucket = 0; bucket < FINITE_BUCKETS; bucket++)
        buckets->numbers[bucket] += distribution_count_below(durations, limit_of(bucket));
    buckets->numbers[HISTOGRAM_COUNT] += durations->count;
    buckets->numbers[HISTOGRAM_SUM] += durations->sum;
}

char *prometheus_label(const char *key, const char *value)
{
    struct text text = {value, strnlen(value, LABEL_BYTES)};
    char *shown = escape_copy((struct text){value, escape_prefix_length(text, LABEL_WIDTH)});
    char *label = string_format("%s=\"", key);
    for (const char *next = shown; *next; next++)
        string_append(&label, "%s%c", strchr("\"\\", *next) ? "\\" : "", *next);
    string_append(&label, "\"");
    free(shown);
    return label;
}

static uint64_t key_of(uint64_t seed, const char *string)
{
    return hash_bytes(seed, string, strlen(string));
}

struct labelled *labelled_at(labelled_list *list, const char *key, const char *value, size_t most)
{
    char *label = key ? prometheus_label(key, value) : string_format("%s", "");
    if (list->count >= most && !KEYED_FIND(list, key_of(0, label))) {
        free(label);
        label = prometheus_label(key, "[other]");
    }
    struct labelled *item = KEYED_GET(list, key_of(0, label));
    free(item->label);
    item->label = label;
    return item;
}

static void labelled_free(labelled_list *list)
{
    ARRAY_FOR_EACH (item, list)
        free(item->label);
    KEYED_FREE(list);
}

static bool is_counter(const char *name)
{
    return fnmatch("*_total", name, 0) == 0;
}

static void put_heading(FILE *out, const char *name, const char *help, const char *type)
{
    fprintf(out, "# HELP holdup_%s %s\n# TYPE holdup_%s %s\n", name, help, name,
            type
                ?: is_counter(name) ? "counter"
                                    : "gauge");
}

static void put_seconds(FILE *out, uint64_t ns)
{
    fprintf(out, "%" PRIu64 ".%09" PRIu64, ns / NS_PER_SECOND, ns % NS_PER_SECOND);
}

// Prometheus takes any fall for a restart, and would then count the whole value again.
static uint64_t never_less(struct answering *answering, uint64_t key, uint64_t value)
{
    if (answering->before)
        value = GREATER(value, readings_get(answering->before, key).values[0]);
    return readings_at(&answering->now, key)->values[0] = value;
}

static void put_sample(FILE *out, const char *name, const char *suffix, const char *labels,
                       uint64_t value, bool is_time)
{
    fprintf(out, *labels ? "holdup_%s%s{%s} " : "holdup_%s%s%s ", name, suffix, labels);
    if (is_time)
        put_seconds(out, value);
    else
        fprintf(out, "%" PRIu64, value);
    fputc('\n', out);
}

static void put_value(struct answering *answering, const char *name, const char *labels,
                      uint64_t value)
{
    if (is_counter(name))
        value = never_less(answering, key_of(key_of(0, name), labels), value);
    put_sample(answering->out, name, "", labels, value, strstr(name, "_seconds"));
}

void prometheus_single(struct answering *answering, const char *name, const char *help,
                       const char *labels, uint64_t value)
{
    put_heading(answering->out, name, help, NULL);
    put_value(answering, name, labels ?: "", value);
}

static int compare_values(const void *left, const void *right)
{
    const struct labelled *a = left, *b = right;
    return COMPARE(b->value, a->value) ?: strcmp(a->label, b->label);
}

void prometheus_values(struct answering *answering, const char *name, const char *help,
                       labelled_list *list, size_t most)
{
    if (list->count)
        put_heading(answering->out, name, help, NULL);
    ARRAY_SORT(list, compare_values);
    for (size_t index = 0; index < LESSER(list->count, most); index++)
        put_value(answering, name, list->items[index].label, list->items[index].value);
    labelled_free(list);
}

static void put_histogram(FILE *out, const char *name, const struct labelled *item)
{
    const uint64_t *numbers = item->durations.numbers;
    for (unsigned bucket = 0; bucket <= FINITE_BUCKETS; bucket++) {
        fprintf(out, "holdup_%s_bucket{%s%sle=\"", name, item->label, *item->label ? "," : "");
        if (bucket < FINITE_BUCKETS)
            put_seconds(out, limit_of(bucket));
        else
            fputs("+Inf", out);
        fprintf(out, "\"} %" PRIu64 "\n", numbers[bucket]);
    }
    put_sample(out, name, "_sum", item->label, numbers[HISTOGRAM_SUM], true);
    put_sample(out, name, "_count", item->label, numbers[HISTOGRAM_COUNT], false);
}

void prometheus_histograms(struct answering *answering, const char *name, const char *help,
                           labelled_list *list)
{
    if (list->count)
        put_heading(answering->out, name, help, "histogram");
    ARRAY_FOR_EACH (item, list)
        put_histogram(answering->out, name, item);
    labelled_free(list);
}
