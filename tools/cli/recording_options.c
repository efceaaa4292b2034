#include "tools/cli/recording_options.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli/framework/arguments.h"
#include "tools/cli/serve/server.h"
#include "tools/collect/clock.h"
#include "tools/collect/flight/ring.h"
#include "tools/collect/sampling/perf.h"
#include "tools/text/units.h"

enum { NOT_GIVEN = UINT_MAX };
// A prime, so that samples do not keep step with the program's timers.
enum { DEFAULT_SAMPLE_HZ = 199, MOST_SAMPLE_HZ = 1000 };
enum { ALLOCATOR_CHOICE_JEMALLOC = 1, CLOCK_CHOICE_MONOTONIC = 1 };

#define LEAST_MAX_BYTES (256 << 10)
#define SERVING_FLIGHT_BYTES (8 << 20)
#define NO_NUMBER UINT64_MAX
#define MAX_SAMPLE_BYTES (UINT64_C(1) << 40)

static const uint64_t default_sample_bytes = 512 << 10;

static struct collect_options given = {
    .drain.sample_bytes = NO_NUMBER,
    .region_bytes = DRAIN_DEFAULT_REGION_BYTES,
    .flight_bytes = NO_NUMBER,
    .sample_hz = NO_NUMBER,
    .serve.run = server_run,
    .max_bytes = UINT64_C(2) << 30,
    .triggers = {.wait_ns = NO_NUMBER,
                 .zone_ns = NO_NUMBER,
                 .heap_bytes = NO_NUMBER,
                 .interval_ns = 10 * SECOND,
                 .max_snapshots = 20},
};
static unsigned mode = NOT_GIVEN, overflow = NOT_GIVEN, allocator, unwinder, clock_choice;
static unsigned only = NOT_GIVEN, counters;
static uint64_t max_depth = 1024;
static bool no_children;
// Told last, since the bare form passes on only the first message, which must be the error.
static ARRAY(char *) unused_variables;

const struct command_option recording_options[] = {
    {"output", 'o', .path = &given.output,
     .help = "The trace; %p is the pid, %n the program and %t the time (default %n.%p.holdup)"},
    {"mode", .choice = &mode, .choices = "exact|light",
     .help = "Every event (the default of record), or a sampled heap and contended locks only (the "
             "default of attach)"},
    {"sample-bytes", .size = &given.drain.sample_bytes,
     .help = "Mean distance between sampled bytes in light mode (default 512K)"},
    {"only", .set = &only, .choices = "heap|locks|mmap|waits|threads",
     .help = "Record only these; zones are always recorded"},
    {"sample-hz", .count = &given.sample_hz,
     .help = "Samples a second of each thread, up to 1000 (default 199)"},
    {"counters", .set = &counters, .choices = "cache-misses|page-faults",
     .help = "Also sample the stacks that cause these"},
    {"max-size", .size = &given.max_bytes,
     .help = "The most that the trace may take; then only totals and the latest events are kept "
             "(default 2G)"},
    {"flight", .size = &given.flight_bytes,
     .help = "Keep this much of compressed events in memory; write it on demand and at the end"},
    {"overflow", .choice = &overflow, .choices = "overwrite|stop",
     .help = "What a full flight ring gives up: the oldest events (default), or all new ones"},
    {"trigger-wait", .time = &given.triggers.wait_ns,
     .help = "Take a flight snapshot when a thread has been stalled this long"},
    {"trigger-zone", .time = &given.triggers.zone_ns,
     .help = "Take a flight snapshot when a zone has lasted this long"},
    {"trigger-heap", .size = &given.triggers.heap_bytes,
     .help = "Take a flight snapshot when the live heap reaches this size"},
    {"trigger-interval", .time = &given.triggers.interval_ns,
     .help = "Least time between two snapshots of one trigger (default 10s)"},
    {"max-snapshots", .count = &given.triggers.max_snapshots,
     .help = "Most snapshots that triggers write in one recording (default 20)"},
    {"serve", .text = &given.serve.address, .value = "ADDRESS",
     .help =
         "Answer /metrics and /debug/pprof/ at PORT (on loopback), HOST:PORT or a socket's path"},
    {"leak-check", .flag = &given.drain.checks_leaks,
     .help = "Work out at each exit which live blocks can be reached, and what keeps them"},
    {"standby", .flag = &given.drain.standby, .help = "Record nothing until 'holdup start'"},
    {"allocator", .choice = &allocator, .choices = "default|jemalloc",
     .help = "Run the program on this allocator"},
    {"unwinder", .choice = &unwinder, .choices = "fast|libunwind",
     .help = "How call stacks are taken"},
    {"max-depth", .count = &max_depth, .help = "Most frames kept of a stack (default 1024)"},
    {"no-children", .flag = &no_children, .help = "Record only the first process"},
    {"follow-daemon", .flag = &given.follows_daemon,
     .help = "Stay in the foreground, and stand for the daemon that the command leaves behind"},
    {"buffer", .size = &given.region_bytes,
     .help = "Memory shared with the program, from 1M to 256M (default 64M)"},
    {"clock", .choice = &clock_choice, .choices = "auto|monotonic",
     .help = "Where times come from; auto is the CPU's counter where the kernel trusts it"},
    {"quiet", 'q', .flag = &given.quiet, .help = "Print only failures and losses"},
    {0},
};

