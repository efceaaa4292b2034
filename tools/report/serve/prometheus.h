// Writes Prometheus's text format. A name that ends in "_total" is that of a counter, which is
// never allowed to fall below the answer before. One with "_seconds" takes nanoseconds.
#pragma once

#include "tools/model/distribution.h"
#include "tools/report/serve/pages.h"

// A distribution is exact at powers of two. These give 1 microsecond to 69 seconds.
enum { FIRST_BUCKET_BITS = 10, BUCKET_STEP_BITS = 2, FINITE_BUCKETS = 14 };
// A histogram's numbers: how many lie below each limit, and then these.
enum { HISTOGRAM_COUNT = FINITE_BUCKETS, HISTOGRAM_SUM, HISTOGRAM_NUMBERS };

struct buckets {
    uint64_t numbers[HISTOGRAM_NUMBERS];
};

void buckets_add(struct buckets *buckets, const struct distribution *durations);

// What is known of the values of one label. A zeroed one is empty.
struct labelled {
    char *label; // KEY="VALUE"
    uint64_t value;
    struct buckets durations;
};

typedef KEYED(struct labelled) labelled_list;

// KEY="VALUE", with the value shortened and escaped. The caller frees it.
char *prometheus_label(const char *key, const char *value);
// Values that come out alike share an item. After `most` items, all others share "[other]".
// A NULL key stands for no label.
struct labelled *labelled_at(labelled_list *list, const char *key, const char *value, size_t most);

// Names get the prefix "holdup_". `labels` may be NULL.
void prometheus_single(struct answering *answering, const char *name, const char *help,
                       const char *labels, uint64_t value);
// These take over the list, and write nothing for an empty one. The first writes the `most` largest
// values.
void prometheus_values(struct answering *answering, const char *name, const char *help,
                       labelled_list *list, size_t most);
void prometheus_histograms(struct answering *answering, const char *name, const char *help,
                           labelled_list *list);
