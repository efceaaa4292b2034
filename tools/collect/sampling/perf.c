#include "tools/collect/sampling/perf.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/shared/base/memory.h"

enum {
    // Of a stack. A deeper one is marked as cut.
    STACK_BYTES = 32 << 10,
    ALL_RINGS_BYTES = 32 << 20,
    LARGEST_RING_BYTES = 2 << 20,
    SMALLEST_RING_BYTES = 128 << 10,
    FAULTS_PER_SAMPLE = 251,
    MISSES_PER_SAMPLE = 100003,
};

// The DWARF number of each register in a sample, in order; -1 for the program counter.
#if defined(__x86_64__)
#define SAMPLED_REGISTERS 0xff01ff
static const int register_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, -1, 8, 9, 10, 11, 12, 13, 14, 15};
#else
#define SAMPLED_REGISTERS (UINT64_C(0xf) << 29 | 1 << 19)
static const int register_numbers[] = {19, 29, 30, 31, -1};
#endif

struct ring {
    int cpu, descriptor;
    struct perf_event_mmap_page *header;
    size_t size;
};

struct perf_event {
    int descriptor;
    size_t ring;
    pid_t root;
    enum sample_counter counter;
};

struct perf {
    uint64_t periods[COUNTER_LIMIT]; // 0 for a counter that is not wanted.
    bool sees_kernel;
    pid_t owner;
    ARRAY(struct ring) rings;
    ARRAY(struct perf_event) events;
    struct map by_id;                                      // To an index in `events`, plus one.
    uint64_t unwrapped[UINT16_MAX / sizeof(uint64_t) + 1]; // For a record at the end of a ring.
};

struct sample_head {
    struct perf_event_header header;
    uint64_t id;
    uint32_t pid, tid;
    uint64_t time, register_kind;
    uint64_t registers[COUNT_OF(register_numbers)];
    uint64_t stack_room;
};

