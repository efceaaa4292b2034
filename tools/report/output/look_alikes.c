#include "tools/report/output/look_alikes.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/shared/base/hash.h"
#include "runtime/shared/base/memory.h"
#include "tools/model/ordering.h"
#include "tools/report/stack.h"

// From the most telling to the least.
enum aspect { ASPECT_FOLDED, ASPECT_WHOLE, ASPECT_ADDRESSES, ASPECTS };

// A stack's frames once in each aspect, each time followed by a step with no frame.
struct path {
    struct look_alike *row;
    ARRAY(struct step {
        uint64_t key;
        struct mark mark;
    })
    steps;
};

static uint64_t hash_shown(const struct report *report, const struct look_alike *row,
                           unsigned depth)
{
    char *text = NULL;
    size_t size = 0;
    struct report copy = *report;
    if (!(copy.out = open_memstream(&text, &size)))
        memory_exhausted();
    stack_print(&copy, row->stack, 0, depth);
    fclose(copy.out);
    uint64_t hash = hash_bytes(row->looks, text, size);
    free(text);
    return hash;
}

static void add_steps(struct analysis *analysis, struct path *path, enum aspect aspect)
{
    const struct symbol_stack *stack =
        (aspect == ASPECT_FOLDED ? stack_resolve_folded : stack_resolve)(analysis,
                                                                         path->row->stack);
    ARRAY_FOR_EACH (frame, &stack->frames) {
        if ((*frame)->wrapper && !(*frame)->hosted)
            continue;
        const char *site = stack_frame_site(analysis, *frame);
        bool by_address = aspect == ASPECT_ADDRESSES;
        *ARRAY_ADD(&path->steps) =
            (struct step){hash_bytes(by_address ? (*frame)->offset : 0, site, strlen(site)),
                          {*frame, by_address}};
    }
    *ARRAY_ADD(&path->steps) = (struct step){0};
}

// The count of its steps where the two are equal.
static size_t parting_of(const struct path *a, const struct path *b)
{
    size_t at = 0;
    while (at < a->steps.count && a->steps.items[at].key == b->steps.items[at].key)
        at++;
    return at;
}

static int by_steps(const void *left, const void *right)
{
    const struct path *a = left, *b = right;
    size_t at = parting_of(a, b);
    return at == a->steps.count ? 0 : COMPARE(a->steps.items[at].key, b->steps.items[at].key);
}

// Of sorted paths, the first and the last part the soonest.
static void split(struct path *paths, size_t count, unsigned marks_left)
{
    size_t at = parting_of(paths, paths + count - 1);
    if (!marks_left || at == paths->steps.count)
        return;
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct step step = paths[first].steps.items[at];
        for (; end < count && paths[end].steps.items[at].key == step.key; end++)
            if (step.mark.frame)
                paths[end].row->marks[paths[end].row->count++] = step.mark;
        split(paths + first, end - first, marks_left - 1);
    }
}

static void mark_group(struct analysis *analysis, struct path *paths, size_t count)
{
    for (size_t index = 0; index < count; index++)
        for (enum aspect aspect = 0; aspect < ASPECTS; aspect++)
            add_steps(analysis, &paths[index], aspect);
    qsort(paths, count, sizeof *paths, by_steps);
    split(paths, count, MOST_MARKS);
    for (size_t index = 0; index < count; index++)
        ARRAY_FREE(&paths[index].steps);
}

static int by_looks(const void *left, const void *right)
{
    const struct path *a = left, *b = right;
    return COMPARE(a->row->looks, b->row->looks);
}

void look_alikes_mark(struct report *report, struct look_alike *rows, size_t count, unsigned depth)
{
    ARRAY(struct path) paths = {0};
    for (struct look_alike *row = rows; row < rows + count; row++) {
        row->looks = hash_shown(report, row, depth);
        ARRAY_ADD(&paths)->row = row;
    }
    ARRAY_SORT(&paths, by_looks);
    for (size_t first = 0, end = 0; first < paths.count; first = end) {
        while (end < paths.count && paths.items[first].row->looks == paths.items[end].row->looks)
            end++;
        if (end - first > 1)
            mark_group(report->analysis, paths.items + first, end - first);
    }
    ARRAY_FREE(&paths);
}

void look_alike_print(struct report *report, const struct look_alike *row, unsigned indent)
{
    for (const struct mark *mark = row->marks; mark < row->marks + row->count; mark++) {
        const char *site = stack_frame_site(report->analysis, mark->frame);
        if (mark->needs_address)
            report_line(report, indent, STYLE_DIM, "via %s at 0x%" PRIx64, site,
                        mark->frame->offset);
        else
            report_line(report, indent, STYLE_DIM, "via %s", site);
    }
}
