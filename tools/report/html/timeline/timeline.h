// Watches the model for the page's timeline. Whatever the trace's length, it keeps the longest
// spans as they are, and all of them as shares of each thread's time.
#pragma once

#include "runtime/shared/base/map.h"
#include "tools/report/html/page.h"
#include "tools/report/html/timeline/longest.h"
#include "tools/report/html/timeline/sleeps.h"
#include "tools/report/html/timeline/states.h"
#include "tools/report/locks/rows.h"

enum span_kind { SPAN_WAIT, SPAN_HOLD, SPAN_ZONE, SPAN_FRAME, SPAN_IDLE, SPAN_KINDS };
enum { MAX_PLOTS = 32 };

struct lane {
    uint32_t process, pid, tid;
    char *name; // NULL where unknown.
    struct coverage coverage[SPAN_FRAME];
    struct lane_states states;
};

struct plot_curve {
    uint32_t pid, name;
    struct curve curve;
};

struct page_timeline {
    struct model *model;
    const struct heap *heap;
    const struct threads *threads;
    struct explanations explanations;
    uint64_t budget_ns;
    ARRAY(struct lane) lanes;
    struct map lane_numbers; // By process and tid.
    struct map lanes_by_tid; // The newest of each.
    struct longest spans[SPAN_KINDS];
    struct sleeps sleeps;
    struct curve live, resident;
    struct map resident_bytes; // By process.
    uint64_t total_resident_bytes;
    ARRAY(struct plot_curve) plots;
    struct map plot_numbers; // By process and name.
};

// Before the first event. Attaches the parts that it needs.
struct page_timeline *page_timeline_create(struct model *model, uint64_t budget_ns);
// Once the model has finished.
void page_timeline_finish(struct page_timeline *timeline, const struct lock_rows *locks);
// Adds the member `timeline`.
void page_timeline_write(struct page *page, const struct page_timeline *timeline,
                         const struct lock_rows *locks);
void page_timeline_destroy(struct page_timeline *timeline);
