// Zones in awkward places. Prints how many "interrupted" zones it has made.
#include <holdup.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAMES = 100000, LONG_NAME_BYTES = 100000, HANDLED_SIGNALS = 200 };

static volatile sig_atomic_t handled;
static uint64_t fiber;
static struct holdup_zone migrants[2];

static void use_many_and_long_names(void)
{
    static char name[LONG_NAME_BYTES + 1];
    for (int number = 0; number < NAMES; number++) {
        snprintf(name, sizeof name, "name %d", number);
        HOLDUP_ZONE_DYNAMIC(name);
    }
    HOLDUP_ZONE_DYNAMIC(memset(name, 'x', LONG_NAME_BYTES));
}

static void handle(int signal)
{
    (void)signal;
    if (handled == HANDLED_SIGNALS)
        return;
    HOLDUP_ZONE_WITH_STACK("in a handler");
    holdup_plot_configure("from a handler", "bytes", 0, 0);
    handled++;
}

static long be_interrupted(void)
{
    long zones = 0;
    signal(SIGALRM, handle);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (; handled < HANDLED_SIGNALS; zones++) {
        HOLDUP_ZONE("interrupted");
        holdup_lock_name(&fiber, "renamed again and again");
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return zones;
}

static void *finish_the_fiber(void *unused)
{
    holdup_fiber_enter(fiber);
    holdup_zone_end(migrants[1]);
    holdup_zone_end(migrants[0]);
    holdup_fiber_leave();
    return unused;
}

static void move_a_fiber(void)
{
    pthread_t thread;
    fiber = holdup_fiber_create(NULL);
    holdup_fiber_enter(fiber);
    HOLDUP_ZONE_BEGIN(zone, "migrates");
    migrants[0] = zone;
    migrants[1] = holdup_zone_begin("run-time migrant");
    holdup_fiber_leave();
    pthread_create(&thread, NULL, finish_the_fiber, NULL);
    pthread_join(thread, NULL);
}

static pid_t fork_in_a_zone(void)
{
    HOLDUP_ZONE("around a fork");
    return fork();
}

int main(void)
{
    if (fork_in_a_zone() == 0) {
        HOLDUP_ZONE("in the child");
        return 0;
    }
    wait(NULL);
    use_many_and_long_names();
    move_a_fiber();
    holdup_message(NULL);
    holdup_plot(NULL, 1);
    holdup_sample_stack(NULL, 1, 0, 0, NULL, 5);
    printf("%ld\n", be_interrupted());
    return 0;
}
