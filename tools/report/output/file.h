// The file that a report is written to. An existing file is replaced only by a whole report.
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    const char *path; // NULL for stdout.
    bool is_unnamed;  // Gets its name when it is closed.
};

// NULL and "-" mean stdout. Exits with a message where the file cannot be written.
struct output_file output_file_open(const char *path);
// False, after a message, where any write has failed.
bool output_file_close(struct output_file *file);
// A descriptor for an empty file in $TMPDIR that has no name. Exits where there can be none.
int output_file_temporary(void);
// Whether both exist and are one file.
bool output_file_is(const char *path, const char *other_path);
// Whether the output exists, and begins as a trace does.
bool output_file_holds_trace(const char *path);
// Whether what is written to the stream shows up where stderr does.
bool output_file_shares_stderr(FILE *stream);
