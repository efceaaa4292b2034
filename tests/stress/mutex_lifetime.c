// A reference-counted object holds its own mutex. The last user unmaps it right
// after unlocking, possibly before the other user's unlock call has returned.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/stress/check.h"

enum { OBJECTS = 3000 };
static struct object {
    pthread_mutex_t lock;
    int users;
} * objects[OBJECTS];
static atomic_int unmapped;

static void *release_all(void *arg)
{
    for (int i = 0; i < OBJECTS; i++) {
        struct object *object = objects[i];
        CHECK(pthread_mutex_lock(&object->lock) == 0);
        int last = --object->users == 0;
        if (!last)
            usleep(1); // Lets the other user queue up on the mutex.
        CHECK(pthread_mutex_unlock(&object->lock) == 0);
        if (last) {
            CHECK(pthread_mutex_destroy(&object->lock) == 0);
            CHECK(munmap(object, sizeof *object) == 0);
            unmapped++;
        }
    }
    return arg;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < OBJECTS; i++) {
        objects[i] = mmap(NULL, sizeof **objects, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(objects[i] != MAP_FAILED && pthread_mutex_init(&objects[i]->lock, NULL) == 0);
        objects[i]->users = 2;
    }
    CHECK(pthread_create(&thread, NULL, release_all, NULL) == 0);
    release_all(NULL);
    CHECK(pthread_join(thread, NULL) == 0 && unmapped == OBJECTS);
    puts("ok");
}
