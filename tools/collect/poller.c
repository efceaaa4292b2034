#include "tools/collect/poller.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/shared/base/background.h"
#include "runtime/shared/base/memory.h"

// Then the drain gets its turn, however busy the descriptors are.
enum { HANDLERS_PER_DISPATCH = 32 };

struct poller {
    struct drain *drain;
    int epoll, quit;
    pthread_t thread;
    bool has_thread; // Without one, descriptors are served after each sleep.
    atomic_bool rang;
    sem_t dispatched;
};

static void *ring_when_readable(void *context)
{
    struct poller *poller = context;
    struct pollfd waits[] = {{.fd = poller->quit, .events = POLLIN},
                             {.fd = poller->epoll, .events = POLLIN}};
    for (;;) {
        if (poll(waits, COUNT_OF(waits), -1) <= 0)
            continue;
        if (waits[0].revents)
            return NULL;
        poller->rang = true;
        drain_ring(poller->drain);
        sem_wait(&poller->dispatched);
    }
}

static void start_thread(struct poller *poller)
{
    poller->rang = false;
    sem_init(&poller->dispatched, 0, 0);
    poller->has_thread = background_start(&poller->thread, ring_when_readable, poller) == 0;
}

struct poller *poller_create(struct drain *drain)
{
    struct poller *poller = memory_zeroed(1, sizeof *poller);
    poller->drain = drain;
    poller->epoll = epoll_create1(EPOLL_CLOEXEC);
    poller->quit = eventfd(0, EFD_CLOEXEC);
    if (poller->epoll < 0 || poller->quit < 0) {
        poller_destroy(poller);
        return NULL;
    }
    start_thread(poller);
    return poller;
}

void poller_destroy(struct poller *poller)
{
    if (poller->has_thread) {
        eventfd_write(poller->quit, 1);
        sem_post(&poller->dispatched);
        pthread_join(poller->thread, NULL);
    }
    if (poller->epoll >= 0)
        close(poller->epoll);
    if (poller->quit >= 0)
        close(poller->quit);
    free(poller);
}

void poller_after_fork(struct poller *poller)
{
    start_thread(poller);
}

void poller_add(struct poller *poller, struct poller_source *source)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = source};
    epoll_ctl(poller->epoll, EPOLL_CTL_ADD, source->descriptor, &event);
}

void poller_close(struct poller *poller, struct poller_source *source)
{
    if (source->descriptor < 0)
        return;
    epoll_ctl(poller->epoll, EPOLL_CTL_DEL, source->descriptor, NULL);
    close(source->descriptor);
    source->descriptor = -1;
}

bool poller_has_rung(const struct poller *poller)
{
    return poller->rang;
}

void poller_dispatch(struct poller *poller)
{
    bool rang = atomic_exchange(&poller->rang, false);
    if (poller->has_thread && !rang)
        return;
    // One at a time, since a handler may free the source of another event.
    struct epoll_event event;
    for (int i = 0; i < HANDLERS_PER_DISPATCH && epoll_wait(poller->epoll, &event, 1, 0) > 0; i++) {
        const struct poller_source *source = event.data.ptr;
        source->readable(source->context);
    }
    if (rang)
        sem_post(&poller->dispatched);
}
