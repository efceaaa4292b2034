// One thread waits in `sleeper` until another ends the wait in `waker`, on the object that the
// argument names. It prints how long the wait took.
#include <holdup.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static
#define IS(name) (strcmp(kind, name) == 0)

static const char *kind;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static sem_t semaphore, *shared;
static pthread_barrier_t barrier;
static pthread_spinlock_t spinlock;
static pthread_t other;
static _Atomic unsigned futex;
static _Atomic int is_ready;

FRAME void sleeper(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (IS("condition") && pthread_mutex_lock(&mutex) == 0)
        pthread_cond_wait(&condition, &mutex);
    else if (IS("c11") && mtx_lock(&c11_mutex) == thrd_success)
        cnd_wait(&c11_condition, &c11_mutex); // NOLINT(bugprone-spuriously-wake-up-functions)
    else if (IS("semaphore"))
        sem_wait(&semaphore);
    else if (IS("timeout"))
        sem_timedwait(&semaphore, &deadline);
    else if (IS("shared"))
        sem_wait(shared);
    else if (IS("futex"))
        syscall(SYS_futex, &futex, FUTEX_WAIT_PRIVATE, 0, NULL);
    else if (IS("barrier"))
        pthread_barrier_wait(&barrier);
    else if (IS("spinlock"))
        pthread_spin_lock(&spinlock);
    else
        pthread_join(other, NULL);
    is_ready = 2;
}

// Each branch ends in a tail call.
FRAME void waker(void)
{
    if (IS("spinlock"))
        pthread_spin_lock(&spinlock);
    is_ready = 1;
    usleep(400000);
    if (IS("condition"))
        pthread_cond_signal(&condition);
    else if (IS("c11"))
        cnd_broadcast(&c11_condition);
    else if (IS("semaphore") || IS("shared"))
        sem_post(IS("shared") ? shared : &semaphore);
    else if (IS("futex"))
        syscall(SYS_futex, &futex, FUTEX_WAKE_PRIVATE, 1);
    else if (IS("spinlock"))
        pthread_spin_unlock(&spinlock);
    else if (IS("barrier") && pthread_barrier_wait(&barrier) == 0)
        is_ready = 2;
}

static void *run_waker(void *unused)
{
    waker();
    return unused;
}

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void request(void)
{
    HOLDUP_ZONE("request");
    sleeper();
}

int main(int count, char **arguments)
{
    kind = arguments[1];
    mtx_init(&c11_mutex, mtx_plain);
    cnd_init(&c11_condition);
    sem_init(&semaphore, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_spin_init(&spinlock, 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared, 1, 0);
    if (!IS("shared"))
        pthread_create(&other, NULL, run_waker, NULL);
    else if (fork() == 0)
        return run_waker(NULL) != NULL;
    while (!is_ready && !IS("shared"))
        usleep(1000);
    long long start = now();
    count > 2 ? request() : sleeper();
    printf("%lld\n", now() - start);
    wait(NULL);
}
