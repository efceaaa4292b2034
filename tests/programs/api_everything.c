// Makes every call of holdup.h that records something. Valid as C99 and as C++11.
#include <holdup.h>

#include <pthread.h>
#include <stdlib.h>

#ifdef __cplusplus
#define NOTHING nullptr
#else
#define NOTHING NULL
#endif

static char arena[256];
static pthread_mutex_t mutex;

static int leave_early(int early)
{
    HOLDUP_ZONE_FUNCTION();
    HOLDUP_ZONE_COLORED("colored", 0x102030);
    if (early)
        return 1;
    holdup_message("not reached");
    return 0;
}

static void zones(const char *run_time_name)
{
    const struct holdup_sized_location sized = {"sized!", 5, "eval!", 4, "a.lua!", 5, 12, 0};
    HOLDUP_ZONE("outer");
    HOLDUP_ZONE_WITH_STACK("stacked");
    HOLDUP_ZONE_DYNAMIC(run_time_name);
    HOLDUP_ZONE_BEGIN(paired, "paired");
    holdup_zone_text("plain");
    holdup_zone_text_sized("cut here", 3);
    holdup_zone_textf("request %d", 7);
    holdup_zone_value(42);
    holdup_zone_color(0xff0000);
    HOLDUP_ZONE_END(paired);
    paired = holdup_zone_begin("before renaming");
    holdup_zone_name("renamed");
    holdup_zone_end(paired);
    paired = holdup_zone_begin_sized(&sized, 0);
    holdup_zone_end(paired);
    leave_early(1);
}

static void marks(void)
{
    holdup_thread_name("the main thread");
    holdup_app_info("version 3");
    HOLDUP_FRAME_MARK();
    HOLDUP_FRAME_MARK_NAMED("physics");
    HOLDUP_FRAME_START("audio");
    HOLDUP_FRAME_END("audio");
    holdup_plot_configure("queue", "bytes", HOLDUP_PLOT_STEPPED, 0x00ff00);
    holdup_plot_integer("queue", -5);
    holdup_plot("load", 0.5);
    holdup_message("hello");
    holdup_message_sized("sized message", 5);
    holdup_message_colored("red", 0xff0000);
    holdup_message_with("with a stack", HOLDUP_TERMINATED, 0, HOLDUP_WITH_STACK);
    holdup_messagef("%2000d", 1);
    holdup_request_snapshot("asked");
}

static void *take(void *context, size_t size, size_t alignment)
{
    (void)size, (void)alignment;
    return context;
}

static void *resize(void *context, void *block, size_t old_size, size_t size)
{
    (void)context, (void)old_size;
    return size <= sizeof arena ? block : NOTHING;
}

static void give_back(void *context, void *block, size_t size)
{
    (void)context, (void)block, (void)size;
}

static int memory(void)
{
    const struct holdup_allocator traced = {sizeof traced, "traced", arena,
                                            take,          resize,   give_back};
    void *block = holdup_allocator_alloc(&traced, 10, 1);
    block = holdup_allocator_realloc(&traced, block, 10, 20);
    holdup_allocator_free(&traced, block, 20);
    holdup_alloc(arena, 1);
    holdup_free(arena);
    holdup_alloc(arena, 2);
    holdup_free_sized(arena, 2);
    holdup_alloc_named(NOTHING, 100, "first");
    holdup_alloc_named(NOTHING, 200, "second");
    holdup_free_named(NOTHING, "first");
    holdup_alloc_named(arena, 300, "dropped");
    holdup_pool_drop("dropped");
    return block == arena;
}

static void locks(void)
{
    static volatile int spin, readers;
    pthread_mutex_init(&mutex, NOTHING);
    holdup_lock_name(&mutex, "named mutex");
    pthread_mutex_lock(&mutex);
    HOLDUP_LOCK_MARK(&mutex);
    pthread_mutex_unlock(&mutex);
    holdup_lock_name(&spin, "spin");
    holdup_lock_wait(&spin);
    holdup_lock_obtain(&spin);
    holdup_lock_release(&spin);
    holdup_lock_obtain_tried(&spin);
    holdup_lock_release(&spin);
    holdup_lock_wait(&spin);
    holdup_lock_give_up(&spin);
    holdup_lock_forget(&spin);
    holdup_lock_name_sized(&readers, "readers!", 7);
    holdup_lock_wait_shared(&readers);
    holdup_lock_obtain_shared(&readers);
    holdup_lock_release_shared(&readers);
}

static void fibers(void)
{
    uint64_t fiber = holdup_fiber_create("first name");
    holdup_fiber_name(fiber, "job");
    holdup_fiber_hint(fiber, -2);
    holdup_fiber_enter(fiber);
    holdup_fiber_leave();
    holdup_fiber_destroy(fiber);
}

static void supplied(void)
{
    void *frames[1];
    uint64_t gpu = holdup_gpu_context("queue 0", 2.0, 1000);
    frames[0] = __builtin_return_address(0);
    holdup_gpu_calibrate(gpu, 2000, 0);
    holdup_gpu_span(gpu, "shadows", 2100, 2600);
    holdup_sample("wall", 3);
    holdup_sample_stack("cpu", 4, 0, 0, frames, 1);
    holdup_hardware_sample("cache misses", 5, 77, 0, 0x1234);
    holdup_context_switch(1, 77, 78, "preempted", 0);
    holdup_thread_wakeup(1, 77, 78, 0);
    holdup_thread_process(78, 70, "other");
    holdup_cpu_topology(1, 2, 3, 4);
    holdup_system_time(12.5);
    holdup_system_power("package-0", 900);
}

// Fills a flight ring while a fiber, its zone and two holds are open.
static void overwrite_ring(unsigned long rounds)
{
    static pthread_mutex_t inner;
    uint64_t noise = 1;
    struct holdup_zone filling;
    pthread_mutex_init(&inner, NOTHING);
    holdup_fiber_enter(holdup_fiber_create("filler"));
    filling = holdup_zone_begin("filling");
    holdup_zone_text("still open");
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&inner);
    for (; rounds; rounds--)
        holdup_zone_value(noise = noise * 6364136223846793005U + 1);
    pthread_mutex_unlock(&inner);
    pthread_mutex_unlock(&mutex);
    holdup_zone_end(filling);
    holdup_fiber_leave();
}

// With an argument it expects to be recorded. A second one is the rounds of overwrite_ring.
int main(int count, char **arguments)
{
    int has_resized;
    errno = EDOM;
    zones("run-time name");
    marks();
    locks();
    fibers();
    supplied();
    has_resized = memory();
    if (count > 2)
        overwrite_ring(strtoul(arguments[2], NOTHING, 10));
    return has_resized && errno == EDOM && holdup_is_recording() == (count > 1) ? 0 : 1;
}
