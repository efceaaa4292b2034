// Loses some blocks, and keeps others in every kind of root. It prints the lost bytes.
// With "serve" it says "ready" instead, and waits in epoll_wait for its input to end.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone)) static

struct node {
    struct node *volatile next;
    void *volatile payload;
};

static struct node *volatile session_cache;
static char *volatile inner;
static void *volatile empty, *volatile passing;
static _Thread_local void *volatile local;
static sem_t is_held;
static size_t lost;

static inline __attribute__((always_inline)) void *make(size_t size)
{
    void *block = passing = calloc(size, 1);
    passing = NULL;
    return block;
}

SITE void *add_entry(void)
{
    void *entry = make(300);
    memcpy(entry, "a secret of the program", 24);
    return entry;
}

SITE void add_bucket(void)
{
    struct node *bucket = make(sizeof *bucket);
    bucket->payload = add_entry();
    bucket->next = session_cache;
    session_cache = bucket;
}

SITE void keep_by_inner_pointer(void)
{
    inner = (char *)make(5000) + 4321;
    empty = make(0);
}

SITE void keep_in_local_storage(void)
{
    local = make(310);
}

SITE void keep_in_mapping(void)
{
    void *volatile *pages = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect((void *)pages, 1 << 19, PROT_READ | PROT_WRITE);
    pages[9999] = make(320);
}

static void *keep_on_stack(void *unused)
{
    void *volatile held = make(330);
    sem_post(&is_held);
    while (held)
        pause();
    return unused;
}

SITE void lose_plainly(size_t size)
{
    make(size);
    lost += size;
}

SITE void lose_list(void)
{
    struct node *list = NULL;
    for (int i = 0; i < 10; i++) {
        struct node *node = make(sizeof *node);
        node->payload = make(100);
        node->next = list;
        list = node;
        lost += sizeof *node + 100;
    }
}

SITE void lose_ring(void)
{
    struct node *one = make(48), *other = make(48);
    one->next = other;
    other->next = one;
    lost += 96;
}

SITE void lose_by_freeing_the_holder(void)
{
    struct node *holder = make(700);
    holder[5].payload = make(77);
    free(holder);
    lost += 77;
}

static void *lose_in_thread(void *unused)
{
    void *volatile forgotten = make(444);
    lost += forgotten ? 444 : 0;
    return unused;
}

static int serve(void)
{
    int waiting = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(waiting, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    printf("ready %zu %d\n", lost, getpid());
    fflush(stdout);
    return epoll_wait(waiting, &event, 1, -1) != 1;
}

// A dead frame's pointer would lie in the unused slots of later ones.
SITE void wipe_stack(void)
{
    char room[16 << 10];
    explicit_bzero(room, sizeof room);
}

int main(int count, char **arguments)
{
    const char *mode = count > 1 ? arguments[1] : "";
    pthread_t thread;
    for (int i = 0; i < 50; i++)
        add_bucket();
    keep_by_inner_pointer();
    keep_in_local_storage();
    keep_in_mapping();
    pthread_create(&thread, NULL, keep_on_stack, NULL);
    sem_wait(&is_held);
    if (!strcmp(mode, "fork") && fork() > 0)
        return wait(NULL) < 0;
    if (strcmp(mode, "clean") != 0) {
        pthread_create(&thread, NULL, lose_in_thread, NULL);
        pthread_join(thread, NULL);
        lose_list();
        lose_ring();
        lose_by_freeing_the_holder();
        lose_plainly(1 << 20);
        lose_plainly(24);
    }
    if (!strcmp(mode, "serve")) {
        wipe_stack();
        return serve();
    }
    printf("%zu\n", lost);
    return 0;
}
