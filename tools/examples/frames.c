// A loop of 60 frames at 60 Hz that drops six of them: physics is slow in three, and three wait
// for a loader thread that keeps the scene locked. Sleeping stands for work throughout.
//
//   cc -O2 -g -pthread -I PREFIX/include frames.c -o frames
//   holdup record -o frames.holdup -- ./frames
//   holdup cycles frames.holdup --budget 17ms
#include <holdup.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { FRAMES = 60, HITCH_EVERY = 20, SLOW_PHYSICS_FRAME = 5, LOADING_FRAME = 14 };
enum { FRAME_US = 16000, LOAD_US = 30000 };

static pthread_mutex_t scene_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t load_wanted, load_begun;

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void work_us(int64_t microseconds)
{
    if (microseconds > 0)
        nanosleep(&(struct timespec){0, microseconds * 1000}, NULL);
}

static void *load_textures(void *unused)
{
    holdup_thread_name("loader");
    for (int load = 0; load < FRAMES / HITCH_EVERY; load++) {
        sem_wait(&load_wanted);
        HOLDUP_ZONE("load texture");
        pthread_mutex_lock(&scene_lock);
        sem_post(&load_begun);
        work_us(LOAD_US);
        pthread_mutex_unlock(&scene_lock);
    }
    return unused;
}

static void read_input(int frame)
{
    HOLDUP_ZONE("input");
    work_us(1000);
    if (frame % HITCH_EVERY == LOADING_FRAME) {
        holdup_message("a new texture came into view");
        sem_post(&load_wanted);
        sem_wait(&load_begun);
    }
}

static void step_physics(int frame)
{
    HOLDUP_ZONE("physics");
    int64_t contacts = frame % HITCH_EVERY == SLOW_PHYSICS_FRAME ? 2200 : 400;
    holdup_plot_integer("contacts", contacts);
    work_us(contacts * 10);
}

static void render(void)
{
    HOLDUP_ZONE("render");
    pthread_mutex_lock(&scene_lock);
    work_us(6000);
    pthread_mutex_unlock(&scene_lock);
}

int main(void)
{
    pthread_t loader;
    sem_init(&load_wanted, 0, 0);
    sem_init(&load_begun, 0, 0);
    int error = pthread_create(&loader, NULL, load_textures, NULL);
    if (error) {
        fprintf(stderr, "frames: cannot start the loader: %s\n", strerror(error));
        return 1;
    }
    holdup_thread_name("game");
    HOLDUP_FRAME_MARK();
    for (int frame = 0; frame < FRAMES; frame++) {
        int64_t due = now_us() + FRAME_US;
        read_input(frame);
        step_physics(frame);
        render();
        work_us(due - now_us());
        HOLDUP_FRAME_MARK();
    }
    pthread_join(loader, NULL);
    printf("drew %d frames\n", FRAMES);
    return 0;
}
