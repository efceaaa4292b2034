#include "runtime/shared/base/background.h"

#include <signal.h>

enum { LEAST_STACK_BYTES = 1 << 20 };

#ifdef __SANITIZE_ADDRESS__
#include <semaphore.h>

// AddressSanitizer allocates while it sets a thread up. A fork at that moment would leave its
// allocator locked in the child, so the creator waits for the thread's own code.
struct start {
    void *(*run)(void *);
    void *context;
    sem_t has_begun;
};

static void *begin(void *argument)
{
    struct start *start = argument;
    void *(*run)(void *) = start->run, *context = start->context;
    sem_post(&start->has_begun);
    return run(context);
}

static int create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                  void *context)
{
    struct start start = {.run = run, .context = context};
    sem_init(&start.has_begun, 0, 0);
    int error = pthread_create(thread, attributes, begin, &start);
    while (!error && sem_wait(&start.has_begun) != 0)
        continue;
    return error;
}
#else
static int create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                  void *context)
{
    return pthread_create(thread, attributes, run, context);
}
#endif

int background_start(pthread_t *thread, void *(*run)(void *), void *context)
{
    // A program can make the default very small.
    pthread_attr_t attributes;
    size_t stack_bytes;
    pthread_attr_init(&attributes);
    if (pthread_attr_getstacksize(&attributes, &stack_bytes) == 0 &&
        stack_bytes < LEAST_STACK_BYTES)
        pthread_attr_setstacksize(&attributes, LEAST_STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = create(thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}
