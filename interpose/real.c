#include "interpose/real.h"

#include <string.h>

#include "interpose/rebind.h"
#include "runtime/heap/allocator.h"
#include "runtime/linkage.h"
#include "runtime/recorder.h"
#include "runtime/unwind/readable.h"

struct real_functions real;

#define ROW(symbol, how, member) .name = #symbol, .kind = (how), .real = (void **)&real.member
#define ROW_STANDARD(symbol) {ROW(symbol, HOOK_EXPORTED, symbol)},
#define ROW_OLD(symbol) {ROW(symbol, HOOK_EXPORTED_AS_OLD, old_##symbol)},
#define ROW_OPERATOR(symbol, ...) {ROW(symbol, HOOK_OF_OPERATOR, symbol)},
#define ROW_PROBED(symbol, how, ...) {ROW(symbol, how, symbol), .function = hook_##symbol},
#define ROW_ENTRY(symbol, signature) ROW_PROBED(symbol, HOOK_OF_ALLOCATOR)
// clang-format off
struct hook hooks[] = {
    STANDARD_HOOKS(ROW_STANDARD) OLD_VERSION_HOOKS(ROW_OLD) NEW_HOOKS(ROW_OPERATOR)
    DELETE_HOOKS(ROW_OPERATOR) PROBED_HOOKS(ROW_PROBED) ALLOCATOR_HOOKS(ROW_ENTRY) {0}
};
// clang-format on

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

// A program that looks for a function which this C library lacks must not find its hook. The
// symbol, and the references that are bound to it by now, get the real function's address, which is
// 0.
static void withdraw_needless_hooks(void)
{
    for (struct hook *hook = hooks; hook->name && hook_is_exported(hook); hook++)
        hook->definer = hook->kind == HOOK_EXPORTED && !*hook->real ? linkage_self() : NULL;
    rebind(TO_REAL_FUNCTIONS);
    for (struct hook *hook = hooks; hook->name && hook_is_exported(hook); hook++)
        hook->definer = NULL;
}

void hooks_prepare(void)
{
    static _Atomic bool is_prepared, is_pinned;
    if (is_prepared)
        return;
    struct link_map *c_library = linkage_next_definer("gnu_get_libc_version");
    if (c_library && !atomic_exchange(&is_pinned, true))
        rebind_own_imports(c_library, is_called_by_hooks);
    for (struct hook *hook = hooks; hook->name && hook_is_exported(hook); hook++) {
        bool old = hook->kind == HOOK_EXPORTED_AS_OLD;
        hook->function = linkage_address(linkage_self(), hook->name, old);
        if (hook->kind != HOOK_OF_OPERATOR)
            *hook->real = find(hook->name, old);
    }
    withdraw_needless_hooks();
    struct link_map *duplicator = linkage_next_definer("strdup");
    real.allocator_duplicates =
        duplicator != c_library && duplicator == linkage_definer(linkage_first(), "malloc");
    new_hooks_prepare();
    readable_start();
    is_prepared = true;
}

// `sign` is a name by which to know the library.
static void choose_from_library(const char *sign, enum hook_kind kind)
{
    // One that comes before this library serves calls that no hook sees.
    struct link_map *definer = linkage_is_overridden(sign) ? NULL : linkage_later_definer(sign);
    for (struct hook *hook = hooks; definer && hook->name; hook++) {
        if (hook->kind != kind || hook->definer || !linkage_symbol(definer, hook->name, false) ||
            linkage_definer(linkage_first(), hook->name) != definer)
            continue;
        *hook->real = linkage_address(definer, hook->name, false);
        hook->definer = definer;
    }
}

static void choose_from_allocators(void)
{
    real.sallocx = find("sallocx", false);
    real.mallctlnametomib = find("mallctlnametomib", false);
    real.mi_heap_visit_blocks = find("mi_heap_visit_blocks", false);
    choose_from_library("mallocx", HOOK_OF_ALLOCATOR);
    choose_from_library("tc_malloc", HOOK_OF_ALLOCATOR);
    choose_from_library("mi_malloc", HOOK_OF_ALLOCATOR);
}

void hooks_install(void)
{
    choose_from_allocators();
    struct text text = text_of("the allocator's own entry points could not be hooked: their blocks "
                               "are missing, and blocks that they free look leaked");
    if (!rebind(TO_HOOKS))
        RECORD_EVENT(session_control(), .type = EVENT_NOTICE, .notice = {&text});
    choose_from_library("pidfd_spawn", HOOK_OF_SYSTEM);
    // Without this one, __register_frame would leave pointers to freed data.
    choose_from_library("__deregister_frame", HOOK_OF_SYSTEM);
    rebind(TO_HOOKS);
}

// The standard library's operators need no hook, since they call malloc and free.
static void choose_exported(void)
{
    linkage_stands_first = true;
    new_hooks_prepare();
    for (struct hook *hook = hooks; hook->name && hook_is_exported(hook); hook++) {
        struct link_map *definer = linkage_next_definer(hook->name);
        if (*hook->real && !linkage_is_overridden(hook->name) &&
            (hook->kind != HOOK_OF_OPERATOR || linkage_symbol(definer, "malloc", false)))
            hook->definer = definer;
    }
}

bool hooks_bind(void)
{
    static bool has_chosen;
    if (!has_chosen) {
        if (linkage_is_overridden("gnu_get_libc_version"))
            choose_exported();
        choose_from_allocators();
        // It goes by the symbols that are about to change.
        if (!allocator.code.size)
            allocator_identify();
        has_chosen = true;
    }
    return rebind(TO_HOOKS);
}

void hooks_unbind(void)
{
    rebind(TO_REAL_FUNCTIONS);
}