static void check_size(const char *name, uint64_t size, uint64_t least, uint64_t most)
{
    if (size < least || size > most)
        message_fail("%s %s is out of range: give %s to %s", arguments_spelling(name).text,
                     human_bytes(size).text, human_bytes(least).text, human_bytes(most).text);
}

// A flag that does not apply is a mistake, but a variable may be set for other runs.
static void set_aside(const char *name, const char *needs)
{
    if (!arguments_took_variable(name))
        message_fail("--%s needs %s", name, needs);
    *ARRAY_ADD(&unused_variables) =
        string_format("%s is ignored, since it needs %s", arguments_spelling(name).text, needs);
}

static uint64_t threshold(const char *name, uint64_t value, unsigned watched)
{
    if (value == NO_NUMBER)
        return 0;
    if (given.flight_bytes == NO_NUMBER) {
        set_aside(name, "--flight SIZE");
        return 0;
    }
    if (watched && !(watched & only)) {
        char *needs = string_format("what %s leaves out", arguments_spelling("only").text);
        set_aside(name, needs);
        free(needs);
        return 0;
    }
    if (!value)
        message_fail("%s must be more than 0", arguments_spelling(name).text);
    return value;
}

static void settle_flight(struct collect_options *options)
{
    struct trigger_options *triggers = &options->triggers;
    triggers->wait_ns = threshold("trigger-wait", triggers->wait_ns, RECORD_LOCKS | RECORD_WAITS);
    triggers->zone_ns = threshold("trigger-zone", triggers->zone_ns, 0);
    triggers->heap_bytes = threshold("trigger-heap", triggers->heap_bytes, RECORD_HEAP);
    if (options->flight_bytes == NO_NUMBER && overflow != NOT_GIVEN) {
        set_aside("overflow", "--flight SIZE");
        overflow = NOT_GIVEN;
    }
    if (options->flight_bytes == NO_NUMBER)
        options->flight_bytes = 0;
    else
        check_size("flight", options->flight_bytes, RING_MIN_BYTES,
                   (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize());
    options->overflow = overflow == NOT_GIVEN ? OVERFLOW_OVERWRITE : overflow;
}

// What each choice of --only stands for.
static unsigned recorded_by(unsigned choices)
{
    static const unsigned subjects[] = {RECORD_HEAP, RECORD_LOCKS, RECORD_MMAP, RECORD_WAITS,
                                        RECORD_THREADS};
    unsigned recorded = 0;
    for (size_t i = 0; i < COUNT_OF(subjects); i++)
        recorded |= choices >> i & 1 ? subjects[i] : 0;
    return recorded;
}

static void check_counter(enum sample_counter counter, const char *name)
{
    int error = perf_probe(counter);
    if (error == ENOENT || error == EOPNOTSUPP)
        message_fail("%s %s: this machine offers no such counter; most virtual ones have no PMU",
                     arguments_spelling("counters").text, name);
    if (error)
        message_fail("%s %s: perf events are refused (%s); see kernel.perf_event_paranoid, and a "
                     "container's seccomp profile",
                     arguments_spelling("counters").text, name, strerror(error));
}

static void settle_sampling(struct collect_options *options)
{
    bool samples = only & RECORD_THREADS;
    if (!samples && options->sample_hz != NO_NUMBER)
        set_aside("sample-hz", "'threads' in --only");
    if (!samples && counters)
        set_aside("counters", "'threads' in --only");
    if (!samples || options->sample_hz == NO_NUMBER)
        options->sample_hz = DEFAULT_SAMPLE_HZ;
    if (options->sample_hz < 1 || options->sample_hz > MOST_SAMPLE_HZ)
        message_fail("%s is out of range: give 1 to %d", arguments_spelling("sample-hz").text,
                     MOST_SAMPLE_HZ);
    options->counters = samples ? counters << COUNTER_CACHE_MISSES : 0;
    if (options->counters >> COUNTER_CACHE_MISSES & 1)
        check_counter(COUNTER_CACHE_MISSES, "cache-misses");
    if (options->counters >> COUNTER_PAGE_FAULTS & 1)
        check_counter(COUNTER_PAGE_FAULTS, "page-faults");
}

static void settle_drain(struct drain_settings *drain)
{
    if (drain->sample_bytes != NO_NUMBER && mode != MODE_LIGHT)
        set_aside("sample-bytes", "--mode light");
    if (drain->sample_bytes == NO_NUMBER || mode != MODE_LIGHT)
        drain->sample_bytes = default_sample_bytes;
    check_size("sample-bytes", drain->sample_bytes, 1, MAX_SAMPLE_BYTES);
    if (max_depth < 1 || max_depth > MAX_STACK_DEPTH)
        message_fail("%s is out of range: give 1 to %d", arguments_spelling("max-depth").text,
                     MAX_STACK_DEPTH);
    if (drain->checks_leaks && (mode == MODE_LIGHT || ~only & (RECORD_HEAP | RECORD_MMAP))) {
        set_aside("leak-check", "exact mode, with the heap and mmap recorded");
        drain->checks_leaks = false;
    }
    drain->mode = mode;
    drain->recorded = only | RECORD_API;
    drain->max_depth = (unsigned)max_depth;
    drain->unwinder = unwinder;
    drain->follow_forks = !no_children;
    drain->monotonic_clock = clock_choice == CLOCK_CHOICE_MONOTONIC;
}

// A fleet's hosts should collect no files. The ring is for snapshots, and bounds the definitions.
static void settle_serving(void)
{
    if (!given.serve.address || given.output || given.flight_bytes != NO_NUMBER ||
        given.drain.standby)
        return;
    given.output = "/dev/null";
    given.flight_bytes = SERVING_FLIGHT_BYTES;
}

void recording_options_keep_outside(void)
{
    if (given.drain.checks_leaks)
        set_aside("leak-check", "the library, which --outside does not load");
    if (mode == MODE_EXACT)
        set_aside("mode", "to be light with --outside");
    if (!(recorded_by(only) & RECORD_THREADS)) {
        set_aside("only", "'threads' with --outside, which has nothing but their samples");
        only = NOT_GIVEN;
    }
    given.drain.checks_leaks = false;
    mode = MODE_LIGHT;
}

struct collect_options recording_options_get(enum recording_mode usual_mode)
{
    mode = mode == NOT_GIVEN ? usual_mode : mode;
    settle_serving();
    struct collect_options options = given;
    recording_options_check_output(options.output);
    options.jemalloc = allocator == ALLOCATOR_CHOICE_JEMALLOC;
    check_size("buffer", options.region_bytes, DRAIN_MIN_REGION_BYTES, DRAIN_MAX_REGION_BYTES);
    only = recorded_by(only);
    settle_sampling(&options);
    settle_drain(&options.drain);
    settle_flight(&options);
    check_size("max-size", options.max_bytes, LEAST_MAX_BYTES, UINT64_C(1) << 60);
    // The rest is for the checkpoint and the names.
    options.flight_bytes = LESSER(options.flight_bytes, options.max_bytes / 4 * 3);
    ARRAY_FOR_EACH (note, &unused_variables) {
        if (!options.quiet)
            message_print("%s", *note);
        free(*note);
    }
    ARRAY_FREE(&unused_variables);
    return options;
}

void recording_options_check_output(const char *output)
{
    if (output && strcmp(output, "-") == 0)
        message_fail("%s '-': a trace does not go to stdout; name a file or a FIFO",
                     arguments_spelling("output").text);
}

pid_t recording_options_pid(const char *operand)
{
    char *end;
    errno = 0;
    long pid = strtol(operand, &end, 10);
    if (errno || *end || pid <= 0 || pid > INT_MAX)
        message_fail("'%s' is no pid; give the number of a process, from ps or pgrep", operand);
    return (pid_t)pid;
}
