// A program brings its own malloc, a bump allocator behind a pthread mutex.
// The C library calls it too, so lock calls arrive from inside the allocator.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(16) char arena[64 << 20];
static size_t used;

void *malloc(size_t size)
{
    size_t *header = NULL;
    pthread_mutex_lock(&lock);
    if (size < sizeof arena && size + 32 <= sizeof arena - used) {
        header = (size_t *)(arena + used);
        *header = size;
        used += (size + 31) & ~(size_t)15;
    }
    pthread_mutex_unlock(&lock);
    return header ? (char *)header + 16 : NULL;
}

void free(void *block)
{
    CHECK((uintptr_t)block - (uintptr_t)arena < sizeof arena || !block);
}

void *calloc(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? NULL : malloc(size); // Never reused.
}

void *realloc(void *block, size_t size)
{
    void *moved = malloc(size);
    if (moved && block) {
        size_t old = *(size_t *)((char *)block - 16);
        memcpy(moved, block, old < size ? old : size);
    }
    return moved;
}

static void *work(void *arg)
{
    for (int i = 0; i < 5000; i++) {
        char *text;
        CHECK(asprintf(&text, "%d", i) > 0 && atoi(text) == i);
        free(text);
    }
    return arg;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    work(NULL);
    CHECK(pthread_join(thread, NULL) == 0 && used >= 10000 * 32);
    puts("ok");
}
