// Fills a flight recorder with numbered zones, writes a snapshot, and prints the six counts.
//
//     api_flight overwrite|stop ZONES NAMES_BYTES TRACE TRACE_AFTER_RESET
#include <holdup.h>

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RING_BYTES = 8191, GUARD_BYTES = 65, GUARD = 0x5a };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char huge_text[2 * RING_BYTES];

// At an odd address, between bytes that must not change.
static char *guarded_buffer(size_t size)
{
    return (char *)memset(malloc(size + GUARD_BYTES + GUARD_BYTES), GUARD,
                          size + GUARD_BYTES + GUARD_BYTES) +
           GUARD_BYTES;
}

static void free_guarded(char *buffer, size_t size)
{
    for (int index = 0; index < GUARD_BYTES; index++)
        assert(buffer[-1 - index] == GUARD && buffer[size + index] == GUARD);
    free(buffer - GUARD_BYTES);
}

static __attribute__((noinline)) void numbered_zone(int number, uint64_t fiber)
{
    // These come and go, and must not pile up among the names.
    const char *passing_lock = huge_text + number % RING_BYTES;
    holdup_lock_name(passing_lock, "passing");
    holdup_lock_forget(passing_lock);
    holdup_fiber_enter(fiber);
    holdup_fiber_leave();
    HOLDUP_ZONE("numbered");
    holdup_zone_value(number);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void fill(int zones)
{
    holdup_thread_name("pilot");
    holdup_lock_name(&mutex, "cockpit");
    holdup_plot_configure("fuel", "litres", 0, 0);
    uint64_t fiber = holdup_fiber_create("autopilot");
    // Only its calibration tells the truth: this GPU ticks every other nanosecond of our clock.
    uint64_t gpu = holdup_gpu_context("engine", 2, 0), calibrated_ns = now_ns();
    holdup_gpu_calibrate(gpu, calibrated_ns / 2, calibrated_ns);
    holdup_message_sized(huge_text, sizeof huge_text);
    holdup_plot(memset(huge_text, 'x', HOLDUP_FLIGHT_MIN_BYTES), 1);
    for (int number = 0; number < zones; number++)
        numbered_zone(number, fiber);
    holdup_plot("fuel", 3);
    holdup_gpu_span(gpu, "burn", now_ns() / 2, now_ns() / 2);
}

static struct holdup_flight_counts snapshot(struct holdup_flight *flight, const char *path)
{
    struct holdup_flight_counts counts = {.size = sizeof counts};
    struct holdup_output output = {.size = sizeof output, .path = path};
    assert(holdup_flight_snapshot(flight, path ? &output : NULL, &counts) == 0);
    return counts;
}

static void refuse_wrong_buffers(struct holdup_flight_options options)
{
    struct holdup_flight *flight;
    struct holdup_flight_options small = options, overlapping = options;
    small.events_bytes = HOLDUP_FLIGHT_MIN_BYTES - 1;
    overlapping.names = (char *)options.events + 100;
    assert(holdup_flight_create(&flight, &small) == -EINVAL);
    assert(holdup_flight_create(&flight, &overlapping) == -EINVAL);
    assert(holdup_flight_reset(NULL) == -EINVAL);
}

int main(int count, char **arguments)
{
    assert(count == 6);
    size_t names_bytes = strtoul(arguments[3], NULL, 10);
    struct holdup_flight_options buffers = {
        .size = sizeof buffers,
        .events = guarded_buffer(RING_BYTES),
        .events_bytes = RING_BYTES,
        .names = guarded_buffer(names_bytes),
        .names_bytes = names_bytes,
        .overflow = strcmp(arguments[1], "stop") ? HOLDUP_OVERFLOW_OVERWRITE : HOLDUP_OVERFLOW_STOP,
    };
    struct holdup_options options = {.size = sizeof options};
    refuse_wrong_buffers(buffers);
    assert(holdup_flight_create(&options.flight, &buffers) == 0 && holdup_start(&options) == 0);
    fill((int)strtol(arguments[2], NULL, 10));
    assert(holdup_flight_snapshot(options.flight, NULL, NULL) == -EBUSY);
    assert(holdup_flight_reset(options.flight) == -EBUSY && holdup_stop() == 0);

    struct holdup_flight_counts counts = snapshot(options.flight, arguments[4]);
    assert(snapshot(options.flight, NULL).retained == counts.retained);
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
           counts.observed, counts.stored, counts.retained, counts.overwritten, counts.dropped,
           counts.oversized);

    assert(holdup_start(&options) == -ENOTEMPTY && holdup_flight_reset(options.flight) == 0);
    assert(snapshot(options.flight, NULL).observed == 0 && holdup_start(&options) == 0);
    numbered_zone(7, 1);
    assert(holdup_stop() == 0 && snapshot(options.flight, arguments[5]).overwritten == 0);
    free_guarded(buffers.events, RING_BYTES);
    free_guarded(buffers.names, names_bytes);
    return 0;
}
