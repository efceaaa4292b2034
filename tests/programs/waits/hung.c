// Prints its pid, and joins a thread that needs the lock which it holds.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *sign_off(void *unused)
{
    pthread_mutex_lock(&lock);
    return unused;
}

int main(void)
{
    pthread_t worker;
    alarm(60);
    pthread_mutex_lock(&lock);
    pthread_create(&worker, NULL, sign_off, NULL);
    printf("%d\n", getpid());
    fflush(stdout);
    return pthread_join(worker, NULL);
}
