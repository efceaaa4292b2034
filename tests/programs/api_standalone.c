// Records itself with holdup_start.     api_standalone CASE TRACE [SECOND_TRACE]
#include <holdup.h>

#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define START(...) \
    holdup_start(&(struct holdup_options){sizeof(struct holdup_options), __VA_ARGS__})

static const char *trace, *second_trace;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;
static atomic_int stopping, parked;

static __attribute__((noinline)) void work(int rounds)
{
    for (int round = 0; round < rounds; round++) {
        HOLDUP_ZONE("work");
        pthread_mutex_lock(&mutex);
        block = malloc(100);
        free(block);
        pthread_mutex_unlock(&mutex);
    }
}

static void record_to_a_path(void)
{
    work(5);
    assert(!holdup_is_recording());
    assert(START(.path = trace) == 0 && holdup_is_recording());
    work(10);
    assert(holdup_stop() == 0 && !holdup_is_recording());
    work(5);
}

static void record_to_a_descriptor(void)
{
    int descriptor = open(trace, O_WRONLY | O_CREAT, 0600);
    assert(START(.descriptor = descriptor) == 0);
    work(10);
    assert(holdup_stop() == 0 && close(descriptor) == 0);
}

static int write_to_file(void *file, const void *bytes, size_t size)
{
    HOLDUP_ZONE("not recorded");
    assert(holdup_stop() == -EDEADLK);
    return fwrite(bytes, 1, size, file) == size ? 0 : -EIO;
}

static void record_to_a_function(void)
{
    FILE *file = fopen(trace, "w");
    assert(START(.write = write_to_file, .context = file) == 0);
    work(10);
    assert(holdup_stop() == 0 && fclose(file) == 0);
}

static void leave_it_to_exit(void)
{
    assert(START(.path = trace) == 0);
    work(10);
}

static void leave_a_function_to_exit(void)
{
    assert(START(.write = write_to_file, .context = fopen(trace, "w")) == 0);
    work(10);
}

static void end_the_last_thread(void)
{
    leave_it_to_exit();
    pthread_exit(NULL);
}

static void end_the_last_thread_in_a_jail(void)
{
    assert(dlopen("libgcc_s.so.1", RTLD_NOW)); // pthread_exit needs it.
    leave_it_to_exit();
    assert(chroot(".") == 0);
    pthread_exit(NULL);
}

static void start_with_small_default_stacks(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert(pthread_attr_setstacksize(&attributes, 32 << 10) == 0);
    assert(pthread_setattr_default_np(&attributes) == 0);
    record_to_a_path();
}

static void check_that_the_recording_has_ended(void)
{
    assert(!holdup_is_recording());
}

// The handler stands for the destructor of an object that the function uses.
static void leave_a_second_recording_to_exit(void)
{
    assert(START(.path = second_trace) == 0 && holdup_stop() == 0);
    atexit(check_that_the_recording_has_ended);
    leave_a_function_to_exit();
}

static void deepen_the_stacks(void)
{
    assert(START(.path = second_trace, .max_depth = 1) == 0);
    work(1);
    assert(holdup_stop() == 0);
    record_to_a_path();
}

static void *take_a_snapshot_while_cancelled(void *flight)
{
    pthread_cancel(pthread_self());
    errno = EDOM;
    struct holdup_output output = {sizeof output, .path = "/no/such/folder"};
    assert(holdup_flight_snapshot(flight, &output, NULL) == -ENOENT && errno == EDOM);
    return NULL;
}

static struct holdup_flight *fly(int rounds)
{
    static char events[1 << 16], names[1 << 16];
    struct holdup_flight_options buffers = {sizeof buffers, events, sizeof events, names,
                                            sizeof names};
    struct holdup_flight *flight;
    assert(holdup_flight_create(&flight, &buffers) == 0 && START(.flight = flight) == 0);
    work(rounds);
    assert(holdup_stop() == 0);
    return flight;
}

static void wrap_a_ring(void)
{
    struct holdup_output output = {sizeof output, .path = trace};
    assert(holdup_flight_snapshot(fly(5000), &output, NULL) == 0);
}

