// Prints the C library's version, and whether it finds a function of glibc 2.30 in two usual ways.
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTNEXTLINE(readability-redundant-declaration): it makes the reference weak.
__attribute__((weak)) int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t,
                                                  const struct timespec *);

static void *volatile escape;

__attribute__((noinline)) static void keep(void)
{
    escape = malloc(4321);
}

int main(void)
{
    keep();
    printf("%s %d %d\n", gnu_get_libc_version(), pthread_mutex_clocklock != NULL,
           dlsym(RTLD_DEFAULT, "pthread_mutex_clocklock") != NULL);
    return 0;
}
