// Stack samples and hardware samples that the program supplied, summed up by kind and stack.
// The window and the thread filter apply to a sample's own time and thread.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "tools/model/keyed.h"
#include "tools/model/model.h"

struct sample_site {
    uint32_t stack;
    uint64_t count, weight;
};

struct sample_kind {
    uint32_t name; // The kind, or the hardware counter.
    bool hardware;
    uint64_t count, weight;
    KEYED(struct sample_site) sites;
};

typedef KEYED(struct sample_kind) sample_kind_list;

struct samples;

extern const struct model_part samples_part;

// In the order of first use. Weights of different kinds have different units.
const sample_kind_list *samples_kinds(const struct samples *samples);
// Never empty.
const char *samples_kind_name(const struct catalog *catalog, const struct sample_kind *kind);
