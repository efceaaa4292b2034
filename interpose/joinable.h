// Follows the threads that have to be joined or detached, since each holds its stack until then.
#pragma once

#include <pthread.h>

// For the result of a join or a detach, which it returns.
int joinable_note_release(pthread_t thread, int error);
