// Two threads pass a baton often enough to wrap a small flight ring, while a third sleeps
// throughout. Prints how many waits the two made.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

enum { PASSES = 20000 };

static pthread_mutex_t baton_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t was_passed = PTHREAD_COND_INITIALIZER;
static sem_t is_over;
static long passes, waits;

static void *sleep_throughout(void *unused)
{
    sem_wait(&is_over);
    return unused;
}

static void *relay(void *side)
{
    pthread_mutex_lock(&baton_lock);
    while (passes < PASSES) {
        passes += passes % 2 == (side != NULL);
        pthread_cond_signal(&was_passed);
        if (passes < PASSES && ++waits)
            pthread_cond_wait(&was_passed, &baton_lock);
    }
    pthread_mutex_unlock(&baton_lock);
    return NULL;
}

int main(void)
{
    pthread_t sleeper, runners[2];
    sem_init(&is_over, 0, 0);
    pthread_create(&sleeper, NULL, sleep_throughout, NULL);
    for (int i = 0; i < 2; i++)
        pthread_create(&runners[i], NULL, relay, i ? runners : NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(runners[i], NULL);
    sem_post(&is_over);
    pthread_join(sleeper, NULL);
    printf("%ld\n", waits);
}
