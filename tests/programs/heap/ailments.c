// One scenario for each heap finding, each with a healthy twin, and two about resident size.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tests/programs/heap/scenario.h"

static const size_t MIB = 1 << 20, PAGE = 4096;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// Stays for twice as long as the program has run, and goes on allocating, as a service would.
static void idle(double start)
{
    for (double end = now() + 2 * (now() - start) + 0.6; now() < end; usleep(5000))
        free(escape(malloc(16)));
}

SITE format_replies(void)
{
    char *reused = malloc(256);
    for (int i = 0; i < 300000; i++) {
        char *buffer = healthy ? reused : malloc(256);
        *(char *)escape(buffer) = 1;
        if (!healthy)
            free(buffer);
    }
    free(reused);
}

SITE copy_images(void)
{
    char *reused = malloc(8 * MIB);
    for (int i = 0; i < 1500; i++) {
        char *buffer = healthy ? reused : malloc(8 * MIB);
        *(char *)escape(buffer) = 1;
        if (!healthy)
            free(buffer);
    }
    free(reused);
}

SITE append_lines(void)
{
    char *text = NULL;
    for (size_t length = 16, capacity = 0; length <= 160000; length += 16) {
        if (length > capacity)
            text = realloc(text, capacity = healthy ? 2 * length : length);
        ((char *)escape(text))[length - 1] = '\n';
    }
    free(text);
}

enum { REQUESTS = 600, CACHE_ENTRIES = 64 };

static void *cache[CACHE_ENTRIES];

SITE cache_reply(int request)
{
    free(cache[request % CACHE_ENTRIES]);
    cache[request % CACHE_ENTRIES] = malloc(50000 + (size_t)request * 7919 % 30000);
}

SITE note_request(void)
{
    void *note = escape(malloc(24));
    if (healthy)
        free(note);
}

SITE store_entry(void **entry)
{
    free(*entry);
    *entry = escape(malloc(2000));
}

// Prints the leak's rate by its own clock.
static void serve(void)
{
    double start = now();
    for (int request = 0; request < REQUESTS; request++) {
        cache_reply(request);
        note_request();
        while (now() < start + request * 0.002)
            usleep(500);
    }
    printf("%f\n", REQUESTS * 24 / (now() - start));
}

// Requests replace, one by one, the entries that a warm-up has made, and the twin leaks nothing.
static void refresh(void)
{
    static void *entries[REQUESTS];
    for (int entry = 0; entry < REQUESTS; entry++)
        store_entry(&entries[entry]);
    for (int request = 0; request < REQUESTS; request++) {
        store_entry(&entries[request]);
        note_request();
        usleep(1000);
    }
}

// The twin's survivors lie together at the bottom of the heap.
SITE keep_few(void)
{
    enum { BLOCKS = 40000, SURVIVORS = 2000 };
    static char *blocks[BLOCKS];
    double start = now();
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memset(escape(malloc(1200)), 1, 1200);
    for (int i = 0; i < BLOCKS; i++)
        if (healthy ? i >= SURVIVORS : i % (BLOCKS / SURVIVORS) != BLOCKS / SURVIVORS - 1)
            free(escape(blocks[i]));
    idle(start);
}

SITE leave_untouched(void)
{
    double start = now();
    escape(malloc(1024 * MIB));
    escape(memset(malloc(10 * MIB), 1, 10 * MIB));
    idle(start);
}

SITE map_inside_reservation(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *reserved = mmap(NULL, 200 * PAGE, PROT_NONE, flags, -1, 0);
    escape(mmap(reserved + 50 * PAGE, 100 * PAGE, PROT_WRITE, flags | MAP_FIXED, -1, 0));
    munmap(reserved, 200 * PAGE);
}

SITE map_and_touch(void)
{
    double start = now();
    void *region = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    region = mremap(region, MIB, 20 * MIB, MREMAP_MAYMOVE);
    escape(memset(region, 1, 20 * MIB));
    map_inside_reservation();
    idle(start);
}

SCENARIOS({"churn", format_replies}, {"large_churn", copy_images}, {"small_reallocs", append_lines},
          {"steady_growth", serve}, {"refresh", refresh}, {"fragmentation", keep_few},
          {"untouched", leave_untouched}, {"mappings", map_and_touch})
