#include "tools/symbols/files/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct client_library {
    void *(*begin)(void);
    int (*find)(void *client, const unsigned char *build_id, int length, char **path);
    void (*end)(void *client);
};

static bool load_library(struct client_library *library)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return false;
    library->begin = dlsym(handle, "debuginfod_begin");
    library->find = dlsym(handle, "debuginfod_find_debuginfo");
    library->end = dlsym(handle, "debuginfod_end");
    return library->begin && library->find && library->end;
}

char *debuginfod_fetch(struct text build_id, const char **problem)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    struct client_library library;
    void *client = load_library(&library) ? library.begin() : NULL;
    if (!client) {
        *problem = "libdebuginfod.so.1 cannot be loaded";
        return NULL;
    }
    char *path = NULL;
    int result =
        library.find(client, (const unsigned char *)build_id.bytes, (int)build_id.length, &path);
    library.end(client);
    if (result >= 0) {
        close(result);
        return path;
    }
    if (result != -ENOENT)
        *problem = strerror(-result);
    return NULL;
}
