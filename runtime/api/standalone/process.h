// What a collector would find out about this process, for a recording that has none.
#pragma once

#include "runtime/shared/drain/drain.h"

void process_note_start(struct drain *drain, uint32_t process);
// The members of recorded_set whose calls never reach the hooks.
unsigned process_unhooked(void);
void process_note_unhooked(struct drain *drain, unsigned wanted);
// Of every thread but the calling one.
void process_note_thread_names(struct drain *drain, uint32_t process);
// Whether main has called pthread_exit, and only the calling thread keeps the process alive.
bool process_has_no_other_thread(void);
