// A client waits for a mutex, whose holder waits on a condition for a fetcher that sleeps. Beside
// them an idle worker waits for work that never comes.
#include <holdup.h>
#include <semaphore.h>

#include "tests/programs/locks/scenario.h"

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t rates_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t rates_ready = PTHREAD_COND_INITIALIZER;
static sem_t jobs;
static int has_rates;

STEP void *await_job(void *unused)
{
    holdup_thread_name("worker");
    sem_wait(&jobs);
    return unused;
}

STEP void *fetch_rates(void *unused)
{
    holdup_thread_name("fetcher");
    HOLDUP_ZONE("fetch");
    pause_ms(800);
    pthread_mutex_lock(&rates_lock);
    has_rates = 1;
    pthread_cond_signal(&rates_ready);
    pthread_mutex_unlock(&rates_lock);
    return unused;
}

STEP void *read_cache(void *unused)
{
    holdup_thread_name("client");
    pthread_mutex_lock(&cache_lock);
    pthread_mutex_unlock(&cache_lock);
    return unused;
}

STEP void refill_cache(void)
{
    HOLDUP_ZONE("refill");
    pthread_mutex_lock(&cache_lock);
    pthread_t client = start(read_cache, NULL), fetcher = start(fetch_rates, NULL);
    pthread_mutex_lock(&rates_lock);
    while (!has_rates)
        pthread_cond_wait(&rates_ready, &rates_lock);
    pthread_mutex_unlock(&rates_lock);
    pthread_mutex_unlock(&cache_lock);
    join(client);
    join(fetcher);
}

int main(void)
{
    holdup_thread_name("refiller");
    sem_init(&jobs, 0, 0);
    pthread_t worker = start(await_job, NULL);
    refill_cache();
    sem_post(&jobs);
    join(worker);
    return 0;
}
