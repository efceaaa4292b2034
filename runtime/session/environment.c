#include "runtime/session/environment.h"

#include <string.h>
#include <unistd.h>

#include "runtime/linkage.h"
#include "runtime/pages.h"

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier)

// The kernel leaves the count of arguments there, then the arguments, then the environment.
char **environment_arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

char **environment_current(void)
{
    return environ ? environ : environment_arguments() + *(long *)__libc_stack_end + 1;
}

static const char *value_if_named(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

const char *environment_get(char *const *environment, const char *name)
{
    const char *value = NULL;
    for (; environment && *environment && !value; environment++)
        value = value_if_named(*environment, name);
    return value;
}

bool environment_preloads_us(char *const *environment)
{
    const char *list = environment_get(environment, "LD_PRELOAD"), *path = linkage_self()->l_name;
    const char *slash = strrchr(path, '/');
    return list && strstr(list, slash ? slash + 1 : path);
}

char **environment_copy(char *const *environment, const char *without, char *entry)
{
    size_t count = 0, kept = 0;
    while (environment[count])
        count++;
    char **copy = pages_map((count + 2) * sizeof *copy);
    if (!copy)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!without || !value_if_named(environment[i], without))
            copy[kept++] = environment[i];
    copy[kept] = entry;
    return copy;
}
