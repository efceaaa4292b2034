// A service that does what it is told, one line at a time, and answers each line with a number.
// It begins by printing its pid.
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <holdup.h>

#define KEPT_APART __attribute__((noinline))

enum { KEPT_SIZE = 1000, MAX_KEPT = 100000, NOBODY = 65534 };

pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t counter_lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept[MAX_KEPT];
static long kept_count;
static pthread_t waiter;
static atomic_long signals;

static KEPT_APART long keep_blocks(long count)
{
    while (count-- > 0 && kept_count < MAX_KEPT)
        kept[kept_count++] = malloc(KEPT_SIZE);
    return kept_count;
}

static long free_blocks(long count)
{
    while (count-- > 0 && kept_count > 0)
        free(kept[--kept_count]);
    return kept_count;
}

static KEPT_APART long churn_blocks(long count)
{
    static unsigned seed = 1;
    for (long i = 0; i < count; i++) {
        void *volatile block = malloc(1 + rand_r(&seed) % 4096);
        pthread_mutex_lock(&counter_lock);
        pthread_mutex_unlock(&counter_lock);
        free(block);
    }
    return count;
}

static KEPT_APART void *wait_at_gate(void *unused)
{
    pthread_setname_np(pthread_self(), "gatecrasher");
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

static KEPT_APART long close_gate(long unused)
{
    pthread_mutex_lock(&gate);
    pthread_create(&waiter, NULL, wait_at_gate, NULL);
    // glibc's word for "locked, with a waiter".
    while (__atomic_load_n(&gate.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    return unused;
}

static long open_gate(long unused)
{
    pthread_mutex_unlock(&gate);
    pthread_join(waiter, NULL);
    return unused;
}

static long spend_in_zone(long milliseconds)
{
    HOLDUP_ZONE("request");
    return usleep((useconds_t)milliseconds * 1000);
}

static long request_snapshot(long unused)
{
    holdup_request_snapshot("asked");
    return unused;
}

static long run_dying_child(long signal)
{
    pid_t child = fork();
    if (child == 0) {
        keep_blocks(1);
        raise((int)signal);
        _exit(0);
    }
    siginfo_t info;
    // It stays a zombie, so that any kernel can tell how it ended.
    return waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT) == 0 ? child : -1;
}

// The parent exits, and the child takes its place.
static long become_daemon(long status)
{
    if (fork() != 0)
        _exit((int)status);
    setsid();
    close(STDERR_FILENO);
    return getpid();
}

static void count_signal(int number)
{
    signals += number > 0;
}

static long catch_signal(long number)
{
    return sigaction((int)number,
                     &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART}, NULL);
}

static long tell_signals(long unused)
{
    return signals + unused;
}

static long drop_root_and_restart(long unused)
{
    if (setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
        return unused - 1;
    return execl(program_invocation_name, program_invocation_name, NULL);
}

static long quit(long status)
{
    exit((int)status);
}

static const struct {
    const char *name;
    long (*run)(long argument);
} orders[] = {
    {"keep", keep_blocks},
    {"free", free_blocks},
    {"churn", churn_blocks},
    {"close", close_gate},
    {"open", open_gate},
    {"zone", spend_in_zone},
    {"request", request_snapshot},
    {"child", run_dying_child},
    {"daemon", become_daemon},
    {"catch", catch_signal},
    {"signals", tell_signals},
    {"nobody", drop_root_and_restart},
    {"exit", quit},
};

static long obey(char *line)
{
    size_t length = strcspn(line, " \n");
    long argument = strtol(line + length, NULL, 10);
    line[length] = '\0';
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        if (strcmp(line, orders[i].name) == 0)
            return orders[i].run(argument);
    errx(99, "unknown order %s", line);
}

int main(void)
{
    char line[64];
    setlinebuf(stdout);
    printf("%d\n", (int)getpid());
    while (fgets(line, sizeof line, stdin))
        printf("%ld\n", obey(line));
}
