// What the roles of roles.c share.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "tests/stress/check.h"

#define ROLE __attribute__((noipa)) static void

enum { NAP_MS = 20, BLOCK_BYTES = 1000, MOST_ROLES = 16, OWN_ERRNO = 4321 };

static _Atomic bool is_over;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static void *volatile sink;

static void nap(long milliseconds)
{
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    CHECK(nanosleep(&time, NULL) == 0 || is_over);
}