static struct perf_event_attr attributes_of(enum sample_counter counter, uint64_t period)
{
    static const uint64_t configs[] = {[COUNTER_CPU] = PERF_COUNT_SW_CPU_CLOCK,
                                       [COUNTER_CACHE_MISSES] = PERF_COUNT_HW_CACHE_MISSES,
                                       [COUNTER_PAGE_FAULTS] = PERF_COUNT_SW_PAGE_FAULTS};
    return (struct perf_event_attr){
        .type = counter == COUNTER_CACHE_MISSES ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
        .size = sizeof(struct perf_event_attr),
        .config = configs[counter],
        .sample_period = period,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = SAMPLED_REGISTERS,
        .sample_stack_user = STACK_BYTES,
        .inherit = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

static int open_event(struct perf_event_attr *attributes, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int probe(enum sample_counter counter, bool with_kernel)
{
    struct perf_event_attr attributes = attributes_of(counter, SECOND);
    attributes.disabled = true;
    attributes.exclude_kernel = !with_kernel;
    int descriptor = open_event(&attributes, 0, -1);
    return descriptor < 0 ? errno : close(descriptor);
}

int perf_probe(enum sample_counter counter)
{
    return probe(counter, false);
}

// The ring belongs to an event that counts nothing, so it does not depend on a watched thread.
static bool open_ring(struct ring *ring, size_t size)
{
    struct perf_event_attr attributes = attributes_of(COUNTER_CPU, 0);
    attributes.config = PERF_COUNT_SW_DUMMY;
    attributes.inherit = false;
    attributes.disabled = true;
    ring->header = NULL;
    ring->descriptor = open_event(&attributes, 0, ring->cpu);
    void *memory = ring->descriptor < 0
                       ? MAP_FAILED
                       : mmap(NULL, size + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
                              MAP_SHARED, ring->descriptor, 0);
    if (memory != MAP_FAILED)
        *ring = (struct ring){ring->cpu, ring->descriptor, memory, size};
    return ring->header;
}

static void close_rings(struct perf *perf)
{
    int error = errno;
    ARRAY_FOR_EACH (ring, &perf->rings) {
        if (ring->header && perf->owner == getpid())
            munmap(ring->header, ring->size + (size_t)getpagesize());
        if (ring->descriptor >= 0)
            close(ring->descriptor);
        *ring = (struct ring){.cpu = ring->cpu, .descriptor = -1};
    }
    errno = error;
}

// Rings count as locked memory, of which a user may have little.
static bool open_rings(struct perf *perf)
{
    perf->owner = getpid();
    for (size_t size = LARGEST_RING_BYTES; size >= SMALLEST_RING_BYTES; size /= 2) {
        bool fits = size * perf->rings.count <= ALL_RINGS_BYTES || size <= LARGEST_RING_BYTES / 4;
        ARRAY_FOR_EACH (ring, &perf->rings)
            fits = fits && (open_ring(ring, size) || errno == ENODEV);
        if (fits)
            return true;
        close_rings(perf);
    }
    return false;
}

struct perf *perf_create(uint64_t period_ns, unsigned counters)
{
    struct perf *perf = memory_zeroed(1, sizeof *perf);
    perf->periods[COUNTER_CPU] = period_ns;
    perf->periods[COUNTER_CACHE_MISSES] =
        (counters >> COUNTER_CACHE_MISSES & 1) * MISSES_PER_SAMPLE;
    perf->periods[COUNTER_PAGE_FAULTS] = (counters >> COUNTER_PAGE_FAULTS & 1) * FAULTS_PER_SAMPLE;
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++)
        *ARRAY_ADD(&perf->rings) = (struct ring){.cpu = cpu, .descriptor = -1};
    if (open_rings(perf)) {
        perf->sees_kernel = probe(COUNTER_CPU, true) == 0;
        return perf;
    }
    perf_destroy(perf);
    return NULL;
}

void perf_destroy(struct perf *perf)
{
    if (!perf)
        return;
    ARRAY_FOR_EACH (event, &perf->events)
        close(event->descriptor);
    close_rings(perf);
    ARRAY_FREE(&perf->events);
    ARRAY_FREE(&perf->rings);
    map_free(&perf->by_id);
    free(perf);
}

static bool direct_to_ring(const struct perf *perf, const struct perf_event *event)
{
    return ioctl(event->descriptor, PERF_EVENT_IOC_SET_OUTPUT,
                 perf->rings.items[event->ring].descriptor) == 0;
}

static bool add_event(struct perf *perf, struct perf_event event)
{
    struct perf_event_attr attributes = attributes_of(event.counter, perf->periods[event.counter]);
    attributes.exclude_kernel = !perf->sees_kernel;
    event.descriptor = open_event(&attributes, event.root, perf->rings.items[event.ring].cpu);
    if (event.descriptor < 0)
        return false;
    *ARRAY_ADD(&perf->events) = event;
    uint64_t id;
    if (ioctl(event.descriptor, PERF_EVENT_IOC_ID, &id) != 0)
        return false;
    map_put(&perf->by_id, id, perf->events.count);
    return direct_to_ring(perf, &event);
}

bool perf_follow(struct perf *perf, pid_t tid)
{
    // The collector must keep descriptors for its other work.
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && perf->events.count > limit.rlim_cur / 4) {
        errno = EMFILE;
        return false;
    }
    for (size_t ring = 0; ring < perf->rings.count; ring++)
        for (unsigned counter = 0; counter < COUNTER_LIMIT; counter++)
            if (perf->periods[counter] && perf->rings.items[ring].header &&
                !add_event(perf, (struct perf_event){-1, ring, tid, counter}))
                return false;
    return true;
}

bool perf_sees_kernel(const struct perf *perf)
{
    return perf->sees_kernel;
}

static bool parse_sample(const struct perf *perf, const struct sample_head *head,
                         struct perf_sample *sample)
{
    uint64_t place = map_get(&perf->by_id, head->id), stack_size = 0;
    if (!place)
        return false;
    const struct perf_event *event = &perf->events.items[place - 1];
    *sample = (struct perf_sample){head->time,       (pid_t)head->pid,
                                   (pid_t)head->tid, event->root,
                                   event->counter,   .weight = perf->periods[event->counter]};
    sample->thread.stack = text_of("");
    if (head->register_kind != PERF_SAMPLE_REGS_ABI_64)
        return true;
    struct registers *registers = &sample->thread.registers;
    for (size_t i = 0; i < COUNT_OF(register_numbers); i++) {
        int number = register_numbers[i];
        *(number < 0 ? &registers->pc : &registers->values[number]) = head->registers[i];
        registers->known |= number < 0 ? 0 : UINT64_C(1) << number;
    }
    const char *stack = (const char *)(head + 1);
    if (head->stack_room)
        memcpy(&stack_size, stack + head->stack_room, sizeof stack_size);
    sample->thread.stack = (struct text){stack, stack_size};
    return true;
}

static const struct perf_event_header *record_at(struct perf *perf, const struct ring *ring,
                                                 uint64_t position)
{
    const char *data = (const char *)ring->header + getpagesize();
    size_t offset = position % ring->size, room = ring->size - offset;
    const struct perf_event_header *record = (const void *)(data + offset);
    if (record->size <= room)
        return record;
    memcpy(perf->unwrapped, record, room);
    memcpy((char *)perf->unwrapped + room, data, record->size - room);
    return (const void *)perf->unwrapped;
}

// A fork does not inherit the rings, and the collector forks to go into the background.
static void replace_rings(struct perf *perf)
{
    close_rings(perf);
    if (open_rings(perf))
        ARRAY_FOR_EACH (event, &perf->events)
            direct_to_ring(perf, event);
}

uint64_t perf_read(struct perf *perf, void (*take)(void *context, const struct perf_sample *),
                   void *context)
{
    uint64_t lost = 0;
    if (perf->owner != getpid())
        replace_rings(perf);
    ARRAY_FOR_EACH (ring, &perf->rings) {
        if (!ring->header)
            continue;
        uint64_t end = __atomic_load_n(&ring->header->data_head, __ATOMIC_ACQUIRE);
        for (uint64_t position = ring->header->data_tail; position < end;) {
            const struct perf_event_header *record = record_at(perf, ring, position);
            struct perf_sample sample;
            if (record->type == PERF_RECORD_LOST)
                lost += ((const uint64_t *)record)[2];
            if (record->type == PERF_RECORD_SAMPLE &&
                parse_sample(perf, (const void *)record, &sample))
                take(context, &sample);
            position += record->size;
            __atomic_store_n(&ring->header->data_tail, position, __ATOMIC_RELEASE);
        }
    }
    return lost;
}
