#include "interpose/real.h"

#include <string.h>

#include "interpose/allocator_api.h"
#include "interpose/rebind.h"
#include "runtime/linkage.h"
#include "runtime/session/session.h"
#include "runtime/unwind/readable.h"

struct real_functions real;

static void *find(const char *name, bool old)
{
    return linkage_address(linkage_next_definer(name), name, old);
}

// What a hook calls must be the C library's own. A sanitizer's version fails until its runtime has
// started, and then checks holdup's memory; a replaced clock may lie, and take a hooked lock.
static bool is_called_by_hooks(const char *name)
{
    static const char *const prefixes[] = {"mem", "str", "clock_gettime", "dl_iterate_phdr",
                                           "pthread_getcpuclockid"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return strcmp(name, "memalign") != 0;
    return false;
}

// AddressSanitizer refuses to start behind another library, lest that take its calls. The hooks
// pass them all on.
EXPORT const char *__asan_default_options(void); // NOLINT(bugprone-reserved-identifier)

const char *__asan_default_options(void) // NOLINT(bugprone-reserved-identifier)
{
    return "verify_asan_link_order=0";
}

void hooks_prepare(void)
{
    static _Atomic bool is_prepared, is_pinned;
    if (is_prepared)
        return;
    struct link_map *c_library = linkage_next_definer("gnu_get_libc_version");
    if (c_library && !atomic_exchange(&is_pinned, true))
        rebind_own_imports(c_library, is_called_by_hooks);
#define REAL_FIND(name) real.name = find(#name, false);
    REAL_FUNCTIONS(REAL_FIND)
    real.old_cond_wait = find("pthread_cond_wait", true);
    real.old_cond_timedwait = find("pthread_cond_timedwait", true);
    struct link_map *duplicator = linkage_next_definer("strdup");
    real.allocator_duplicates =
        duplicator != c_library && duplicator == linkage_definer(linkage_first(), "malloc");
    new_hooks_prepare();
    readable_start();
    is_prepared = true;
}

void hooks_install(void)
{
    allocator_api_install();
    spawn_hooks_install();
    frame_hooks_install();
}
