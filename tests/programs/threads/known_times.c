// Threads whose times are known. Each prints its tid and the kernel's figures as a line of JSON.
#include <holdup.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define VISIBLE __attribute__((noinline, noipa))
#define NO_TAIL_CALL __asm__ volatile("")

static const long millisecond = 1000000;

static long read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * millisecond + now.tv_nsec;
}

static inline __attribute__((always_inline)) void compute(long ms)
{
    long end = read_clock(CLOCK_THREAD_CPUTIME_ID) + ms * millisecond;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

VISIBLE static void heavy(void)
{
    compute(450);
}

VISIBLE static void light(void)
{
    compute(150);
}

// Its buffer holds the stale return addresses of earlier calls.
VISIBLE static void nap(long ms)
{
    char buffer[2048];
    __asm__ volatile("" : : "r"(buffer) : "memory");
    usleep((useconds_t)ms * 1000);
    NO_TAIL_CALL;
}

VISIBLE static void long_nap(void)
{
    nap(600);
    NO_TAIL_CALL;
}

VISIBLE static void short_nap(void)
{
    nap(200);
    NO_TAIL_CALL;
}

static void *measured(void *function)
{
    long start = read_clock(CLOCK_MONOTONIC), cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    ((void (*)(void))function)();
    cpu = read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
    dprintf(STDOUT_FILENO, "{\"tid\": %d, \"cpu_ns\": %ld, \"life_ns\": %ld}\n", gettid(), cpu,
            read_clock(CLOCK_MONOTONIC) - start);
    return NULL;
}

static void work(void)
{
    HOLDUP_ZONE("work");
    heavy();
    light();
    NO_TAIL_CALL;
}

static void rest(void)
{
    HOLDUP_ZONE("rest");
    long_nap();
    short_nap();
    NO_TAIL_CALL;
}

static void run_threads(void (*first)(void), void (*second)(void))
{
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, measured, first);
    pthread_create(&threads[1], NULL, measured, second);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void on_signal(int number)
{
    (void)number;
    light();
    NO_TAIL_CALL;
}

VISIBLE static void touch_pages(void)
{
    enum { PAGES = 10000 };
    size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    nap(100);
}

static void share_one_cpu(void)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    run_threads(heavy, heavy);
}

static void *run_briefly(void *unused)
{
    compute(1);
    return unused;
}

static void start_brief_threads(void)
{
    pthread_t thread;
    for (int i = 0; i < 500 && pthread_create(&thread, NULL, run_briefly, NULL) == 0; i++)
        pthread_join(thread, NULL);
}

// Its parent is the collector.
static void outrun_collector(void)
{
    pid_t collector = getppid();
    short_nap();
    kill(collector, SIGSTOP);
    heavy();
    kill(collector, SIGCONT);
    light();
    short_nap();
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    if (strcmp(mode, "fork") == 0 && fork() != 0)
        return wait(NULL) < 0;
    if (strcmp(mode, "daemon") == 0) {
        if (fork() != 0)
            return 0;
        sleep(3);
    }
    if (strcmp(mode, "signal") == 0) {
        signal(SIGUSR1, on_signal);
        raise(SIGUSR1);
    } else if (strcmp(mode, "faults") == 0) {
        touch_pages();
    } else if (strcmp(mode, "crowded") == 0) {
        share_one_cpu();
    } else if (strcmp(mode, "brief") == 0) {
        start_brief_threads();
    } else if (strcmp(mode, "outrun") == 0) {
        outrun_collector();
    } else {
        run_threads(work, rest);
    }
    return 0;
}
