// The call stacks behind each part of resident memory.
#pragma once

#include "tools/model/heap/summary.h"
#include "tools/report/report.h"

uint64_t site_mean_size(const struct heap_site *site);
// About how many were live at the heap's peak or at the end, whichever is more.
uint64_t site_most_blocks(const struct heap_site *site);
// The site of malloc with the most in headers and padding; NULL for none.
const struct heap_site *most_padded_site(const struct heap_summary *summary,
                                         enum allocator_kind allocator);

// Over all selected processes, whose allocator is taken to be this one.
void memory_block_sites_print(struct report *report, enum allocator_kind allocator);
// Mappings, pins and unjoined threads.
void memory_process_sites_print(struct report *report, const struct model_process *process);
