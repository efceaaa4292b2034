#include "runtime/session/restart.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#include "runtime/linkage.h"
#include "runtime/pages.h"
#include "runtime/session/environment.h"

#define PRELOAD_PREFIX "LD_PRELOAD="
#define JEMALLOC_SUFFIX ":libjemalloc.so.2"

void restart_on_jemalloc_if_asked(char *const *environment)
{
    const char *wanted = environment_get(environment, "HOLDUP_ALLOCATOR");
    const char *preload = environment_get(environment, "LD_PRELOAD");
    // Where the loader itself was the command, the arguments are no longer the original ones.
    if (!wanted || strcmp(wanted, "jemalloc") != 0 || strstr(preload, "libjemalloc") ||
        linkage_definer(linkage_first(), "mallctl") || !getauxval(AT_BASE))
        return;
    char *path = pages_map(PATH_MAX + sizeof PRELOAD_PREFIX JEMALLOC_SUFFIX + strlen(preload));
    if (!path || SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_MAX - 1) <= 0)
        return;
    char *entry = path + PATH_MAX;
    stpcpy(stpcpy(stpcpy(entry, PRELOAD_PREFIX), preload), JEMALLOC_SUFFIX);
    char **extended = environment_copy(environment, "LD_PRELOAD", entry);
    if (extended)
        SYSTEM_CALL(SYS_execve, path, environment_arguments(), extended);
}
