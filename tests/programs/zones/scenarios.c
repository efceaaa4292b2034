// Programs with known answers for the reports on the API's events. The argument names one.
// Where an answer is a time, the program prints "NAME LEAST_NS MOST_NS" by its own clock.
#include <holdup.h>

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define STEP static __attribute__((noinline))
#define MS UINT64_C(1000000)

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t lock_is_held;
static void *volatile kept;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * MS + (uint64_t)time.tv_nsec;
}

static void pause_ms(unsigned milliseconds)
{
    usleep(milliseconds * 1000);
}

static void print_bounds(const char *name, uint64_t least, uint64_t most)
{
    printf("%s %lu %lu\n", name, (unsigned long)least, (unsigned long)most);
}

STEP void churn(int count, size_t size)
{
    for (int index = 0; index < count; index++)
        free(kept = malloc(size));
}

static void await_waiter(void)
{
    // glibc's lock word is 2 once somebody sleeps on it.
    while (__atomic_load_n(&table_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        pause_ms(1);
}

STEP void *rebuild_table(void *for_good)
{
    holdup_thread_name("rebuilder");
    HOLDUP_ZONE("rebuild");
    pthread_mutex_lock(&table_lock);
    sem_post(&lock_is_held);
    await_waiter();
    pause_ms(40);
    if (for_good)
        _exit(0);
    pthread_mutex_unlock(&table_lock);
    return NULL;
}

static pthread_t start_holder(void *for_good)
{
    pthread_t holder;
    sem_init(&lock_is_held, 0, 0);
    pthread_create(&holder, NULL, rebuild_table, for_good);
    sem_wait(&lock_is_held);
    return holder;
}

STEP void look_up(void)
{
    HOLDUP_ZONE("lookup");
    pthread_mutex_lock(&table_lock);
    pthread_mutex_unlock(&table_lock);
}

STEP void descend(int depth)
{
    HOLDUP_ZONE("descend");
    churn(1, 10);
    if (depth > 1)
        descend(depth - 1);
}

// Returns its duration from the inside.
STEP uint64_t serve(int request)
{
    HOLDUP_ZONE("request");
    uint64_t start = now();
    holdup_zone_textf("GET /%d", request);
    holdup_zone_value((uint64_t)request);
    {
        HOLDUP_ZONE("parse");
        churn(5, 100);
    }
    descend(3);
    look_up();
    return now() - start;
}

// Twenty requests, of which number 13 waits for the rebuilder.
static void requests(void)
{
    uint64_t inside = 0, outside = 0;
    holdup_thread_name("server");
    for (int request = 0; request < 20; request++) {
        pthread_t holder = request == 13 ? start_holder(NULL) : 0;
        uint64_t start = now();
        inside += serve(request);
        outside += now() - start;
        if (holder)
            pthread_join(holder, NULL);
    }
    {
        HOLDUP_ZONE("parse");
        churn(1, 7);
    }
    kept = malloc(4321);
    print_bounds("request", inside, outside);
}

static void hang(void)
{
    start_holder(&table_lock);
    serve(0);
}

// Six frames: in the third, physics takes 30 ms; the fifth waits 40 ms for the rebuilder.
static void frames(void)
{
    uint64_t before_first = now();
    HOLDUP_FRAME_MARK();
    uint64_t after_first = now(), before_last = 0;
    for (int frame = 1; frame <= 6; frame++) {
        pthread_t holder = frame == 5 ? start_holder(NULL) : 0;
        HOLDUP_FRAME_START("audio");
        HOLDUP_FRAME_END("audio");
        holdup_messagef(frame % 2 ? "odd %d" : "even %d", frame);
        {
            HOLDUP_ZONE("physics");
            pause_ms(frame == 3 ? 30 : 1);
        }
        look_up();
        if (holder)
            pthread_join(holder, NULL);
        before_last = now();
        HOLDUP_FRAME_MARK();
    }
    print_bounds("frames", before_last - after_first, now() - before_first);
}

static void unbalanced(void)
{
    struct holdup_zone outer = holdup_zone_begin("outer");
    holdup_zone_begin("forgotten");
    holdup_zone_end(outer);
    holdup_zone_end(outer);
    holdup_zone_end(holdup_zone_begin("sound"));
    holdup_zone_begin("endless");
}

static void many_names(void)
{
    for (int index = 0; index < 100000; index++) {
        char name[32];
        snprintf(name, sizeof name, "zone %d", index);
        holdup_zone_end(holdup_zone_begin(name));
    }
}

static struct holdup_zone job_zone;

static void *finish_job(void *fiber)
{
    churn(100, 1);
    holdup_fiber_enter(*(uint64_t *)fiber);
    churn(2, 1000);
    holdup_zone_end(job_zone);
    holdup_fiber_leave();
    return NULL;
}

static void fibers(void)
{
    pthread_t thread;
    uint64_t fiber = holdup_fiber_create("job");
    holdup_fiber_hint(fiber, -3);
    holdup_fiber_enter(fiber);
    job_zone = holdup_zone_begin("work");
    churn(1, 10);
    holdup_fiber_leave();
    pause_ms(5);
    pthread_create(&thread, NULL, finish_job, &fiber);
    pthread_join(thread, NULL);
    holdup_fiber_destroy(fiber);
}

STEP void sampled(int count, uint64_t weight)
{
    for (int index = 0; index < count; index++)
        holdup_sample("cpu", weight);
    kept = NULL;
}

STEP void hot_path(void)
{
    sampled(3, 10);
    kept = NULL;
}

static void machine(uint64_t start)
{
    holdup_cpu_topology(0, 1, 2, 3);
    holdup_thread_process(500, 400, "database");
    holdup_context_switch(0, 0, 500, NULL, start);
    holdup_context_switch(0, 500, 0, "io", start + 3 * MS);
    holdup_thread_wakeup(1, 500, 600, start + 4 * MS);
    holdup_context_switch(0, 0, 600, NULL, start + 4 * MS);
    holdup_context_switch(1, 0, 500, NULL, start + 6 * MS);
    holdup_context_switch(1, 500, 0, "io", start + 8 * MS);
    holdup_system_time(20);
    holdup_system_time(40);
    holdup_system_power("package-0", 1000);
    holdup_system_power("package-0", 2500);
}

// What happened in the first 20 ms is handed in only 100 ms later.
static void supplied(void)
{
    uint64_t start = now(), gpu = holdup_gpu_context("queue", 2.0, 0);
    holdup_gpu_calibrate(gpu, 0, start);
    holdup_app_info("version 3");
    holdup_plot_configure("queue", "bytes", HOLDUP_PLOT_STEPPED, 0x00ff00);
    holdup_plot_integer("queue", 2048);
    holdup_plot_integer("large", INT64_MAX);
    holdup_plot("load", 0.25);
    holdup_message("early");
    hot_path();
    pause_ms(100);
    holdup_message_with("late", HOLDUP_TERMINATED, 0xff0000, HOLDUP_WITH_STACK);
    holdup_plot_integer("queue", 4096);
    holdup_plot("load", NAN);
    sampled(1, 70);
    holdup_hardware_sample("cache misses", 5, 0, start, (uintptr_t)hot_path);
    holdup_gpu_span(gpu, "shadows", 1000, 2000);
    holdup_gpu_span(gpu, "scene", 0, 5000);
    holdup_gpu_span(gpu, "shadows", 7000, 10000);
    holdup_gpu_span(gpu, "backward", 9, 3);
    machine(start);
}

static void hostile(void)
{
    static const char name[] = "=a\n\"b\";</script>\033[31m\xff";
    holdup_thread_name(name);
    holdup_app_info(name);
    holdup_lock_name(&table_lock, name);
    holdup_fiber_enter(holdup_fiber_create(name));
    for (int round = 0; round < 2; round++) {
        HOLDUP_ZONE(name);
        holdup_zone_text(name);
        holdup_frame_mark(name);
        holdup_message(name);
        holdup_plot_configure(name, name, 0, 0);
        holdup_plot(name, round);
        holdup_sample(name, 1);
        holdup_gpu_span(holdup_gpu_context(name, 1, 0), name, 1, 2);
        holdup_context_switch(0, 1, 2, name, 0);
        holdup_thread_process(2, 2, name);
        holdup_system_power(name, 1);
        look_up();
    }
    churn(1, 1);
}

// Temporary blocks that are freed after another block, and others that only look temporary.
static void temporaries(void)
{
    void *ring[2] = {0};
    for (int round = 0; round < 100; round++) {
        void *older = kept = malloc(32), *newer = kept = malloc(48 + (size_t)round);
        free(older);
        free(newer);
        ring[round % 2] = kept = malloc(64);
        free(ring[1 - round % 2]);
    }
}

static void nothing(void) {}

int main(int count, char **arguments)
{
#define SCENARIO(function)  \
    {                       \
#function, function \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(requests),   SCENARIO(hang),       SCENARIO(frames),
                     SCENARIO(unbalanced), SCENARIO(many_names), SCENARIO(fibers),
                     SCENARIO(supplied),   SCENARIO(hostile),    SCENARIO(temporaries),
                     SCENARIO(nothing)};
    for (size_t index = 0; count > 1 && index < sizeof scenarios / sizeof *scenarios; index++) {
        if (strcmp(arguments[1], scenarios[index].name) == 0) {
            scenarios[index].run();
            return 0;
        }
    }
    return 2;
}
