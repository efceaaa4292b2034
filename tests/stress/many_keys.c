// Libraries take many thread keys before a preloaded object is set up. Setting a key past the
// first 32 makes the C library allocate.
#include <stdio.h>

#include "tests/stress/churn.h"

enum { KEYS = 100 };
static pthread_key_t keys[KEYS];

static void destroy(void *value)
{
    (void)value;
    churn(1);
}

static void take_keys(void)
{
    for (int i = 0; i < KEYS; i++)
        CHECK(pthread_key_create(&keys[i], destroy) == 0);
}
__attribute__((used, section(".preinit_array"))) static void (*preinit_entry)(void) = take_keys;

static void *work(void *arg)
{
    for (int i = KEYS - 1; i >= 0; i--)
        CHECK(pthread_setspecific(keys[i], keys) == 0);
    return arg;
}

int main(void)
{
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    puts("ok");
}
