// What the fuzz targets share. Each links with libFuzzer, or with replay.c to run kept inputs.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/shared/base/buffer.h"

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), abort()))

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// Runs one of holdup's report commands on a trace, in this process. Any choice is valid.
void fuzz_report(uint8_t choice, const struct buffer *trace);
