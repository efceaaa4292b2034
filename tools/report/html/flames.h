// A page's flame graphs: for each metric that has any weight, the plain tree and the inverted one.
#pragma once

#include "tools/report/html/page.h"
#include "tools/report/html/widest.h"

struct page_flame {
    const struct metric *metric;
    struct pruned_tree plain, inverted;
};

struct page_flames {
    ARRAY(struct page_flame) list;
    bool has_old;
    struct name_pool labels;
};

// Before analysis_run.
void page_flames_attach(struct analysis *analysis);
// Fills zeroed flames. `old` is NULL unless two traces are compared.
void page_flames_build(struct page_flames *flames, struct analysis *analysis, struct analysis *old);
// Adds the member `flames`. The narrowest boxes are left out; the others keep their exact widths.
void page_flames_write(struct page *page, const struct page_flames *flames);
void page_flames_free(struct page_flames *flames);