static void cancel_a_snapshot(void)
{
    struct holdup_flight *flight = fly(1);
    pthread_t thread;
    pthread_create(&thread, NULL, take_a_snapshot_while_cancelled, flight);
    assert(pthread_join(thread, NULL) == 0 && holdup_flight_reset(flight) == 0);
}

static void record_twice(void)
{
    holdup_thread_name("named early");
    holdup_lock_name(&mutex, "lock named early");
    holdup_app_info("said early");
    struct holdup_zone before = holdup_zone_begin("began before");
    assert(START(.path = trace) == 0);
    holdup_zone_end(before);
    work(10);
    struct holdup_zone across = holdup_zone_begin("spans both");
    assert(holdup_stop() == 0 && START(.path = second_trace) == 0);
    holdup_zone_end(across);
    work(3);
    assert(holdup_stop() == 0);
}

static void fork_meanwhile(void)
{
    int status;
    assert(START(.path = trace) == 0);
    work(4);
    if (fork() == 0) {
        work(100);
        assert(!holdup_is_recording() && holdup_stop() == -ESRCH);
        assert(START(.path = second_trace) == 0);
        work(3);
        exit(0);
    }
    assert(wait(&status) > 0 && status == 0);
    work(6);
    assert(holdup_stop() == 0);
}

static void *work_until_stopped(void *unused)
{
    while (!stopping)
        work(1);
    return unused;
}

enum measure { MAPPED, RESIDENT };

static long memory_bytes(enum measure measure)
{
    char line[64], *rest;
    FILE *file = fopen("/proc/self/statm", "r");
    assert(fgets(line, sizeof line, file) && fclose(file) == 0);
    long mapped = strtol(line, &rest, 10);
    return (measure == MAPPED ? mapped : strtol(rest, NULL, 10)) * getpagesize();
}

static void restart_under_load(void)
{
    pthread_t threads[3];
    long resident = 0;
    for (int index = 0; index < 3; index++)
        pthread_create(&threads[index], NULL, work_until_stopped, NULL);
    for (int round = 0; round < 20; round++) {
        assert(START(.path = trace) == 0);
        work(10);
        assert(holdup_stop() == 0);
        resident = round == 4 ? memory_bytes(RESIDENT) : resident;
    }
    assert(memory_bytes(RESIDENT) - resident < 32 << 20);
    stopping = 1;
    for (int index = 0; index < 3; index++)
        pthread_join(threads[index], NULL);
}

static int refuse_after_a_while(void *calls, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    return ++*(int *)calls > 3 ? -ENOSPC : 0;
}

static void work_until_the_recording_ends(void)
{
    while (holdup_is_recording()) {
        work(10);
        usleep(1000);
    }
}

static void meet_errors(void)
{
    struct {
        struct holdup_options known;
        long from_the_future;
    } newer = {{sizeof newer, .path = trace}, 1};
    int calls = 0, ends[2];
    errno = EDOM;
    assert(holdup_stop() == -ESRCH && holdup_start(NULL) == -EINVAL);
    assert(START(.mode = 0) == -EINVAL && START(.path = trace, .descriptor = 1) == -EINVAL);
    assert(START(.path = trace, .mode = 9) == -EINVAL && holdup_start(&newer.known) == -E2BIG);
    assert(START(.path = "/no/such/folder") == -ENOENT && START(.descriptor = 99) == -EBADF);
    assert(START(.path = "/dev/full") == -ENOSPC && !holdup_is_recording() && errno == EDOM);

    assert(START(.write = refuse_after_a_while, .context = &calls) == 0);
    assert(START(.path = trace) == -EBUSY);
    work_until_the_recording_ends();
    assert(holdup_stop() == -ENOSPC && calls == 4);

    assert(pipe(ends) == 0 && START(.descriptor = ends[1]) == 0 && close(ends[0]) == 0);
    work_until_the_recording_ends();
    assert(holdup_stop() == -EPIPE);
}

static void take_over_the_descriptor(void)
{
    struct stat status;
    int next = dup(0);
    assert(close(next) == 0 && START(.path = trace) == 0);
    assert(dup2(open(second_trace, O_WRONLY | O_CREAT, 0600), next) == next);
    work(10);
    assert(holdup_stop() == -EBADF && fstat(next, &status) == 0 && status.st_size == 0);
}

