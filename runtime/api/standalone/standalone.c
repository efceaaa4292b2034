#include "runtime/api/standalone/standalone.h"

#include <stdlib.h>
#include <unistd.h>

#include "runtime/api/entry.h"
#include "runtime/api/standalone/process.h"
#include "runtime/api/standalone/pump.h"
#include "runtime/api/standalone/sized.h"
#include "runtime/api/undisturbed.h"

enum { DEFAULT_QUEUE_BYTES = 16 << 20, DEFAULT_SAMPLE_BYTES = 512 << 10, DEFAULT_DEPTH = 256 };
enum { EXIT_PATIENCE_MS = 5000 };
enum phase { IDLE, CHANGING, RUNNING };

_Static_assert(HOLDUP_ONLY_HEAP == (int)RECORD_HEAP && HOLDUP_ONLY_LOCKS == (int)RECORD_LOCKS &&
                   HOLDUP_ONLY_MMAP == (int)RECORD_MMAP && HOLDUP_ONLY_API == (int)RECORD_API &&
                   HOLDUP_MODE_LIGHT == (int)MODE_LIGHT,
               "these pass through as they are");

// Whoever turns the phase to CHANGING has the pump.
static _Atomic uint32_t phase;
static _Atomic pid_t owner;
static struct pump pump;

static int read_options(const struct holdup_options *given, struct holdup_output *target)
{
    struct holdup_options options;
    int error = sized_read(&options, sizeof options, given);
    if (error)
        return error;
    size_t queue_bytes = options.queue_bytes ? options.queue_bytes : DEFAULT_QUEUE_BYTES;
    if (options.mode > HOLDUP_MODE_LIGHT || options.only > RECORD_ALL ||
        options.max_depth > MAX_STACK_DEPTH ||
        (options.flight && (options.path || options.write || options.descriptor)))
        return -EINVAL;
    unsigned recorded = options.only ? options.only : RECORD_ALL & ~process_unhooked();
    pump = (struct pump){
        .settings = {.mode = options.mode,
                     .recorded = recorded | (recorded & RECORD_LOCKS ? RECORD_WAITS : 0),
                     .sample_bytes =
                         options.sample_bytes ? options.sample_bytes : DEFAULT_SAMPLE_BYTES,
                     .max_depth = options.max_depth ? options.max_depth : DEFAULT_DEPTH},
        .wanted = options.only ? options.only : RECORD_ALL,
        .region_bytes =
            LESSER(GREATER(queue_bytes, DRAIN_MIN_REGION_BYTES), DRAIN_MAX_REGION_BYTES),
        .flight = options.flight,
    };
    *target = (struct holdup_output){sizeof *target, options.path, options.write, options.context,
                                     .descriptor = options.descriptor};
    return 0;
}

static int open_destination(const struct holdup_output *target)
{
    if (!pump.flight)
        return output_open(&pump.output, target);
    int error = flight_claim(pump.flight);
    if (error || !pump.flight->has_recording)
        return error;
    flight_release(pump.flight);
    return -ENOTEMPTY;
}

static int close_destination(void)
{
    if (pump.flight)
        flight_release(pump.flight);
    return output_close(&pump.output);
}

static void enter_phase(enum phase next)
{
    phase = next;
    futex_wake_all(&phase);
}

// A child has no copy of the thread. One from a raw clone has run no handler, and finds out later.
static void leave_it_to_the_parent(void)
{
    if (owner == getpid())
        return;
    if (phase == RUNNING)
        output_close(&pump.output);
    phase = IDLE;
    owner = getpid();
}

static bool change_phase(uint32_t expected)
{
    leave_it_to_the_parent();
    return atomic_compare_exchange_strong(&phase, &expected, CHANGING);
}

static int stop(enum process_ending ending)
{
    if (pump_is_this_thread())
        return -EDEADLK;
    if (!change_phase(RUNNING))
        return -ESRCH;
    struct undisturbed before = begin_undisturbed();
    int error = pump_stop(&pump, ending), close_error = close_destination();
    enter_phase(IDLE);
    end_undisturbed(before);
    return error ? error : close_error;
}

// As a destructor this runs after the program's own, so that their frees are recorded.
__attribute__((destructor)) static void finish_at_exit(void)
{
    if (phase == IDLE)
        return;
    if (stop(ENDING_UNKNOWN) == -ESRCH)
        futex_wait(&phase, CHANGING, EXIT_PATIENCE_MS);
}

// The caller's function and buffers may belong to objects that exit destroys.
static bool uses_callers_memory(void)
{
    return pump.flight || pump.output.write;
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    if (phase == IDLE)
        return;
    RECORD_EVENT(session_control(), .type = EVENT_EXIT, .exit = {(uint8_t)status});
    if (uses_callers_memory())
        finish_at_exit();
}

static void watch_forks(void)
{
    owner = getpid();
    pthread_atfork(NULL, NULL, leave_it_to_the_parent);
}

// A handler runs before the destructors of only those objects that are older than it.
static void watch_exit(void)
{
    static bool is_watched;
    if (!is_watched || uses_callers_memory())
        is_watched = on_exit(note_exit, NULL) == 0;
}

static int start(const struct holdup_options *options)
{
    struct holdup_output target;
    int error = session_has_collector() ? -EBUSY : read_options(options, &target);
    if (error || (error = open_destination(&target)))
        return error;
    error = pump_start(&pump);
    if (error)
        close_destination();
    else
        watch_exit();
    return error;
}

int standalone_start(const struct holdup_options *options)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct undisturbed before = begin_undisturbed();
    int error = -EBUSY;
    pthread_once(&once, watch_forks);
    if (change_phase(IDLE)) {
        error = start(options);
        enter_phase(error ? IDLE : RUNNING);
    }
    end_undisturbed(before);
    // The first event brings the modules and the facts, which even an empty trace should have.
    struct thread_state *thread = error ? NULL : api_enter();
    if (thread)
        thread_leave(thread);
    return error;
}

int standalone_stop(void)
{
    return stop(ENDING_STILL_RUNNING);
}
