// An allocator like the newest ones, whose strdup and free_sized pass through neither malloc nor
// free.
#include <string.h>

void *__libc_malloc(size_t), __libc_free(void *); // NOLINT(bugprone-reserved-identifier)

void *malloc(size_t size)
{
    return __libc_malloc(size);
}

void *tc_malloc(size_t size) __attribute__((alias("malloc")));

static char *copy(const char *text, size_t length)
{
    char *block = __libc_malloc(length + 1);
    block[length] = '\0';
    return memcpy(block, text, length);
}

char *strdup(const char *text)
{
    return copy(text, strlen(text));
}

char *strndup(const char *text, size_t most)
{
    return copy(text, strnlen(text, most));
}

void free_sized(void *block, size_t size)
{
    (void)size;
    __libc_free(block);
}

void *__libc_realloc(void *, size_t); // NOLINT(bugprone-reserved-identifier)

void *tc_realloc(void *block, size_t size)
{
    return __libc_realloc(block, size);
}

void tc_free(void *block)
{
    __libc_free(block);
}

void *tc_new(size_t size) __attribute__((alias("malloc")));
void tc_delete_sized(void *block, size_t size) __attribute__((alias("free_sized")));
