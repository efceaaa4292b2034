// The sections of the heap report that have files of their own.
#pragma once

#include "tools/report/heap/heap_report.h"

// A column for a member of the row's `figures`, under that member's own name.
#define FIGURE(type, member, ...)                                                      \
    {                                                                                  \
#member, offsetof(type, figures.member), sizeof(uint64_t), .kind = __VA_ARGS__ \
    }

// Text only: the sites that hold the peak, that leak and that grow.
void heap_rankings_print(struct report *report);
void heap_distributions_print(struct report *report);
void heap_mappings_print(struct report *report);
void heap_resident_print(struct report *report);

// For `memory` too.
struct resident_history;
const char *mapping_kind(unsigned flags);
// Keeps evenly spaced samples that end with the last one, and the largest.
void resident_thin_out(struct resident_history *history, size_t samples);
