#include "runtime/unwind/libunwind.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/shared/wire/format.h"
#include "runtime/unwind/rule_cache.h"

#if __has_include(<libunwind.h>)
#define UNW_LOCAL_ONLY
#include <libunwind.h>

#define SYMBOL_NAME(macro) SYMBOL_TEXT(macro)
#define SYMBOL_TEXT(name) #name

static __typeof__(unw_backtrace) *backtrace;

// libunwind validates an address by writing it into a pipe that it keeps open, and uses whatever
// file has that descriptor by then. This takes the place of its memory access, and so of the pipe.
static int read_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                       void *argument)
{
    (void)space, (void)argument;
    if (write || !readable_probe(address) || !readable_probe(address + sizeof *value - 1))
        return -UNW_EINVAL;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

static void find_free_descriptors(int descriptors[2])
{
    for (int found = 0, descriptor = 0; found < 2; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            descriptors[found++] = descriptor;
}

static void close_if_pipe(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISFIFO(status.st_mode))
        close(descriptor);
}

bool libunwind_load(void)
{
    // Its own _Unwind_ functions would break C++ exceptions if they were global.
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        dlerror();
        return false;
    }
    unw_addr_space_t *space = dlsym(library, SYMBOL_NAME(unw_local_addr_space));
    __typeof__(unw_get_accessors) *get_accessors = dlsym(library, SYMBOL_NAME(unw_get_accessors));
    if (!space || !get_accessors) {
        dlerror();
        return false;
    }
    int pipe_ends[2];
    find_free_descriptors(pipe_ends);
    get_accessors(*space)->access_mem = read_memory;
    close_if_pipe(pipe_ends[0]);
    close_if_pipe(pipe_ends[1]);
    backtrace = dlsym(library, "unw_backtrace");
    return backtrace != NULL;
}

#else

static int (*const backtrace)(void **, int);

bool libunwind_load(void)
{
    return false;
}

#endif

uint64_t libunwind_walk(struct walker *walker, uintptr_t caller, void **scratch)
{
    int count = backtrace ? backtrace(scratch, (int)walker->max_depth + LIBUNWIND_OWN_FRAMES) : 0;
    while (count > 0 && (uintptr_t)scratch[count - 1] < 4096)
        count--;
    for (int first = 0; first < count && first < LIBUNWIND_OWN_FRAMES; first++) {
        if ((uintptr_t)scratch[first] != caller)
            continue;
        bool is_whole = rule_at((uintptr_t)scratch[count - 1]).kind == RULE_OUTERMOST;
        return walk_adopt(walker, scratch + first, (size_t)(count - first),
                          is_whole ? 0 : FRAME_OFFSET_CUT);
    }
    return 0;
}
