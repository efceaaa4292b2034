// Runs two pieces of generated code at one address: `old` allocates 1001 bytes at a time, and then
// `new` 1002. Usage: replaced log|dump|private. It writes its perf map as it goes, or only at the
// end, and prints the path. With `private` it runs only `new`, and first mounts a /tmp of its own.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

enum { CODE_BYTES = 128, CALLS = 50 };

// Calls its second argument with its first.
#ifdef __aarch64__
static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#else
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};
#endif

static char *page, path[64];

static void name_code(const char *name, const char *mode)
{
    FILE *map = fopen(path, mode);
    fprintf(map, "%lx %x %s\n", (unsigned long)page, CODE_BYTES, name);
    fclose(map);
}

static __attribute__((noinline)) void run_code(size_t size)
{
    memset(page, (int)size, CODE_BYTES);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + CODE_BYTES);
    for (int call = 0; call < CALLS; call++) {
        free(((void *(*)(size_t, void *(*)(size_t)))page)(size, malloc));
        usleep(20000);
    }
}

int main(int count, char **arguments)
{
    int logs = count > 1 && strcmp(arguments[1], "log") == 0;
    int is_private = count > 1 && strcmp(arguments[1], "private") == 0;
    if (is_private && mount("none", "/tmp", "tmpfs", 0, NULL) != 0)
        return 1;
    page = mmap(NULL, CODE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    for (volatile size_t size = 1001 + is_private; size <= 1002; size++) {
        if (logs)
            name_code(size == 1001 ? "old" : "new", size == 1001 ? "w" : "a");
        run_code(size);
    }
    if (!logs)
        name_code("new", "w");
    puts(path);
}
