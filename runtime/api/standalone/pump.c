#include "runtime/api/standalone/pump.h"

#include <errno.h>
#include <sys/prctl.h>

#include "runtime/api/entry.h"
#include "runtime/api/standalone/exhaustion.h"
#include "runtime/api/standalone/process.h"
#include "runtime/pages.h"
#include "runtime/shared/base/background.h"

enum { BUSY_SLEEP_MS = 10, IDLE_SLEEP_MS = 80, FLUSH_NS = 250000000 };

static _Thread_local bool is_the_pump;

bool pump_is_this_thread(void)
{
    return is_the_pump;
}

static void take_block(void *context, const struct block *block)
{
    struct pump *pump = context;
    if (pump->flight)
        flight_add_block(pump->flight, block);
    else
        output_block(&pump->output, block);
}

static void settle(struct pump *pump)
{
    pump->has_settled = true;
    futex_wake_all(&pump->has_settled);
}

static int begin(struct pump *pump)
{
    pump->drain = drain_create(pump->region, pump->region_bytes, &pump->settings,
                               &(struct drain_sink){pump, .block = take_block});
    pump->process = drain_reserve_process(pump->drain);
    process_note_start(pump->drain, pump->process);
    process_note_thread_names(pump->drain, pump->process);
    process_note_unhooked(pump->drain, pump->wanted);
    if (!session_attach(pump->region, pump->region_bytes, pump->process, false))
        return -ENOMEM;
    if (pump->flight)
        flight_begin(pump->flight, drain_info(pump->drain));
    else
        output_begin(&pump->output, drain_info(pump->drain));
    return pump->output.error;
}

static void drain_until_stopped(struct pump *pump)
{
    for (uint64_t flush_time = 0;;) {
        bool was_busy = drain_sweep(pump->drain) > 0;
        uint64_t now = clock_ns(CLOCK_MONOTONIC);
        if (now >= flush_time) {
            flush_time = now + FLUSH_NS;
            drain_flush(pump->drain);
            if (process_has_no_other_thread())
                return;
        }
        if (pump->must_stop || pump->output.error)
            return;
        drain_wait(pump->drain, was_busy ? BUSY_SLEEP_MS : IDLE_SLEEP_MS);
    }
}

static int record(void *context)
{
    struct pump *pump = context;
    int error = begin(pump);
    if (error)
        return error;
    pump->has_begun = true;
    settle(pump);
    drain_until_stopped(pump);
    session_detach();
    drain_end_process(pump->drain, pump->process, pump->ending, 0);
    drain_flush(pump->drain);
    if (!pump->flight)
        output_block(&pump->output, &(struct block){.kind = BLOCK_END});
    return pump->output.error;
}

static int destroy_drain(void *drain)
{
    drain_destroy(drain);
    return 0;
}

static void *run(void *context)
{
    struct pump *pump = context;
    thread_silence();
    is_the_pump = true;
    SYSTEM_CALL(SYS_prctl, PR_SET_NAME, "holdup");
    pump->error = exhaustion_guard(record, pump);
    session_detach();
    exhaustion_guard(destroy_drain, pump->drain);
    // A thread that sleeps in a hook may still write here, so the addresses are never used again.
    SYSTEM_CALL(SYS_madvise, pump->region, pump->region_bytes, MADV_DONTNEED);
    settle(pump);
    return NULL;
}

int pump_start(struct pump *pump)
{
    pump->region = pages_map_sparse(pump->region_bytes);
    if (!pump->region)
        return -ENOMEM;
    // Otherwise a fork would make both processes copy each page that is in use.
    SYSTEM_CALL(SYS_madvise, pump->region, pump->region_bytes, MADV_WIPEONFORK);
    int error = -background_start(&pump->thread, run, pump);
    if (error) {
        pages_unmap(pump->region, pump->region_bytes);
        return error;
    }
    while (!pump->has_settled)
        futex_wait(&pump->has_settled, false, IDLE_SLEEP_MS);
    return pump->has_begun ? 0 : pump_stop(pump, ENDING_UNKNOWN);
}

int pump_stop(struct pump *pump, enum process_ending ending)
{
    struct region region = region_at(pump->region, pump->region_bytes);
    pump->ending = ending;
    pump->must_stop = true;
    region_ring(&region);
    pthread_join(pump->thread, NULL);
    return pump->error;
}
