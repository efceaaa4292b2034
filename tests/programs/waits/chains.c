// Waits whose cause lies further on. "condition": a mutex's holder waits for a signal. "row": two
// threads run one transaction, and the second waits for the first's commit. "worker": the same
// wait, by a thread that has nothing else to do.
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noipa)) static
#define NO_TAIL_CALL __asm__ volatile("")

enum { WAIT_US = 300000, SHARED_LAYERS = 4, OWN_LAYERS = 4 };

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER, inner = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t has_begun;
static bool is_over;

FRAME void descend(int layers, void (*step)(void)) // NOLINT(misc-no-recursion)
{
    if (layers)
        descend(layers - 1, step);
    else
        step();
    NO_TAIL_CALL;
}

FRAME void await_change(void)
{
    pthread_mutex_lock(&inner);
    sem_post(&has_begun);
    while (!is_over)
        pthread_cond_wait(&changed, &inner);
    pthread_mutex_unlock(&inner);
}

FRAME void commit(void)
{
    usleep(WAIT_US);
    pthread_mutex_lock(&inner);
    is_over = true;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&inner);
}

FRAME void *hold(void *unused)
{
    pthread_mutex_lock(&outer);
    await_change();
    pthread_mutex_unlock(&outer);
    return unused;
}

FRAME void *want(void *unused)
{
    pthread_mutex_lock(&outer);
    pthread_mutex_unlock(&outer);
    return unused;
}

FRAME void lock_row(void)
{
    descend(OWN_LAYERS, await_change);
    NO_TAIL_CALL;
}

FRAME void *transact(void *waits)
{
    descend(SHARED_LAYERS, waits ? lock_row : commit);
    return NULL;
}

int main(int count, char **words)
{
    pthread_t first, second;
    bool is_row = strcmp(words[count - 1], "row") == 0;
    bool is_wanted = strcmp(words[count - 1], "condition") == 0;
    sem_init(&has_begun, 0, 0);
    pthread_create(&first, NULL, is_row ? transact : hold, &first);
    sem_wait(&has_begun);
    pthread_create(&second, NULL, is_wanted ? want : transact, NULL);
    if (is_wanted)
        commit();
    return pthread_join(first, NULL) || pthread_join(second, NULL);
}
