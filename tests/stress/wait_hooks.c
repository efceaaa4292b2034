// The hooks of waits keep results, errno, cancellation and signal safety as they are.
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/stress/check.h"

enum { THREADS = 4, ROUNDS = 2000 };

static sem_t semaphore, from_handler;
static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;
static _Atomic int serials, cleanups, posts;
static long under_semaphore, under_spinlock;

static void keeps_results(void)
{
    struct timespec past = {0, 0}, invalid = {0, -1};
    unsigned word = 1;
    sem_init(&semaphore, 0, 1);
    CHECK(sem_timedwait(&semaphore, &invalid) == -1 && errno == EINVAL);
    errno = EDOM;
    CHECK(sem_wait(&semaphore) == 0 && errno == EDOM);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAKE, 1) == 0 && errno == EDOM);
    CHECK(syscall(SYS_getpid) == getpid() && errno == EDOM);
    CHECK(sem_timedwait(&semaphore, &past) == -1 && errno == ETIMEDOUT);
    CHECK(sem_clockwait(&semaphore, CLOCK_BOOTTIME, &past) == -1 && errno == EINVAL);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL) == -1 && errno == EAGAIN);
    CHECK(syscall(SYS_futex, NULL, FUTEX_WAIT_PRIVATE, 0, NULL) == -1 && errno == EFAULT);
    // The bit set is the sixth argument, which comes on the stack.
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 1, &past, NULL, 0) == -1 && errno == EINVAL);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 1, &past, NULL, 1) == -1 &&
          errno == ETIMEDOUT);
    CHECK(syscall(SYS_mmap, NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 1) == -1);
    CHECK(pthread_join(pthread_self(), NULL) == EDEADLK);
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(7);
    int status;
    CHECK(waitpid((pid_t)child, &status, 0) == child && WEXITSTATUS(status) == 7);
}

static void count_cleanup(void *unused)
{
    (void)unused;
    cleanups++;
}

static void *sleep_or_join(void *thread)
{
    pthread_cleanup_push(count_cleanup, NULL);
    if (thread)
        pthread_join(*(pthread_t *)thread, NULL);
    else
        sem_wait(&semaphore);
    pthread_cleanup_pop(0);
    return NULL;
}

static void *wait_when_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    sem_wait(&semaphore);
    return unused;
}

static void expect_cancelled(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void keeps_cancellation(void)
{
    pthread_t sleeper, joiner, pending;
    struct timespec past = {0, 0};
    pthread_create(&sleeper, NULL, sleep_or_join, NULL);
    CHECK(pthread_timedjoin_np(sleeper, NULL, &past) == ETIMEDOUT);
    pthread_create(&joiner, NULL, sleep_or_join, &sleeper);
    usleep(20000);
    pthread_cancel(joiner);
    expect_cancelled(joiner);
    pthread_cancel(sleeper);
    expect_cancelled(sleeper);
    CHECK(cleanups == 2);
    sem_post(&semaphore);
    pthread_create(&pending, NULL, wait_when_cancelled, NULL);
    expect_cancelled(pending);
    int value;
    CHECK(sem_getvalue(&semaphore, &value) == 0 && value == 1);
}

static void post_in_handler(int signal)
{
    (void)signal;
    posts++;
    sem_post(&from_handler);
}

static void *contend(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        while (sem_wait(&semaphore) != 0)
            CHECK(errno == EINTR);
        under_semaphore++;
        sem_post(&semaphore);
        pthread_spin_lock(&spinlock);
        under_spinlock++;
        pthread_spin_unlock(&spinlock);
        if (round % 100 == 0)
            serials += pthread_barrier_wait(&barrier) != 0;
    }
    return unused;
}

static void keeps_exclusion_under_signals(void)
{
    pthread_t threads[THREADS];
    sem_init(&from_handler, 0, 0);
    pthread_spin_init(&spinlock, 0);
    pthread_barrier_init(&barrier, NULL, THREADS);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = post_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, contend, NULL);
    int taken = 0, left;
    while (taken < 200)
        taken += sem_wait(&from_handler) == 0;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    signal(SIGALRM, SIG_IGN);
    CHECK(sem_getvalue(&from_handler, &left) == 0 && taken + left == posts);
    CHECK(under_semaphore == (long)THREADS * ROUNDS && under_spinlock == under_semaphore);
    CHECK(serials == ROUNDS / 100);
}

// A waiter may unmap its object the moment that it is woken.
static void *wait_and_unmap(void *page)
{
    sem_wait(page);
    munmap(page, 4096);
    return NULL;
}

static void leaves_woken_objects_alone(void)
{
    for (int round = 0; round < 100; round++) {
        pthread_t thread;
        sem_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        sem_init(page, 0, 0);
        pthread_create(&thread, NULL, wait_and_unmap, page);
        usleep(100);
        sem_post(page);
        pthread_join(thread, NULL);
    }
}

int main(void)
{
    keeps_results();
    keeps_cancellation();
    keeps_exclusion_under_signals();
    leaves_woken_objects_alone();
    puts("ok");
}
