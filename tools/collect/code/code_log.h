// Follows a perf map that is written as code is made. Its lines have no times, and an address is
// used again and again. But all that a sweep takes happened before the read that precedes it, so
// the newest line is right, unless it is so new that the code before it may still be meant.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct code_log;

// Takes the descriptor over, and reads what is there.
struct code_log *code_log_open(int descriptor);
void code_log_close(struct code_log *log);

// Before each sweep. True if an earlier answer may no longer hold.
bool code_log_read(struct code_log *log);

// NULL where it is not certain.
const char *code_log_name(struct code_log *log, uint64_t address);
