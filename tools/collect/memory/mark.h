// Follows a graph from its roots, and says for each allocating stack what is lost, and what keeps
// the rest.
#pragma once

#include "tools/collect/memory/graph.h"

typedef ARRAY(struct event) mark_events;

// The UNREACHABLE, KEPT and KEPT_THROUGH events, without their process.
mark_events mark_graph(const struct graph *graph);
