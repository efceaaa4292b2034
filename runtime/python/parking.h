// From 3.13 on, a thread that waits for a Python lock sleeps on a semaphore on its own stack. These
// give the address of the lock in its place, which all of its waiters share. Safe in a hook.
#pragma once

#include "runtime/python/interpreter.h"
#include "runtime/unwind/walk.h"

const void *parking_begin(const void *semaphore, struct caller caller);
void parking_end(const void *semaphore);

// For a waker.
const void *parking_object(const void *semaphore);
