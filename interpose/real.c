#include "interpose/real.h"

#include "runtime/linkage.h"
#include "runtime/session/session.h"

struct real_functions real;

static void *find(const char *name, bool old)
{
    return linkage_address(linkage_next_definer(name), name, old);
}

void hooks_prepare(void)
{
    static _Atomic bool is_prepared;
    if (is_prepared)
        return;
#define REAL_FIND(name) real.name = find(#name, false);
    REAL_FUNCTIONS(REAL_FIND)
    real.old_cond_wait = find("pthread_cond_wait", true);
    real.old_cond_timedwait = find("pthread_cond_timedwait", true);
    new_hooks_prepare();
    is_prepared = true;
}
