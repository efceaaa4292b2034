// What an executable file tells about whether holdup can watch it. Accepts any bytes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct executable_traits {
    bool is_static;
    bool is_loader;
    bool privileged; // Running it gives this user other rights, so the loader ignores preloads.
    bool foreign;    // Of another word size or processor.
    bool go;
    const char *allocator; // The symbol that gives away an allocator of its own, or NULL.
};

// Searches PATH for a name without a slash. -1 unless it is a regular file.
int executable_open(const char *path);
struct executable_traits executable_inspect(int file);

// The whole pages of zeroed variables that follow a loaded file's last page; 0 where unknown.
uint64_t executable_zeroed_bytes(int file);
