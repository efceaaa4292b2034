// Recognises the blocks that the C and C++ runtimes keep until the process ends. The list names
// what they keep, not what they hand out: what it lacks shows as a leak, and no leak is hidden.
#include <string.h>

#include "tools/report/heap/suppressions.h"
#include "tools/report/stack.h"

static const char *const runtime_modules[] = {
    "libc.so",    "libc-2.",   "ld-linux",   "ld-2.",    "ld64.so",  "libstdc++.so", "libc++.so",
    "libc++abi.", "libgcc_s.", "libpthread", "libdl.so", "libdl-2.", "libresolv.so", "libnss_",
};

// Parts of names, since debug information gives them prefixes such as __GI_.
static const char *const keepers[] = {
    // Buffers of streams:
    "_IO_file_doallocate",
    "_IO_wfile_doallocate",
    "sync_with_stdio",
    "ios_base::Init",
    // Locales, messages and time zones:
    "setlocale",
    "textdomain",
    "gettext",
    "gconv_load",
    "gconv_read_conf",
    "gconv_find_shlib",
    "wcsmbs",
    "strerror",
    "strsignal",
    "tzset",
    "tzfile",
    "tz_convert",
    "localtime",
    "gmtime",
    "mktime",
    "strftime",
    "ctime",
    // Name services:
    "nss_",
    "getpwnam",
    "getpwuid",
    "getpwent",
    "getgrnam",
    "getgrgid",
    "getgrent",
    "initgroups",
    "getgrouplist",
    "gethostby",
    "getservby",
    "getprotoby",
    "res_init",
    "resolv_co",
    // Handlers, thread-local storage and the environment:
    "atexit",
    "on_exit",
    "atfork",
    "pthread_setspecific",
    "cxa_get_globals",
    "setenv",
    "putenv",
    "add_to_environ",
    "dlerror",
    "_dl_",
    "register_frame",
};

static bool is_runtime(const char *module)
{
    for (size_t index = 0; module && index < COUNT_OF(runtime_modules); index++)
        if (!strncmp(basename(module), runtime_modules[index], strlen(runtime_modules[index])))
            return true;
    return false;
}

static bool is_loader(const char *module)
{
    return strncmp(basename(module), "ld", 2) == 0;
}

static bool is_keeper(const char *function)
{
    for (size_t index = 0; function && index < COUNT_OF(keepers); index++)
        if (strstr(function, keepers[index]))
            return true;
    return false;
}

bool runtime_owns_stack(struct analysis *analysis, uint32_t stack)
{
    // Most stacks are decided here, without their names.
    const struct catalog *catalog = analysis->catalog;
    uint32_t module = catalog_frame(catalog, catalog_stack(catalog, stack).frame).module;
    if (!is_runtime(catalog_module(catalog, module).path))
        return false;
    const struct symbol_stack *resolved = stack_resolve(analysis, stack);
    for (size_t index = 0; index < resolved->frames.count; index++) {
        const struct symbol_frame *frame = resolved->frames.items[index];
        if (!is_runtime(frame->module))
            return false;
        if (is_loader(frame->module) || is_keeper(frame->function))
            return true;
    }
    return false;
}
