// Which thread may be borrowed, and whether it stands where a call can do no harm.
#pragma once

#include "runtime/shared/base/array.h"
#include "tools/collect/attach/glibc.h"
#include "tools/collect/attach/signal_frame.h"

struct candidate {
    pid_t entry;
    unsigned rank;
    struct standing sleep; // Without the DWARF registers. All zero while it runs.
};
typedef ARRAY(struct candidate) candidate_list;

// The threads that a stop disturbs least come first. Those that it could harm are left out, and all
// are while a lock that loading needs seems to be stuck.
void safe_point_list(const struct remote *remote, const struct glibc *glibc, candidate_list *list);

// Whether that system call can take a stop.
bool safe_point_may_sleep_in(long number);

struct safe_point;
// Does beforehand what it can, to keep the stop short.
struct safe_point *safe_point_create(const struct remote *remote, const struct glibc *glibc);
void safe_point_destroy(struct safe_point *judge);
// For a stopped thread: whether it is on its own stack, and in neither the allocator, the loader
// nor a signal handler. Then `*stack_floor` is how far down that stack may be written.
bool safe_point_holds(struct safe_point *judge, const struct standing *standing,
                      uint64_t *stack_floor);
// Whether a sleeping thread is seen to be unsafe without a stop, which it is then spared.
bool safe_point_rules_out(struct safe_point *judge, const struct candidate *candidate);
