// Threads that work beside a main one, and take none of its signals. Never for a hook.
#pragma once

#include <pthread.h>

// Returns 0, or the error of pthread_create.
int background_start(pthread_t *thread, void *(*run)(void *), void *context);
