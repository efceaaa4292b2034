// One call of the library's ATTACH_ENTRY in another process, with the loading that it may need.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "runtime/shared/wire/handshake.h"
#include "tools/trace/failure.h"

struct visit_request {
    pid_t pid;
    struct welcome welcome;
    int region;          // -1 for none.
    const char *library; // NULL to load nothing.
    bool despite_seccomp;
    bool is_one_of_many; // Others wait for their turn, so it gives up sooner.
    bool only_looks;     // Whether anything is known to stand in the way.
};

struct visit_result {
    bool is_done;
    uint64_t stop_ns;       // The longest that a thread was kept from its work.
    struct failure failure; // Goes on from the program's name.
};

// May wait for as long as the process does.
struct visit_result visit_process(const struct visit_request *request);
