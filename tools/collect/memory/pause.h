// Holds all threads of a process still, and reads their registers.
//
// The tracer is a thread that does nothing else. When it ends, or the collector dies, the kernel
// lets every thread go on, also one that has yet to stop, and no signal is lost.
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/shared/base/array.h"

// The registers that a call preserves come first.
enum { PRESERVED_REGISTERS = 6, PAUSED_REGISTERS = 48 };

struct paused_thread {
    pid_t tid;
    uint64_t stack_pointer, thread_pointer;
    uint64_t registers[PAUSED_REGISTERS];
};

struct pause {
    ARRAY(struct paused_thread) threads;
    pid_t pid;
    int error;
    uint64_t began;
    pthread_t tracer;
    sem_t is_held, may_go;
};

// Returns 0 or an errno value. Only after 0, call pause_end. A system call that the stop
// interrupts is made again. Unless the process is exiting anyway, one that it would cut short is
// waited for, and then is EINPROGRESS.
int pause_begin(struct pause *pause, pid_t pid, bool is_exiting);
// The caller frees `threads`.
void pause_end(struct pause *pause);
