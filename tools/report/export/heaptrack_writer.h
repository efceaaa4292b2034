// Writes version 3 of the text format that heaptrack_print and heaptrack's GUI read.
//
// There, a "block kind" is a size and a stack, and allocations and frees name only the kind. A
// reader calls a free temporary if it comes right after an allocation of its kind, so this writer
// orders the frees between two allocations to make that true of just those that it is told are.
//
// The GUI crashes unless kinds are numbered in the order of their first allocation, and some here
// are only ever freed. So the changes wait in a temporary file until all kinds are known.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "runtime/shared/base/map.h"
#include "tools/report/analysis.h"

struct heaptrack_kind {
    uint64_t size, trace;
    uint32_t number; // In the output; 0 until it is settled.
};

struct heaptrack_writer {
    FILE *out, *changes;
    struct analysis *analysis;
    struct map strings, addresses, nodes, traces, kind_of_block;
    ARRAY(struct heaptrack_kind) kinds;
    ARRAY(uint32_t) numbered_kinds;
    uint64_t allocations;
    uint32_t just_allocated; // The kind of the last line that a reader remembers, or 0.
    ARRAY(uint32_t) frees;   // Not yet among the changes.
};

// Both exit with a message where the temporary file fails.
void heaptrack_begin(struct heaptrack_writer *writer, FILE *out, struct analysis *analysis);
void heaptrack_end(struct heaptrack_writer *writer);

// Never 0.
uint32_t heaptrack_kind(struct heaptrack_writer *writer, uint32_t stack, uint64_t size);
void heaptrack_allocate(struct heaptrack_writer *writer, uint32_t kind);
void heaptrack_free(struct heaptrack_writer *writer, uint32_t kind, bool is_temporary);
// Changes a stack's live bytes, up or down, without counting an allocation.
void heaptrack_adjust(struct heaptrack_writer *writer, uint32_t stack, int64_t bytes);

void heaptrack_time(struct heaptrack_writer *writer, uint64_t milliseconds);
void heaptrack_resident(struct heaptrack_writer *writer, uint64_t bytes);
void heaptrack_command(struct heaptrack_writer *writer, struct text command_line);
