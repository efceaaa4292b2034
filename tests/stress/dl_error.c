// Error paths allocate and lock between a failed dlopen and the dlerror call
// that explains it. The pending message must still be there.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/stress/churn.h"

int main(void)
{
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
    void *block;
    CHECK(dlerror() == NULL);
    CHECK(dlopen("/dev/null/missing.so", RTLD_NOW) == NULL);
    churn(2000);
    CHECK(posix_memalign(&block, 64, 1 << 20) == 0);
    CHECK(pthread_rwlock_wrlock(&rwlock) == 0 && pthread_rwlock_unlock(&rwlock) == 0);
    CHECK(pthread_cond_broadcast(&cond) == 0);
    const char *message = dlerror();
    CHECK(message && strstr(message, "missing.so"));
    CHECK(dlerror() == NULL);
    free(block);
    puts("ok");
}
