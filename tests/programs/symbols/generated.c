// Generated code allocates 1001 bytes. Usage: generated DIRECTORY NAME...
// Gives that code each of the names in DIRECTORY/perf-PID.map, and prints the path.
// With CHILD_NAME set, a forked child allocates 1002 bytes there, and calls the code by that name.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// Calls its second argument with its first.
#ifdef __aarch64__
static const unsigned code[] = {0xa9bf7bfd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#else
static const unsigned char code[] = {0x55, 0xff, 0xd6, 0x5d, 0xc3};
#endif

int main(int count, char **arguments)
{
    char *page =
        mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    mprotect(page, sizeof code, PROT_READ | PROT_EXEC);
    __builtin___clear_cache(page, page + sizeof code);
    void *(*generated)(size_t, void *(*)(size_t)) = (void *)page;
    int is_child = getenv("CHILD_NAME") && fork() == 0;
    if (is_child)
        arguments[2] = getenv("CHILD_NAME");
    else
        wait(NULL);
    free(generated(1001 + is_child, malloc));

    char path[4096];
    snprintf(path, sizeof path, "%s/perf-%d.map", arguments[1], getpid());
    FILE *map = fopen(path, "w");
    if (!map)
        return 1;
    for (int index = 2; index < count; index++)
        fprintf(map, "%lx %zx %s\n", (unsigned long)page, sizeof code, arguments[index]);
    puts(path);
    return fclose(map);
}
