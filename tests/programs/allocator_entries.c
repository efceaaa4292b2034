// Calls the allocators' own entry points, each only where it is there. `use_entries` frees all but
// one block of 777 bytes, and the program prints how many it allocated.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WEAK __attribute__((weak))
WEAK void free_sized(void *, size_t), tc_free(void *), tc_delete_sized(void *, size_t),
    mi_free(void *);
WEAK void *tc_malloc(size_t), *tc_realloc(void *, size_t), *tc_new(size_t);
WEAK void *mi_malloc(size_t), *mi_recalloc_aligned(void *, size_t, size_t, size_t),
    *mi_new_n(size_t, size_t);
WEAK void *mi_heap_new(void), *mi_heap_malloc_aligned(void *, size_t, size_t),
    mi_heap_destroy(void *);
WEAK char *mi_strdup(const char *);
WEAK int mi_posix_memalign(void **, size_t, size_t),
    mallctl(const char *, void *, size_t *, void *, size_t);
WEAK int mallctlnametomib(const char *, size_t *, size_t *);
WEAK int mallctlbymib(const size_t *, size_t, void *, size_t *, void *, size_t);
WEAK void *mallocx(size_t, int);

enum { MANY = 500, NO_THREAD_CACHE = 1 << 8, ARENA_SHIFT = 20 };

static void *volatile block;
static int count;

static void *counted(void *allocated)
{
    count++;
    return block = allocated;
}

static void use_mimalloc(void)
{
    void *aligned, *heap = mi_heap_new();
    free(counted(mi_recalloc_aligned(counted(mi_malloc(100)), 10, 300, 64)));
    mi_free(counted(malloc(100)));
    mi_free(counted(mi_strdup("text")));
    mi_free(counted(mi_new_n(3, 30)));
    mi_free(mi_posix_memalign(&aligned, 256, 100) ? NULL : counted(aligned));
    for (size_t i = 1; i <= MANY; i++)
        counted(mi_heap_malloc_aligned(heap, i * 24, 256));
    mi_heap_destroy(heap);
}

static void use_jemalloc(void)
{
    unsigned arena;
    size_t size = sizeof arena, path[3], length = 3;
    char name[40];
    mallctl("arenas.create", &arena, &size, NULL, 0);
    mallctlnametomib("arena.0.reset", path, &length);
    path[1] = arena;
    snprintf(name, sizeof name, "arena.%u.destroy", arena);
    for (int round = 0; round < 3; round++) {
        for (size_t i = 1; i <= MANY; i++)
            counted(mallocx(i * 24, (int)(arena + 1) << ARENA_SHIFT | NO_THREAD_CACHE));
        if (round < 2 ? mallctlbymib(path, length, NULL, NULL, NULL, 0)
                      : mallctl(name, NULL, NULL, NULL, 0))
            abort();
    }
}

static __attribute__((noinline)) void use_entries(const char *text)
{
    counted(malloc(777));
    free(counted(strdup(text)));
    free(counted(strndup(text, 2)));
    if (free_sized)
        free_sized(counted(malloc(100)), 100);
    if (tc_malloc) {
        tc_free(counted(tc_realloc(counted(tc_malloc(100)), 9000)));
        tc_delete_sized(counted(tc_new(64)), 64);
    }
    if (mi_malloc)
        use_mimalloc();
    if (mallocx)
        use_jemalloc();
}

int main(int argument_count, char **arguments)
{
    use_entries(arguments[argument_count - 1]);
    printf("%d\n", count);
}
