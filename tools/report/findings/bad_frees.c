#include "tools/report/findings/inquiry.h"

static void look_for(struct inquiry *inquiry, enum heap_error_kind kind, const char *deed)
{
    struct analysis *analysis = inquiry->analysis;
    ARRAY_FOR_EACH (error, &inquiry->heap->errors) {
        if (!finding_passes_match(inquiry, error->stack) || error->kind != kind ||
            !finding_has_room(inquiry))
            continue;
        bool has_origin = error->allocation_stack != 0;
        finding_add(
            inquiry,
            &(struct finding){
                .text = string_format("%s %s.", stack_site(analysis, error->stack), deed),
                .evidence = string_format(
                    "%s time%s, first at %s in thread %u%s%s.", human_count(error->count).text,
                    plural(error->count), human_time(error->time).text, error->tid,
                    has_origin ? "; it was allocated by " : "",
                    has_origin ? stack_site(analysis, error->allocation_stack) : ""),
                .remedy = "Give the block one owner, who frees it once and as it was allocated.",
                .stack = error->stack,
            });
    }
}

void find_double_free(struct inquiry *inquiry)
{
    look_for(inquiry, HEAP_DOUBLE_FREE, "frees a block that is already free");
}

void find_invalid_free(struct inquiry *inquiry)
{
    look_for(inquiry, HEAP_INVALID_FREE, "frees an address that is no live block");
}

void find_wrong_size(struct inquiry *inquiry)
{
    look_for(inquiry, HEAP_WRONG_SIZE,
             "frees a block with another size than it was allocated with");
}
