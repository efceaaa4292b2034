#include "tools/collect/code/code_names.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/shared/base/array.h"
#include "runtime/shared/base/memory.h"
#include "runtime/shared/wire/clock.h"
#include "tools/collect/code/code_log.h"
#include "tools/collect/process/procfs.h"
#include "tools/symbols/embedder.h"
#include "tools/symbols/files/elf_file.h"

enum {
    // A runtime patches a few bytes of live code, but never half of so many.
    SAMPLE_BYTES = 64,
    MOST_SAMPLES = 1 << 16,
    SAMPLES_OF_SWEEP = 64,
    SWEEPS_BETWEEN_SEARCHES = 8,
    SWEEPS_AFTER_END = 2,
};

struct sample {
    uint64_t return_address;
    uint8_t bytes[SAMPLE_BYTES];
};

struct generator {
    uint32_t process, pid; // The pid is as it sees itself.
    uint64_t start_ticks, start_realtime_ns, copied_version;
    int map_folder; // Its own /tmp.
    bool keeps_no_log;
    struct code_log *log;
    int memory;
    ARRAY(struct sample) samples;
    struct map sampled;
    size_t next_sample;
    unsigned sweeps, sweeps_since_end;
};

// An older map is that of another process with the same pid.
static int open_map(const struct generator *generator, struct stat *status)
{
    char name[sizeof "perf-4294967295.map"];
    snprintf(name, sizeof name, "perf-%u.map", generator->pid);
    int descriptor = openat(generator->map_folder, name,
                            O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0 || (fstat(descriptor, status) == 0 && S_ISREG(status->st_mode) &&
                           timespec_nanoseconds(status->st_mtim) >= generator->start_realtime_ns))
        return descriptor;
    close(descriptor);
    return -1;
}

static bool find_log(struct generator *generator)
{
    int descriptor = open_map(generator, &(struct stat){0});
    if (descriptor >= 0)
        generator->log = code_log_open(descriptor);
    return generator->log != NULL;
}

// A map that is written as the process ends may go with its container a moment later.
static void copy_changed_map(const struct code_names *names, struct generator *generator)
{
    struct stat status;
    int descriptor = open_map(generator, &status);
    if (descriptor < 0)
        return;
    uint64_t version = timespec_nanoseconds(status.st_mtim) + (uint64_t)status.st_size;
    if (version != generator->copied_version)
        embedder_copy_map(names->embedder, generator->pid, generator->start_ticks, descriptor);
    generator->copied_version = version;
    close(descriptor);
}

// A tick early, as the times of files may be.
static uint64_t realtime_of(uint64_t start_ticks)
{
    enum { TICK_NS = 10000000 };
    return kernel_clock_ns(CLOCK_REALTIME) - kernel_clock_ns(CLOCK_BOOTTIME) +
           start_ticks * TICK_NS - TICK_NS;
}

static struct generator *generator_of(struct code_names *names, uint32_t process, uint32_t pid)
{
    struct generator *generator = map_get_pointer(&names->processes, process);
    if (generator)
        return generator;
    pid_t entry = images_entry(names->images, process);
    uint64_t start_ticks = procfs_start_ticks(entry);
    char *executable = procfs_executable(entry);
    generator = memory_zeroed(1, sizeof *generator);
    *generator = (struct generator){
        .process = process,
        .pid = pid,
        .start_ticks = start_ticks,
        .start_realtime_ns = realtime_of(start_ticks),
        .map_folder = procfs_open(entry, "root/tmp/."),
        .keeps_no_log = !entry || strcmp(basename(executable), "java") == 0,
        .memory = procfs_open(entry, "mem"),
    };
    free(executable);
    map_put_pointer(&names->processes, process, generator);
    if (!generator->keeps_no_log)
        find_log(generator);
    else if (generator->map_folder >= 0)
        embedder_copy_map(names->embedder, pid, start_ticks, -1);
    return generator;
}

static bool take_sample(const struct generator *generator, struct sample *sample)
{
    off_t start = (off_t)((sample->return_address - 1) / SAMPLE_BYTES * SAMPLE_BYTES);
    return pread(generator->memory, sample->bytes, SAMPLE_BYTES, start) == SAMPLE_BYTES;
}

const char *code_names_find(struct code_names *names, uint32_t process, uint32_t pid,
                            uint64_t return_address)
{
    struct generator *generator = generator_of(names, process, pid);
    if (generator->log)
        return code_log_name(generator->log, return_address - 1);
    struct sample sample = {.return_address = return_address};
    if (generator->sampled.count < MOST_SAMPLES && !map_get(&generator->sampled, return_address)) {
        map_put(&generator->sampled, return_address, true);
        if (take_sample(generator, &sample))
            *ARRAY_ADD(&generator->samples) = sample;
    }
    return NULL;
}

static void look_for_replacements(const struct code_names *names, struct generator *generator)
{
    for (size_t left = LESSER(generator->samples.count, SAMPLES_OF_SWEEP); left > 0; left--) {
        struct sample *old =
            &generator->samples.items[generator->next_sample++ % generator->samples.count];
        struct sample now = {.return_address = old->return_address};
        if (!take_sample(generator, &now))
            continue;
        unsigned changed = 0;
        for (size_t index = 0; index < SAMPLE_BYTES; index++)
            changed += now.bytes[index] != old->bytes[index];
        if (changed > SAMPLE_BYTES / 2)
            embedder_leave_nameless(names->embedder, generator->pid, old->return_address);
    }
}

static void free_generator(struct generator *generator)
{
    code_log_close(generator->log);
    if (generator->memory >= 0)
        close(generator->memory);
    if (generator->map_folder >= 0)
        close(generator->map_folder);
    ARRAY_FREE(&generator->samples);
    map_free(&generator->sampled);
    free(generator);
}

bool code_names_refresh(struct code_names *names)
{
    bool has_changed = false;
    struct generator *ended = NULL;
    MAP_FOR_EACH (entry, &names->processes) {
        struct generator *generator = map_get_pointer(&names->processes, entry->key);
        bool is_alive = images_entry(names->images, generator->process);
        if (generator->log)
            has_changed |= code_log_read(generator->log);
        else if (is_alive && !generator->keeps_no_log &&
                 ++generator->sweeps % SWEEPS_BETWEEN_SEARCHES == 0)
            has_changed |= find_log(generator);
        if (!generator->log && (generator->keeps_no_log || !is_alive))
            copy_changed_map(names, generator);
        if (is_alive)
            look_for_replacements(names, generator);
        else if (++generator->sweeps_since_end > SWEEPS_AFTER_END)
            ended = generator;
    }
    if (ended) {
        map_remove(&names->processes, ended->process);
        free_generator(ended);
    }
    return has_changed;
}

void code_names_free(struct code_names *names)
{
    MAP_FOR_EACH (entry, &names->processes)
        free_generator(map_get_pointer(&names->processes, entry->key));
    map_free(&names->processes);
}
