// Reads a running process's memory, and its loader's objects and symbols. It stops nothing, needs
// none of the process's files, and trusts nothing that it reads.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct remote {
    pid_t pid;
    pid_t entry; // Of a thread that lives: the first may have left.
    int memory;  // Stays with this program image, so all access fails after an exec.
};

// An object that the loader has mapped.
struct remote_object {
    uint64_t link_map, bias, dynamic;
};

struct remote_symbol {
    uint64_t address, size; // Both 0 where there is none.
    uint64_t value;
};

// False with errno set.
bool remote_open(struct remote *remote, pid_t pid);
void remote_close(struct remote *remote);
bool remote_read(const struct remote *remote, uint64_t address, void *bytes, size_t size);
bool remote_write(const struct remote *remote, uint64_t address, const void *bytes, size_t size);
// 0 where it cannot be read.
uint64_t remote_word(const struct remote *remote, uint64_t address);
uint64_t remote_auxiliary(const struct remote *remote, uint64_t type);

// All zero for a program without one.
struct remote_object remote_loader(const struct remote *remote);
struct remote_symbol remote_symbol(const struct remote *remote, struct remote_object object,
                                   const char *name);
// The first object from this link map on that defines the name; all zero if none does.
struct remote_object remote_definer(const struct remote *remote, uint64_t link_map,
                                    const char *name);
uint64_t remote_last_link_map(const struct remote *remote, uint64_t link_map);
// Where the object's code holds these bytes; 0 if nowhere.
uint64_t remote_find_code(const struct remote *remote, struct remote_object object,
                          const char *bytes, size_t size);

static inline bool remote_symbol_holds(struct remote_symbol symbol, uint64_t address)
{
    return address - symbol.address < symbol.size;
}
