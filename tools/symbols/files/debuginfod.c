#include "tools/symbols/files/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/text/progress.h"

struct client_library {
    void *(*begin)(void);
    int (*find)(void *client, const unsigned char *build_id, int length, char **path);
    void (*set_progress)(void *client, int (*show)(void *client, long done, long total));
    void (*end)(void *client);
};

static struct progress progress;

static int show_progress(void *client, long done, long total)
{
    (void)client;
    progress_update(&progress, (uint64_t)GREATER(done, 0), (uint64_t)GREATER(total, 0));
    return 0;
}

static bool load_library(struct client_library *library)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return false;
    library->begin = dlsym(handle, "debuginfod_begin");
    library->find = dlsym(handle, "debuginfod_find_debuginfo");
    library->end = dlsym(handle, "debuginfod_end");
    library->set_progress = dlsym(handle, "debuginfod_set_progressfn");
    return library->begin && library->find && library->set_progress && library->end;
}

char *debuginfod_fetch(struct text build_id, const char **problem)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[strspn(servers, " ")])
        return NULL;
    // The library's own defaults let a silent server hold a report up for minutes.
    setenv("DEBUGINFOD_TIMEOUT", "4", false);
    setenv("DEBUGINFOD_RETRY_LIMIT", "0", false);
    struct client_library library;
    void *client = load_library(&library) ? library.begin() : NULL;
    if (!client) {
        *problem = "libdebuginfod.so.1 cannot be loaded";
        return NULL;
    }
    char *path = NULL;
    progress = progress_begin("Downloading debug information (--offline skips it)");
    library.set_progress(client, show_progress);
    int result =
        library.find(client, (const unsigned char *)build_id.bytes, (int)build_id.length, &path);
    progress_end(&progress);
    library.end(client);
    if (result >= 0) {
        close(result);
        return path;
    }
    if (result == -ETIME)
        *problem = "the server is too slow; raise DEBUGINFOD_TIMEOUT, or pass --offline";
    else if (result != -ENOENT)
        *problem = strerror(-result);
    return NULL;
}
