// The work of most stress cases. Each round is one allocation and one hold, which the trace of the
// case must show.
#pragma once

#include <pthread.h>
#include <stdlib.h>

#include "tests/stress/check.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        void *volatile block = malloc(16 + i * 97 % 8000);
        CHECK(block && pthread_mutex_lock(&lock) == 0);
        CHECK(pthread_mutex_unlock(&lock) == 0);
        free(block);
    }
}
