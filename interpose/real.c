#include "interpose/real.h"

#include <string.h>

#include "interpose/rebind.h"
#include "runtime/linkage.h"
#include "runtime/recorder.h"
#include "runtime/unwind/readable.h"

struct real_functions real;

#define ROW_STANDARD(name) {#name, HOOK_EXPORTED, (void **)&real.name, NULL},
#define ROW_OLD(name) {#name, HOOK_EXPORTED_AS_OLD, (void **)&real.old_##name, NULL},
#define ROW_PROBED(name, kind, ...) {#name, kind, (void **)&real.name, hook_##name},
#define ROW_ENTRY(name, signature) ROW_PROBED(name, HOOK_OF_ALLOCATOR)
const struct hook hooks[] = {STANDARD_HOOKS(ROW_STANDARD) OLD_VERSION_HOOKS(ROW_OLD)
                                 PROBED_HOOKS(ROW_PROBED) ALLOCATOR_HOOKS(ROW_ENTRY){0}};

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
    for (const struct hook *hook = hooks; hook->name; hook++)
        if (!hook->function)
            *hook->real = find(hook->name, hook->kind == HOOK_EXPORTED_AS_OLD);
    struct link_map *duplicator = linkage_next_definer("strdup");
    real.allocator_duplicates =
        duplicator != c_library && duplicator == linkage_definer(linkage_first(), "malloc");
    new_hooks_prepare();
    readable_start();
    is_prepared = true;
}

// `sign` is a name by which to know the library. False if it is there, but could not be hooked.
static bool rebind_library(const char *sign, enum hook_kind kind)
{
    // One that comes before this library serves calls that no hook sees.
    struct link_map *definer = linkage_definer(linkage_self(), sign);
    return !definer || linkage_is_overridden(sign) || rebind(definer, kind);
}

void hooks_install(void)
{
    static const char *const allocators[] = {"mallocx", "tc_malloc", "mi_malloc"};
    real.sallocx = find("sallocx", false);
    real.mallctlnametomib = find("mallctlnametomib", false);
    real.mi_heap_visit_blocks = find("mi_heap_visit_blocks", false);
    struct text text = text_of("the allocator's own entry points could not be hooked: their blocks "
                               "are missing, and blocks that they free look leaked");
    for (size_t i = 0; i < COUNT_OF(allocators); i++)
        if (!rebind_library(allocators[i], HOOK_OF_ALLOCATOR))
            RECORD_EVENT(session_control(), .type = EVENT_NOTICE, .notice = {&text});
    rebind_library("pidfd_spawn", HOOK_OF_SYSTEM);
    // Without this one, __register_frame would leave pointers to freed data.
    rebind_library("__deregister_frame", HOOK_OF_SYSTEM);
}
