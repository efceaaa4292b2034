// One wait on each kind of object, for a golden trace.
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static pthread_mutex_t mail_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_mail = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t start;
static sem_t turnstile;
static int mail;

static void *visit(void *unused)
{
    pthread_barrier_wait(&start);
    pthread_mutex_lock(&mail_lock);
    while (!mail)
        pthread_cond_wait(&has_mail, &mail_lock);
    pthread_mutex_unlock(&mail_lock);
    for (int round = 0; round < 3; round++) {
        sem_wait(&turnstile);
        sem_post(&turnstile);
        usleep(20000);
    }
    return unused;
}

int main(void)
{
    pthread_t visitor;
    pthread_barrier_init(&start, NULL, 2);
    sem_init(&turnstile, 0, 1);
    pthread_create(&visitor, NULL, visit, NULL);
    pthread_barrier_wait(&start);
    usleep(20000);
    pthread_mutex_lock(&mail_lock);
    mail = 1;
    pthread_cond_signal(&has_mail);
    usleep(20000);
    for (int round = 0; round < 3; round++) {
        sem_wait(&turnstile);
        if (!round)
            pthread_mutex_unlock(&mail_lock);
        usleep(40000);
        sem_post(&turnstile);
        usleep(10000);
    }
    return pthread_join(visitor, NULL);
}
