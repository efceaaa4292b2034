#include "tools/collect/launch/libraries.h"

#include <libgen.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "config.h"
#include "runtime/shared/base/compiler.h"
#include "tools/text/message.h"

#define LIBRARY_NAME "libholdup.so"
#define JEMALLOC_NAME "libjemalloc.so.2"

static char *find_in(const char *directory, size_t length, const char *name)
{
    char *path = string_format("%.*s/%s", (int)length, directory, name);
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

// The library is next to a fresh build, or in the installed tree, wherever that has been moved.
static char *find_own_directory(struct failure *failure)
{
    static const char *const places[] = {".", LIBDIR_FROM_BINDIR};
    char *self = realpath("/proc/self/exe", NULL), *found = NULL;
    if (!self)
        self = realpath((const char *)getauxval(AT_EXECFN), NULL);
    const char *home = self ? dirname(self) : "";
    for (size_t i = 0; self && !found && i < COUNT_OF(places); i++) {
        char *place = string_format("%s/%s", home, places[i]);
        char *library = find_in(place, strlen(place), LIBRARY_NAME);
        found = library ? realpath(place, NULL) : NULL;
        free(library);
        free(place);
    }
    if (!found)
        failure_set(failure, "cannot find %s/%s/" LIBRARY_NAME "; install holdup again", home,
                    LIBDIR_FROM_BINDIR);
    free(self);
    return found;
}

char *libraries_find_own(struct failure *failure)
{
    char *directory = find_own_directory(failure);
    char *path = directory ? string_format("%s/" LIBRARY_NAME, directory) : NULL;
    free(directory);
    return path;
}

static int find_next_to(struct dl_phdr_info *module, size_t size, void *found)
{
    (void)size;
    const char *slash = strrchr(module->dlpi_name, '/');
    if (slash)
        *(char **)found =
            find_in(module->dlpi_name, (size_t)(slash - module->dlpi_name), JEMALLOC_NAME);
    return *(char **)found != NULL;
}

// jemalloc cannot be tried with dlopen, and the loader would only warn if it were missing.
static char *find_jemalloc(void)
{
    const char *chosen = getenv("LD_LIBRARY_PATH");
    char *directories = string_format("%s:/usr/local/lib", chosen ? chosen : ""), *found = NULL;
    for (const char *next = directories; !found && *next;) {
        size_t length = strcspn(next, ":");
        found = length ? find_in(next, length, JEMALLOC_NAME) : NULL;
        next += length + (next[length] == ':');
    }
    free(directories);
    if (!found)
        dl_iterate_phdr(find_next_to, &found);
    return found;
}

static void prepend(const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    char *value = rest && *rest ? string_format("%s:%s", item, rest) : string_format("%s", item);
    setenv(variable, value, 1);
    free(value);
}

// LD_PRELOAD cannot hold a space, but the search path can.
static void preload_own(const char *directory, const char *name)
{
    if (strchr(directory, ' ')) {
        prepend("LD_LIBRARY_PATH", directory);
        prepend("LD_PRELOAD", name);
        return;
    }
    char *path = string_format("%s/%s", directory, name);
    prepend("LD_PRELOAD", path);
    free(path);
}

static bool preload_jemalloc(struct failure *failure)
{
    char *path = find_jemalloc();
    if (!path)
        return failure_set(failure, "cannot find " JEMALLOC_NAME "; install it (on Debian: "
                                    "libjemalloc2), or add its directory to LD_LIBRARY_PATH");
    prepend("LD_PRELOAD", strchr(path, ' ') ? JEMALLOC_NAME : path);
    free(path);
    return true;
}

bool libraries_preload(bool jemalloc, struct failure *failure)
{
    char *directory = find_own_directory(failure);
    if (!directory)
        return false;
    bool usable = !strchr(directory, ':') ||
                  failure_set(failure,
                              "the loader cannot preload from %s, because of the colon; move "
                              "holdup to another directory",
                              directory);
    usable = usable && (!jemalloc || preload_jemalloc(failure));
    if (usable)
        preload_own(directory, LIBRARY_NAME);
    free(directory);
    return usable;
}
