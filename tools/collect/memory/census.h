// Counts the resident pages in each area of a process, a few milliseconds at a time.
//
// It reads pagemap, which holds the process's mmap lock for one page table at a time. smaps would
// hold it for a whole mapping, and so could stall the program.
#pragma once

#include "tools/collect/memory/areas.h"

// Anonymous bytes. The second are in pages that are mapped more than once.
struct page_tally {
    uint64_t exclusive, common;
};

struct census_site {
    uint64_t key; // Its flags and its stack.
    struct page_tally anonymous;
    uint64_t file_bytes;
};

struct census_findings {
    uint64_t recorder_bytes, arenas;
    double true_share;       // Of the anonymous pages that seem to be shared.
    struct map site_bytes;   // By key.
    struct map common_pages; // From a run of 64 pages of one file or family, to a bit for each.
};

// A zeroed one is ready.
struct census {
    struct census_findings found; // By the last one that was finished.
    struct areas areas;
    size_t next_area;
    uint64_t next_address;
    struct page_tally kinds[AREA_KINDS];
    ARRAY(struct census_site) sites;
    struct map site_numbers, common_pages;
};

static inline bool census_has_begun(const struct census *census)
{
    return census->areas.list.count > 0;
}

// Begins one, or goes on. True once it is finished and noted. `anonymous` is the kernel's total.
bool census_advance(struct census *census, const struct watched *watched, uint64_t anonymous);
void census_free(struct census *census);
// The bytes of this process's pages that are in `seen`, to which it adds the others.
uint64_t census_bytes_seen_before(const struct census *census, struct map *seen);
uint64_t census_count_present(int pagemap, uint64_t start, uint64_t end);