static void run_out_of_memory(void)
{
    static char name[100000];
    assert(START(.path = trace, .queue_bytes = 1 << 20) == 0);
    work(10);
    struct rlimit limit = {(rlim_t)memory_bytes(MAPPED) + (4 << 20), RLIM_INFINITY};
    assert(setrlimit(RLIMIT_AS, &limit) == 0);
    memset(name, 'x', sizeof name - 1);
    for (int round = 0; holdup_is_recording(); round++) {
        name[sprintf(name, "%d", round)] = 'x';
        holdup_plot(name, 1);
    }
    work(10);
    assert(holdup_stop() == -ENOMEM);
}

static void leave_signals_to_the_program(void)
{
    sigset_t wanted;
    int received;
    assert(START(.path = trace) == 0);
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    kill(getpid(), SIGTERM);
    work(10);
    assert(holdup_stop() == 0 && sigwait(&wanted, &received) == 0);
}

static void meet_a_collector(void)
{
    assert(START(.path = trace) == -EBUSY && holdup_stop() == -ESRCH);
    work(10);
}

static void wait_in_standby(void)
{
    holdup_thread_name("named early");
    holdup_lock_name(&mutex, "lock named early");
    holdup_app_info("said early");
    assert(START(.path = trace) == -EBUSY && printf("%d\n", getpid()) > 0 && fflush(stdout) == 0);
    while (!holdup_is_recording())
        usleep(1000);
    work(10);
}

static void *rename_until_stopped(void *unused)
{
    while (!stopping) {
        holdup_lock_name(&mutex, "renamed");
    }
    return unused;
}

static void fork_while_naming(void)
{
    pthread_t thread;
    int status;
    pthread_create(&thread, NULL, rename_until_stopped, NULL);
    for (int round = 0; round < 30; round++) {
        if (fork() == 0) {
            holdup_thread_name("child");
            _exit(0);
        }
        assert(wait(&status) > 0 && status == 0);
    }
    stopping = 1;
    pthread_join(thread, NULL);
}

static void park(int signal)
{
    (void)signal;
    parked++;
    for (;;)
        pause();
}

// As a garbage collector stops the world. One of the threads is nearly sure to be inside the call.
static void name_while_others_are_parked(void)
{
    signal(SIGUSR1, park);
    for (int round = 1; round <= 20; round++) {
        pthread_t thread;
        pthread_create(&thread, NULL, rename_until_stopped, NULL);
        usleep(2000);
        pthread_kill(thread, SIGUSR1);
        while (parked < round)
            usleep(100);
        holdup_lock_name(&mutex, "renamed meanwhile");
    }
}

static void record_lightly(void)
{
    assert(START(.path = trace, .mode = HOLDUP_MODE_LIGHT, .only = HOLDUP_ONLY_HEAP,
                 .sample_bytes = 1000) == 0);
    work(20000);
    assert(holdup_stop() == 0);
}

static void lack_the_library(void)
{
    assert(START(.path = trace) == -ENOSYS && holdup_stop() == -ENOSYS);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"path", record_to_a_path},
        {"descriptor", record_to_a_descriptor},
        {"function", record_to_a_function},
        {"exit", leave_it_to_exit},
        {"function-exit", leave_a_function_to_exit},
        {"last-thread", end_the_last_thread},
        {"jail", end_the_last_thread_in_a_jail},
        {"small-stacks", start_with_small_default_stacks},
        {"second-exit", leave_a_second_recording_to_exit},
        {"deeper", deepen_the_stacks},
        {"cancel", cancel_a_snapshot},
        {"wrap", wrap_a_ring},
        {"parked", name_while_others_are_parked},
        {"twice", record_twice},
        {"fork", fork_meanwhile},
        {"load", restart_under_load},
        {"errors", meet_errors},
        {"takeover", take_over_the_descriptor},
        {"memory", run_out_of_memory},
        {"signals", leave_signals_to_the_program},
        {"collector", meet_a_collector},
        {"standby", wait_in_standby},
        {"fork-while-naming", fork_while_naming},
        {"light", record_lightly},
        {"absent", lack_the_library},
    };
    assert(count >= 3);
    trace = arguments[2];
    second_trace = arguments[3];
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        if (strcmp(arguments[1], cases[index].name) == 0) {
            cases[index].run();
            return 0;
        }
    }
    return 2;
}
