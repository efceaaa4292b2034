// Reads a trace that a test has built in memory.
#pragma once

#include <check.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/trace/reader.h"

static inline struct reader *reader_open_memory(const void *bytes, size_t size,
                                                struct reader_error *error)
{
    int descriptor = memfd_create("trace", MFD_CLOEXEC);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    if (write(descriptor, bytes, size) != (ssize_t)size)
        ck_abort_msg("cannot store the trace");
    struct reader *reader = reader_open(path, error);
    close(descriptor);
    return reader;
}
